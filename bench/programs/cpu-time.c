// SPDX-License-Identifier: GPL-2.0
/* Prints the nanoseconds of CPU that a process has had, which /proc gives only in ticks. */

#include <err.h>
#include <stdio.h>
#include <time.h>

#include "../../ardupilot-harness/workloads/common.h"

int main(int argc, char **argv)
{
	struct timespec time;
	clockid_t clock;

	if (argc != 2 || clock_getcpuclockid((pid_t)number_from(argv[1], 1, 1 << 22), &clock) ||
	    clock_gettime(clock, &time))
		errx(2, "usage: cpu-time PID");
	printf("%lld\n", (long long)(time.tv_sec * NS_PER_S + time.tv_nsec));
	return 0;
}
