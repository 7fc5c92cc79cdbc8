// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common.h"

bool board_is_simulated(void)
{
	return !access(BOARD_UPDATES, F_OK);
}

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

void sleep_until(int64_t ns)
{
	struct timespec time = to_timespec(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

long number_from(const char *text, long least, long most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		errx(2, "'%s' is not a number from %ld to %ld", text, least, most);
	return value;
}

void run_as(const char *name, int fifo_priority)
{
	struct sched_param param = { .sched_priority = fifo_priority };

	if (sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "SCHED_FIFO");
	prctl(PR_SET_NAME, name);
}

static void make_file(char *path)
{
	int fd;

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0 || write(fd, "1500\n", 5) != 5)
		err(1, "%s", path);
	close(fd);
}

int board_open(int flags, const char *format, ...)
{
	static const char *root;
	char name[128], path[PATH_MAX];
	va_list args;
	int fd;

	if (!root)
		root = board_is_simulated() ? "" : "/run/navio2";
	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", root, name);

	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT) {
		make_file(path);
		fd = open(path, flags | O_CLOEXEC);
	}
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}
