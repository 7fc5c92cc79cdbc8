// SPDX-License-Identifier: GPL-2.0
/*
 * Real-time threads, named loop0 and up, that write to /dev/null and time it.
 *
 * Call i of an iteration writes i + 1 bytes, so that each is a step of its own.
 * With KIND 1 the last one writes none, and with 2 each opens and closes it instead.
 */

#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../ardupilot-harness/workloads/common.h"

#define WARM_UP		10
#define MAX_THREADS	64
#define MAX_CALLS	4096
/* Long enough for held events to be written, and for the backlog to empty. */
#define SETTLE		(700 * NS_PER_MS)

enum { USUAL, DEVIATING, OPENING };

static long threads, calls, iterations, kind;
static int64_t period, began, *samples;
static _Atomic long missed, first;
static const char buffer[MAX_CALLS];
static int sink;

/* Of every process and kernel thread. */
static int64_t cpu_time(void)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	int64_t total = 0;

	if (!proc)
		err(1, "/proc");
	while ((entry = readdir(proc))) {
		struct timespec time;
		clockid_t clock;

		if (isdigit(entry->d_name[0]) &&
		    !clock_getcpuclockid((pid_t)strtol(entry->d_name, NULL, 10), &clock) &&
		    !clock_gettime(clock, &time))
			total += time.tv_sec * NS_PER_S + time.tv_nsec;
	}
	closedir(proc);
	return total;
}

static int64_t iterate(int64_t due)
{
	int64_t start;

	sleep_until(due);
	start = now();
	for (long i = 1; i <= calls; i++)
		if (kind == OPENING)
			syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY));
		else
			syscall(SYS_write, sink, buffer, kind == DEVIATING && i == calls ? 0 : i);
	return now() - start;
}

/* It is the one that binds the thread. */
static void time_first_event(void)
{
	int64_t start = now();

	syscall(SYS_write, sink, buffer, 1);
	first += (long)(now() - start);
}

static void *run(void *argument)
{
	int64_t *mine = argument;
	long index = (mine - samples) / iterations;
	int64_t due = began + index * period / threads;
	char name[32];

	snprintf(name, sizeof(name), "loop%ld", index);
	run_as(name, 12);
	time_first_event();
	for (long i = 0; i < WARM_UP; i++)
		iterate(due + i * period);

	due += WARM_UP * period + 2 * SETTLE;
	for (long i = 0; i < iterations; i++, due += period) {
		mine[i] = iterate(due);
		missed += now() > due + period;
	}
	/* Its exit would flush, and is no part of what is measured. */
	sleep_until(due + 2 * SETTLE);
	return NULL;
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
	static pthread_t ids[MAX_THREADS];
	int64_t measured, cpu, sum = 0;
	long count;

	if (argc != 6)
		errx(2, "usage: loop THREADS CALLS ITERATIONS PERIOD_US KIND");
	threads = number_from(argv[1], 1, MAX_THREADS);
	calls = number_from(argv[2], 1, MAX_CALLS);
	iterations = number_from(argv[3], 1, 1000000);
	period = number_from(argv[4], 1, 1000000) * 1000;
	kind = number_from(argv[5], USUAL, OPENING);
	count = threads * iterations;
	samples = malloc(count * sizeof(*samples));
	sink = open("/dev/null", O_WRONLY);
	if (!samples || sink < 0)
		err(1, "cannot set up");
	/* So that no page of it faults while the clock runs. */
	for (long i = 0; i < count; i++)
		samples[i] = i;

	began = now() + 100 * NS_PER_MS;
	for (long i = 0; i < threads; i++)
		if (pthread_create(&ids[i], NULL, run, samples + i * iterations))
			errx(1, "cannot start a thread");

	measured = began + WARM_UP * period + 2 * SETTLE;
	sleep_until(measured - 20 * NS_PER_MS);
	cpu = cpu_time();
	sleep_until(measured + iterations * period + SETTLE);
	cpu = cpu_time() - cpu;
	for (long i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);

	qsort(samples, count, sizeof(*samples), compare);
	for (long i = 0; i < count; i++)
		sum += samples[i];
	printf("median %lld\nmean %lld\nslowest %lld\nsystem %lld\nmissed %ld\nfirst %ld\n",
	       (long long)samples[count / 2], (long long)(sum / count),
	       (long long)samples[count - 1], (long long)(cpu / count), missed, first / threads);
	return 0;
}
