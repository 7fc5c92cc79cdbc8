// SPDX-License-Identifier: GPL-2.0
/*
 * A periodic real-time thread, named "loop", that makes the calls it is told to.
 *
 * Each argument is [N*]CALL[,CALL...]: N iterations, 10 ms apart, each of which
 * sleeps and then makes the calls. A call is NAME[:A[:B]][xTIMES]; see act().
 * Descriptors 3 to 6 are files, and 7 is a UDP socket.
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define US		1000LL
#define SECOND		1000000000LL
#define SOCKET		7

static int64_t due, period = 10000 * US, latest, slowest, response;
static long slept;
static char buffer[4096];
static int countdown;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec as_timespec(int64_t ns)
{
	return (struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) };
}

static void sleep_to_next(void)
{
	struct timespec time = as_timespec(due += period);

	if (now() - due > latest)
		latest = now() - due;
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL))
		;
}

static void send_to(long port)
{
	struct sockaddr_in peer = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };

	sendto(SOCKET, buffer, 8, 0, (struct sockaddr *)&peer, sizeof(peer));
}

/* Waits at a call that is no boundary. */
static void block(long ms)
{
	struct timespec timeout = as_timespec(ms * 1000 * US);
	int word = 0;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, ms ? &timeout : NULL);
	due = now();
}

static void spin(long us)
{
	for (int64_t end = now() + us * US; now() < end;)
		;
}

/* CPU time, so that it goes on for longer when it is preempted. */
static void work(long us)
{
	struct timespec time;
	int64_t end = 0, used;

	do {
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
		used = time.tv_sec * SECOND + time.tv_nsec;
		end = end ? end : used + us * US;
	} while (used < end);
}

static void start_afresh(void)
{
	response = 0;
	due = now();
}

/* A pair of these counts the times that the thread sleeps between them. */
static void count_sleeps(long sign)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	slept += sign * usage.ru_nvcsw;
}

static void step_clock(long seconds)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec += seconds;
	clock_settime(CLOCK_REALTIME, &time);
}

static void fork_writer(long fd)
{
	if (!fork()) {
		/* It would bind an event late, rather than fault on its title. */
		const volatile char *title = program_invocation_name;

		(void)(title[0] + title[127]);
		syscall(SYS_write, fd, buffer, 4);
		_exit(0);
	}
	wait(NULL);
}

/* A child that writes too few times to be busy. */
static void brood(void)
{
	if (!fork()) {
		for (int i = 0; i < 12; i++)
			syscall(SYS_write, 4, buffer, 4);
		_exit(0);
	}
	wait(NULL);
}

/* Above 0 it is a real-time priority, and otherwise a nice value. */
static void set_priority(long priority)
{
	struct sched_param param = { .sched_priority = priority > 0 ? (int)priority : 0 };

	if (sched_setscheduler(0, priority > 0 ? SCHED_FIFO : SCHED_OTHER, &param) ||
	    (priority < 0 && setpriority(PRIO_PROCESS, 0, (int)priority)))
		err(1, "cannot set the priority");
}

/* Three iterations of one write. */
static void *live_briefly(void *unused)
{
	for (int i = 0; i < 3; i++) {
		syscall(SYS_write, 3, buffer, 4);
		sched_yield();
	}
	return unused;
}

static void run_threads(long count)
{
	static pthread_t threads[1000];

	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, live_briefly, NULL))
			errx(1, "cannot start a thread");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *keep_busy(void *ms)
{
	prctl(PR_SET_NAME, "busy");
	for (int i = 0; i < 20 || ms; i++) {
		syscall(SYS_write, 3, buffer, 4);
		if (i >= 20)
			poll(NULL, 0, (int)*(long *)ms);
	}
	pause();
	return NULL;
}

/* Each writes 20 times, and then every @ms, or with 0 never again. */
static void start_busy_threads(long count, long ms)
{
	static long pause_ms;
	pthread_attr_t small;
	pthread_t thread;

	pause_ms = ms;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	while (count--)
		if (pthread_create(&thread, &small, keep_busy, ms ? &pause_ms : NULL))
			errx(1, "cannot start a thread");
}

/* It is not real-time then. */
static void *change_mode(void *unused)
{
	set_priority(0);
	fchmod(3, 0666);
	return unused;
}

static void *peek(void *unused)
{
	close(open("/dev/null", O_RDONLY));
	return unused;
}

static void in_another_thread(void *(*act)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, act, NULL))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
}

static void ignore(int signal)
{
	(void)signal;
}

static void take_signals(long us)
{
	const struct itimerval timer = { { 0, us }, { 0, us } };
	const struct sigaction action = { .sa_handler = ignore };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}

/* The thread's nth allocation from now fails. No rule selects writev. */
static void fail_nth(long n)
{
	countdown = open("/proc/thread-self/fail-nth", O_RDWR);
	if (writev(countdown, &(struct iovec){ buffer, snprintf(buffer, 20, "%ld", n) }, 1) < 0)
		err(1, "fail-nth");
}

/* It succeeds if the thread made fewer allocations than that. */
static void exit_if_spared(void)
{
	_exit(pread(countdown, buffer, 20, 0) < 1 || buffer[0] == '0');
}

static void act(const char *name, long a, long b)
{
	struct statx status;

	if (!strcmp(name, "w"))
		syscall(SYS_write, a, buffer, b ? b : 4);
	else if (!strcmp(name, "r"))
		syscall(SYS_read, a, buffer, b ? b : 4);
	else if (!strcmp(name, "fault"))
		syscall(SYS_write, a, NULL, 4);
	else if (!strcmp(name, "close"))
		close((int)a);
	else if (!strcmp(name, "open"))
		open("/tmp/other", O_RDWR | O_CREAT, 0666);
	else if (!strcmp(name, "peek"))
		peek(NULL);
	else if (!strcmp(name, "swap"))
		dup2((int)a, (int)b);
	else if (!strcmp(name, "chmod"))
		fchmod(3, 0666);
	else if (!strcmp(name, "aside"))
		in_another_thread(change_mode);
	else if (!strcmp(name, "elsewhere"))
		in_another_thread(peek);
	else if (!strcmp(name, "stat"))
		statx(AT_FDCWD, "/tmp", 0, STATX_SIZE, &status);
	else if (!strcmp(name, "send"))
		send_to(a);
	else if (!strcmp(name, "poll"))
		poll(NULL, 0, (int)a);
	else if (!strcmp(name, "spin"))
		spin(a);
	else if (!strcmp(name, "work"))
		work(a);
	else if (!strcmp(name, "forget"))
		start_afresh();
	else if (!strcmp(name, "sleeps"))
		count_sleeps(a);
	else if (!strcmp(name, "busy"))
		start_busy_threads(a, b);
	else if (!strcmp(name, "shift"))
		due += a * US;
	else if (!strcmp(name, "period"))
		period = a * US;
	else if (!strcmp(name, "block"))
		block(a);
	else if (!strcmp(name, "uid"))
		syscall(SYS_setresuid, -1, a, -1);
	else if (!strcmp(name, "user"))
		syscall(SYS_setresuid, a, a, a);
	else if (!strcmp(name, "rename"))
		prctl(PR_SET_NAME, a ? "renamed" : "loop");
	else if (!strcmp(name, "clock"))
		step_clock(a);
	else if (!strcmp(name, "fork"))
		fork_writer(a);
	else if (!strcmp(name, "brood"))
		brood();
	else if (!strcmp(name, "dropcap"))
		prctl(PR_CAPBSET_DROP, CAP_AUDIT_CONTROL);
	else if (!strcmp(name, "sh"))
		execl("/bin/sh", "sh", "-c", getenv("COMMAND"), NULL);
	else if (!strcmp(name, "priority"))
		set_priority(a);
	else if (!strcmp(name, "threads"))
		run_threads(a);
	else if (!strcmp(name, "signals"))
		take_signals(a);
	else if (!strcmp(name, "failnth"))
		fail_nth(a);
	else if (!strcmp(name, "spared"))
		exit_if_spared();
	else if (!strcmp(name, "quit"))
		_exit(0);
	else
		errx(2, "unknown call '%s'", name);
}

static void iterate(const char *calls)
{
	sleep_to_next();
	while (*calls) {
		size_t len = strspn(calls, "abcdefghijklmnopqrstuvwy");
		char name[16] = "", *at = (char *)calls + len;
		long a = *at == ':' ? strtol(at + 1, &at, 10) : 0;
		long b = *at == ':' ? strtol(at + 1, &at, 10) : 0;
		long times = *at == 'x' ? strtol(at + 1, &at, 10) : 1;

		memcpy(name, calls, len < sizeof(name) ? len : 0);
		while (times--) {
			int64_t began = now();

			act(name, a, b);
			if (now() - began > slowest)
				slowest = now() - began;
		}
		calls = at + (*at == ',');
	}
	if (now() - due > response)
		response = now() - due;
}

int main(int argc, char **argv)
{
	for (int fd = 3; fd < SOCKET; fd++) {
		char path[32];

		snprintf(path, sizeof(path), "/tmp/file%d", fd);
		close(fd);
		if (open(path, O_RDWR | O_CREAT | O_TRUNC, 0666) != fd)
			err(1, "%s", path);
	}
	close(SOCKET);
	socket(AF_INET, SOCK_DGRAM, 0);
	set_priority(10);
	prctl(PR_SET_NAME, "loop");

	due = now();
	for (int i = 1; i < argc; i++) {
		char *calls;
		long count = strtol(argv[i], &calls, 10);

		if (*calls == '*')
			calls++;
		else
			count = 1;
		while (count--)
			iterate(calls);
	}
	sleep_to_next();
	prctl(PR_SET_NAME, "scripted");
	printf("overrun_us %lld\nslowest_call_us %lld\n", (long long)(latest / US),
	       (long long)(slowest / US));
	printf("response_ns %lld\nslept %ld\n", (long long)response, slept);
	return 0;
}
