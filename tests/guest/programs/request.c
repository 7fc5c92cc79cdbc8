// SPDX-License-Identifier: GPL-2.0
/* Sends its standard input to the module as one request, and prints the errno. */

#include <err.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../../core/abi.h"

int main(void)
{
	static struct {
		struct nlmsghdr header;
		char payload[ELL_MAX_LOAD];
	} message;
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);
	size_t size = fread(message.payload, 1, sizeof(message.payload), stdin);
	const struct nlmsgerr *answer = NLMSG_DATA(&message.header);

	message.header = (struct nlmsghdr){ NLMSG_LENGTH(size), ELL_MESSAGE, NLM_F_REQUEST, 1, 0 };
	if (fd < 0 || send(fd, &message, NLMSG_LENGTH(size), 0) < 0 ||
	    recv(fd, &message, sizeof(message), 0) < 0)
		err(1, "netlink");
	printf("%d\n", message.header.nlmsg_type == NLMSG_ERROR ? -answer->error : 0);
	return 0;
}
