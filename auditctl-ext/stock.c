// SPDX-License-Identifier: GPL-2.0

#include <sys/stat.h>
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
