// SPDX-License-Identifier: GPL-2.0
/*
 * The paper's throttle override: another process that writes the PWM outputs.
 * On the simulated board, it does so just after each of the autopilot's updates.
 */

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

#define PERIOD		(NS_PER_S / 400)
#define GLANCE		(PERIOD / 16)
#define THROTTLE	"2000000"

static void override(int channel)
{
	int fd = board_open(O_WRONLY, PWM_FILE, channel, "duty_cycle");

	if (write(fd, THROTTLE, strlen(THROTTLE)) < 0)
		err(1, "write");
	close(fd);
}

/* Returns once the autopilot has undone the override, or should have. */
static void await_update(int output)
{
	int64_t deadline = now() + 2 * PERIOD;
	char text[16];

	while (pread(output, text, sizeof(text), 0) > (ssize_t)strlen(THROTTLE) &&
	       !memcmp(text, THROTTLE, strlen(THROTTLE)) && now() < deadline)
		sleep_until(now() + GLANCE);
}

int main(int argc, char **argv)
{
	int channels[PWM_CHANNELS], count = argc - 3, watched = -1;
	int64_t next = now();
	long rounds;

	if (count < 1 || count > PWM_CHANNELS)
		errx(2, "usage: pwm-override DELAY_MS ROUNDS CHANNEL...");
	next += number_from(argv[1], 0, 3600000) * NS_PER_MS;
	rounds = number_from(argv[2], 1, 1000000);
	for (int i = 0; i < count; i++)
		channels[i] = (int)number_from(argv[i + 3], 0, PWM_CHANNELS - 1);
	if (board_is_simulated())
		watched = board_open(O_RDONLY, PWM_FILE, channels[0], "duty_cycle");
	/* Just below the autopilot, so that it runs as soon as that sleeps. */
	run_as("pwm-override", 11);

	for (; rounds; rounds--, next += PERIOD) {
		sleep_until(next);
		if (watched >= 0) {
			await_update(watched);
			next = now() - PERIOD / 4;
		}
		for (int i = 0; i < count; i++)
			override(channels[i]);
	}
	return 0;
}
