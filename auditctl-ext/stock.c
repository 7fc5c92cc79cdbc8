// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stock.h"
#include "util.h"

/* The path is never searched: this runs with audit's privileges. */
static const char *const places[] = {
	"/usr/sbin/auditctl.distrib",	/* where dpkg-divert puts it */
	"/sbin/auditctl.distrib.usr-is-merged",
	"/sbin/auditctl.distrib",
	"/usr/sbin/auditctl",		/* audit 4 */
	"/sbin/auditctl",		/* audit 3 */
};

void stock_exec(char **argv)
{
	struct stat self = { 0 }, other;

	stat("/proc/self/exe", &self);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (stat(places[i], &other) ||
		    (other.st_dev == self.st_dev && other.st_ino == self.st_ino))
			continue;
		execv(places[i], argv);
		die("%s: %s", places[i], strerror(errno));
	}
	die("the distribution's auditctl is not installed");
}

static pid_t start(char **argv, int output)
{
	pid_t child;

	/* If our caller has it ignored, there is no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	child = fork();
	if (child < 0)
		die("cannot run the distribution's auditctl: %s", strerror(errno));
	if (child)
		return child;
	dup2(output, STDOUT_FILENO);
	stock_exec(argv);
}

pid_t stock_start(char **argv)
{
	return start(argv, STDOUT_FILENO);
}

FILE *stock_open(char **argv, pid_t *child)
{
	int ends[2];
	FILE *output = pipe2(ends, O_CLOEXEC) ? NULL : fdopen(ends[0], "r");

	if (!output)
		die("cannot run the distribution's auditctl: %s", strerror(errno));
	*child = start(argv, ends[1]);
	close(ends[1]);
	return output;
}

int stock_wait(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0)
		die("cannot wait for the distribution's auditctl: %s", strerror(errno));
	return status;
}
