// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a program, and samples audit as it goes. It stops the program after so
 * many seconds or updates of the simulated board, or on SIGTERM. The last line
 * says which: "time", "updates", "asked", or if the program ended by itself,
 * "exit N" or "signal N". The program's own output goes to standard error.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

#define LOG		"/var/log/audit/audit.log"
/* Out of step with any loop's period. Each request costs the kernel a thread. */
#define INTERVAL	(47 * NS_PER_MS + 12345)
#define PRIORITY	50

static volatile sig_atomic_t asked;

static void ask_to_stop(int signal)
{
	asked = signal;
}

static struct audit_status audit_status(int kernel)
{
	struct {
		struct nlmsghdr header;
		struct audit_status status;
	} message = { .header = { NLMSG_HDRLEN, AUDIT_GET, NLM_F_REQUEST, 0, 0 } };

	if (send(kernel, &message, NLMSG_HDRLEN, 0) < 0 ||
	    recv(kernel, &message, sizeof(message), 0) < 0 || message.header.nlmsg_type != AUDIT_GET)
		err(1, "audit's status");
	return message.status;
}

static long updates_so_far(int board)
{
	char text[24] = "";

	return pread(board, text, sizeof(text) - 1, 0) > 0 ? strtol(text, NULL, 10) : 0;
}

static pid_t start(char **command)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child)
		return child;
	dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(command[0], command);
	err(127, "%s", command[0]);
}

static void watch(pid_t child, long seconds, long updates)
{
	int kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT), board = open(BOARD_UPDATES, 0);
	unsigned int lost_before = audit_status(kernel).lost;
	long before = updates_so_far(board), done = 0;
	int64_t began = now(), elapsed = 0;
	int status;

	puts("ms,iterations,bytes,backlog,lost");
	while (!asked && elapsed < seconds * NS_PER_S && (!updates || done < updates)) {
		struct audit_status audit;
		struct stat log = { 0 };

		sleep_until(now() + INTERVAL);
		elapsed = now() - began;
		done = updates_so_far(board) - before;
		stat(LOG, &log);
		audit = audit_status(kernel);
		printf("%lld,%ld,%lld,%u,%u\n", (long long)(elapsed / NS_PER_MS), done,
		       (long long)log.st_size, audit.backlog, audit.lost - lost_before);
		if (waitpid(child, &status, WNOHANG) == child) {
			if (WIFEXITED(status))
				printf("# exit %d\n", WEXITSTATUS(status));
			else
				printf("# signal %d\n", WTERMSIG(status));
			return;
		}
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	printf("# %s\n", asked ? "asked" : updates && done >= updates ? "updates" : "time");
}

int main(int argc, char **argv)
{
	long seconds, updates;
	pid_t child;

	if (argc < 4)
		errx(2, "usage: supervise SECONDS UPDATES COMMAND...; UPDATES may be 0 for any");
	seconds = number_from(argv[1], 1, 1000000);
	updates = number_from(argv[2], 0, 1000000000);
	child = start(argv + 3);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = ask_to_stop, .sa_flags = SA_RESTART },
		  NULL);
	run_as("supervise", PRIORITY);
	watch(child, seconds, updates);
	return 0;
}
