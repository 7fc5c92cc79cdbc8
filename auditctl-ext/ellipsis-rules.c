// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a listing of the audit rules in each file of the log, and a current one after a change
 * that did not go through our auditctl. In mode off it writes nothing.
 *
 * Asking the kernel is itself audited, so that is done seldom. In between it only
 * calls stat and sleeps, which the complete rules do not select.
 */

#include <err.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auditd_conf.h"
#include "kernel.h"
#include "listing.h"

#define ASK_S		60
#define REPEAT_S	600

/* Since the last call, by rotation or by being emptied. */
static bool has_begun_anew(const char *log)
{
	static struct stat last;
	struct stat now;
	bool anew;

	if (stat(log, &now))
		return false;
	anew = now.st_dev != last.st_dev || now.st_ino != last.st_ino || now.st_size < last.st_size;
	last = now;
	return anew;
}

int main(int argc, char **argv)
{
	const char *log;

	if (argc != 2)
		errx(2, "usage: ellipsis-rules AUDITD.CONF");
	if (access(argv[1], R_OK))
		err(1, "%s", argv[1]);
	log = auditd_log_file(argv[1]);
	for (int second = 0;; second = (second + 1) % REPEAT_S) {
		if (has_begun_anew(log))
			second = 0;
		if (second % ASK_S == 0 && kernel_is_on()) {
			if (second)
				listing_write_if_changed();
			else
				listing_write();
		}
		sleep(1);
	}
}
