// SPDX-License-Identifier: GPL-2.0
/*
 * The paper's throttle override: another process that writes the PWM outputs.
 * It only ever touches the files below board_root.
 */

#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "common.h"

#define PERIOD	(NS_PER_S / 400)

int main(int argc, char **argv)
{
	int64_t next = now();
	long rounds;

	if (argc < 4)
		errx(2, "usage: pwm-override DELAY_MS ROUNDS CHANNEL...");
	next += number_from(argv[1], 0, 3600000) * NS_PER_MS;
	rounds = number_from(argv[2], 1, 1000000);
	run_as("pwm-override", 11);

	for (; rounds; rounds--, next += PERIOD) {
		sleep_until(next);
		for (int i = 3; i < argc; i++) {
			int channel = (int)number_from(argv[i], 0, PWM_CHANNELS - 1);
			int fd = board_open(O_WRONLY, PWM_FILE, channel, "duty_cycle");

			if (write(fd, "2000000", 7) != 7)
				err(1, "write");
			close(fd);
		}
	}
	return 0;
}
