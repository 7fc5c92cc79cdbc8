// SPDX-License-Identifier: GPL-2.0
/*
 * An ordinary process floods audit with opens, and holds a mutex meanwhile that
 * lends priority. A real-time process takes it at 400 Hz, and times that.
 */

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define AHEAD_OF_AUDITD	(-17)

static long long now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static void flood(pthread_mutex_t *mutex)
{
	setpriority(PRIO_PROCESS, 0, AHEAD_OF_AUDITD);
	for (;;) {
		pthread_mutex_lock(mutex);
		close(open("/dev/null", O_RDONLY));
		pthread_mutex_unlock(mutex);
	}
}

int main(int argc, char **argv)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t lending;
	long long longest = 0;
	pid_t child;

	if (argc != 2 || mutex == MAP_FAILED)
		errx(2, "usage: holder ITERATIONS");
	pthread_mutexattr_init(&lending);
	pthread_mutexattr_setpshared(&lending, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setprotocol(&lending, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(mutex, &lending);
	child = fork();
	if (!child)
		flood(mutex);
	if (child < 0 || sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 }))
		err(1, "cannot set up");

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		long long began;

		usleep(2500);
		began = now_us();
		pthread_mutex_lock(mutex);
		if (now_us() - began > longest)
			longest = now_us() - began;
		pthread_mutex_unlock(mutex);
	}
	kill(child, SIGKILL);
	wait(NULL);
	printf("longest_lock_us %lld\n", longest);
	return 0;
}
