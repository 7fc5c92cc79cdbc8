// SPDX-License-Identifier: GPL-2.0
/*
 * Sends its standard input to the module as one request, and prints the errno.
 * Given a number n, it makes the kernel's nth allocation on the way fail.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../../core/abi.h"

static void fail_nth(const char *n)
{
	static int fd = -1;

	if (fd < 0)
		fd = open("/proc/thread-self/fail-nth", O_WRONLY);
	if (write(fd, n, strlen(n)) < 0)
		err(1, "fail-nth");
}

int main(int argc, char **argv)
{
	static struct {
		struct nlmsghdr header;
		char payload[ELL_MAX_LOAD];
	} message;
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);
	size_t size = fread(message.payload, 1, sizeof(message.payload), stdin);
	const struct nlmsgerr *answer = NLMSG_DATA(&message.header);
	int error;

	message.header = (struct nlmsghdr){ NLMSG_LENGTH(size), ELL_MESSAGE,
					    NLM_F_REQUEST | NLM_F_ACK, 1, 0 };
	if (fd < 0)
		err(1, "netlink");
	if (argc > 1)
		fail_nth(argv[1]);
	error = send(fd, &message, NLMSG_LENGTH(size), 0) < 0 ? errno : 0;
	if (argc > 1)
		fail_nth("0");
	if (!error)
		error = recv(fd, &message, sizeof(message), MSG_DONTWAIT) < 0 ? errno : -answer->error;
	printf("%d\n", error);
	return 0;
}
