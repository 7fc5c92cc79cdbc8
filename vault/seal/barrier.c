// SPDX-License-Identifier: GPL-2.0

#include <linux/netlink.h>
#include <pthread.h>
#include <sys/socket.h>

#include "../../core/abi.h"
#include "barrier.h"

/* Past so many, the oldest are forgotten, and the kernel logs them as lost. */
#define TICKETS		4096
#define ARMED_FOR	(3 * NS_PER_S)
#define RENEW_AFTER	(NS_PER_S / 2)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	u32 ticket;
	struct position end;
} ring[TICKETS];
static u64 delivered, sealed, expected;
static s64 told_at;
static _Atomic s64 armed_until;

static void acknowledge(u32 ticket)
{
	const struct {
		struct nlmsghdr header;
		struct ell_request request;
	} message = {
		{ .nlmsg_len = sizeof(message), .nlmsg_type = ELL_MESSAGE,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK },
		{ ELL_ABI_VERSION, ELL_ACKNOWLEDGE, ticket },
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr result;
	} answer;
	static int fd = -1;
	bool taken;

	/* Under another root, the records are not this kernel's. */
	if (*root)
		return;
	if (fd < 0)
		fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	taken = fd >= 0 && send(fd, &message, sizeof(message), 0) > 0 &&
		recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer) &&
		!answer.result.error;
	told_at = monotonic_ns();
	armed_until = taken ? told_at + ARMED_FOR : 0;
}

void barrier_expect(u32 ticket)
{
	pthread_mutex_lock(&lock);
	if (expected - delivered == TICKETS)
		delivered++;
	if (sealed < delivered)
		sealed = delivered;
	ring[expected++ % TICKETS].ticket = ticket;
	pthread_mutex_unlock(&lock);
}

void barrier_sealed(struct position end)
{
	pthread_mutex_lock(&lock);
	while (sealed < expected)
		ring[sealed++ % TICKETS].end = end;
	pthread_mutex_unlock(&lock);
}

void barrier_delivered(struct position end, bool caught_up)
{
	pthread_mutex_lock(&lock);
	while (delivered < sealed && !is_before(end, ring[delivered % TICKETS].end))
		acknowledge(ring[delivered++ % TICKETS].ticket);
	if (caught_up && monotonic_ns() - told_at > RENEW_AFTER)
		acknowledge(0);
	pthread_mutex_unlock(&lock);
}

bool barrier_is_armed(void)
{
	return monotonic_ns() < armed_until;
}
