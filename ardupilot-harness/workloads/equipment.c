// SPDX-License-Identifier: GPL-2.0

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common.h"
#include "equipment.h"

#define GPS		"/dev/serial0"
/* ArduPilot's own, for a board whose radio is on UDP. */
#define RADIO_PORT	777
#define SAVE_EVERY	10

static int home = -1, storage, gps, radio;
static long crash_at = -1;

static int open_at_home(const char *name, int flags)
{
	int fd = openat(home, name, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "%s", name);
	return fd;
}

static void load(const char *name)
{
	int fd = open_at_home(name, O_RDONLY);
	char text[256];

	while (read(fd, text, sizeof(text)) > 0)
		;
	close(fd);
}

bool equipment_open(void)
{
	const struct sockaddr_in anyone = { .sin_family = AF_INET, .sin_port = htons(RADIO_PORT) };
	const char *folder = getenv("STAND_IN_HOME"), *crash = getenv("STAND_IN_CRASH");

	if (!folder)
		return false;
	if (crash)
		crash_at = number_from(crash, 0, 1000000);
	home = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (home < 0)
		err(1, "%s", folder);
	load("defaults.parm");
	load("scripts/mission.lua");
	storage = open_at_home("ArduCopter.stg", O_RDWR | O_CREAT);
	gps = open_at_home(GPS, O_RDWR | O_NOCTTY | O_NONBLOCK);
	radio = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (radio < 0 || bind(radio, (const struct sockaddr *)&anyone, sizeof(anyone)))
		err(1, "the radio's port");
	return true;
}

static void tell(const char *source, const char *text, ssize_t size)
{
	if (size > 0)
		printf("%s %.*s\n", source, (int)size, text);
}

void equipment_serve(long iteration)
{
	char text[128];

	if (home < 0)
		return;
	tell("gps", text, read(gps, text, sizeof(text)));
	tell("udp", text, recvfrom(radio, text, sizeof(text), 0, NULL, NULL));
	if (iteration % SAVE_EVERY == 0 && pwrite(storage, &iteration, sizeof(iteration), 0) < 0)
		err(1, "the storage");
	/* A fault, so that no signal is sent. */
	if (iteration == crash_at)
		__builtin_trap();
}
