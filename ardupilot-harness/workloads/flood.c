// SPDX-License-Identifier: GPL-2.0
/* Makes audit events faster than auditd can take them, until it is killed. */

#include <err.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define AHEAD_OF_AUDITD	(-17)

int main(void)
{
	int sink = open("/dev/null", O_WRONLY);

	if (setpriority(PRIO_PROCESS, 0, AHEAD_OF_AUDITD))
		err(1, "setpriority");
	while (write(sink, "", 1) == 1)
		;
	err(1, "/dev/null");
}
