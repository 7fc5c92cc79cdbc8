// SPDX-License-Identifier: GPL-2.0
/*
 * A loop, named "loop", that a timer paces and that uses a file of each sort.
 *
 *	files SPARE_DESCRIPTORS [motor | socket | timer | reopen | port | COMMAND]
 *
 * After 15 iterations the main thread swaps a descriptor under its number, changes
 * the port, or runs the shell's command. The loop makes 15 more after that.
 */

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define ITERATIONS	15

static struct sockaddr_in peer = { .sin_family = AF_INET };
static int timer, motor, journal, radio;
static _Atomic int done, last = 1000;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int make_timer(void)
{
	const struct itimerspec period = { { 0, 10000000 }, { 0, 10000000 } };
	int made = must(timerfd_create(CLOCK_MONOTONIC, 0), "timer");

	timerfd_settime(made, 0, &period, NULL);
	return made;
}

static void look_at(const char *path)
{
	int file = must(openat(AT_FDCWD, path, O_RDONLY), path);
	char text[32];

	must((int)read(file, text, sizeof(text)), path);
	close(file);
}

static void *loop(void *unused)
{
	sigset_t all;

	/* The end of a command would interrupt the read. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "loop");
	for (char ticks[8]; done < last; done++) {
		must((int)read(timer, ticks, sizeof(ticks)), "timer");
		must((int)write(motor, "1500000", 7), "motor");
		must((int)write(journal, "entry", 5), "journal");
		look_at("etc/setting");
		look_at("/sys/class/mem/null/dev");
		sendto(radio, "beat", 4, 0, (struct sockaddr *)&peer, sizeof(peer));
	}
	prctl(PR_SET_NAME, "files");
	return unused;
}

static void meddle(const char *how)
{
	if (!strcmp(how, "motor"))
		dup2(must(open("other", O_WRONLY | O_CREAT, 0666), how), motor);
	else if (!strcmp(how, "reopen"))
		dup2(must(open("logs/99.BIN", O_WRONLY | O_CREAT, 0666), how), journal);
	else if (!strcmp(how, "socket"))
		dup2(socket(AF_INET, SOCK_DGRAM, 0), radio);
	else if (!strcmp(how, "timer"))
		dup2(make_timer(), timer);
	else if (!strcmp(how, "port"))
		peer.sin_port = htons(9);
	else if (system(how)) /* NOLINT(cert-env33-c): the test's own command */
		errx(1, "'%s' failed", how);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char name[32];

	must(chdir("/tmp/craft"), "/tmp/craft");
	for (long spare = strtol(argv[1], NULL, 10); spare; spare--)
		must(dup(1), "dup");
	snprintf(name, sizeof(name), "logs/%08d.BIN", getpid());
	motor = must(open("motor", O_WRONLY), "motor");
	journal = must(open(name, O_WRONLY | O_CREAT, 0666), name);
	radio = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	timer = make_timer();
	peer.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	peer.sin_port = htons(20000 + getpid());

	if (pthread_create(&thread, NULL, loop, NULL))
		errx(1, "cannot start a thread");
	while (done < ITERATIONS)
		usleep(3000);
	if (argc > 2)
		meddle(argv[2]);
	last = done + ITERATIONS;
	return pthread_join(thread, NULL);
}
