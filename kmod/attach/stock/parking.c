// SPDX-License-Identifier: GPL-2.0

#include "parking.h"
#include "probe.h"
#include "queue.h"

static struct ell_probe retry_probe, hold_probe;

static bool is_in_reserve(int queue)
{
	u64 length = skb_queue_len_lockless(ell_queues[queue]);
	struct ell_backlog backlog;

	ell_queue_look(&backlog);
	return backlog.limit && length >= backlog.limit &&
	       length < backlog.limit + 2ULL * backlog.reserve;
}

static bool diverts_retry(unsigned long skb, unsigned long error, unsigned long a2)
{
	return is_in_reserve(ELL_RETRY_QUEUE);
}

static void retry(struct sk_buff *skb, int error)
{
	skb_queue_tail(ell_queues[ELL_RETRY_QUEUE], skb);
	ell_probe_leave(&retry_probe);
}

static int queue_after(int error)
{
	return error == -EAGAIN ? ELL_RETRY_QUEUE : ELL_HOLD_QUEUE;
}

static bool diverts_hold(unsigned long skb, unsigned long error, unsigned long a2)
{
	return is_in_reserve(queue_after(error));
}

static void hold(struct sk_buff *skb, int error)
{
	skb_queue_tail(ell_queues[queue_after(error)], skb);
	ell_probe_leave(&hold_probe);
}

static struct ell_probe retry_probe = { "kauditd_retry_skb", diverts_retry, retry };
static struct ell_probe hold_probe = { "kauditd_hold_skb", diverts_hold, hold };

int ell_parking_init(void)
{
	if (!ELL_PARKING_IS_LIMITED)
		return 0;
	return ell_probe_attach(&retry_probe) ?: ell_probe_attach(&hold_probe);
}

void ell_parking_exit(void)
{
	ell_probe_detach(&hold_probe);
	ell_probe_detach(&retry_probe);
}
