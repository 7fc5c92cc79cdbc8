/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Audit's backlog. Our records, and a bound thread's, are put straight on its
 * queue, so that neither its limit nor its rate limit applies. Past the limit
 * lies the same reserve as under the patch.
 */
#ifndef ELLIPSIS_STOCK_QUEUE_H
#define ELLIPSIS_STOCK_QUEUE_H

#include <linux/percpu.h>
#include <linux/skbuff.h>

#include "../../attach.h"

/* learn.c finds them. While auditd is stalled or gone, records wait in the last two. */
enum { ELL_MAIN_QUEUE, ELL_RETRY_QUEUE, ELL_HOLD_QUEUE, ELL_QUEUES };
extern struct sk_buff_head *ell_queues[ELL_QUEUES];

/* Of all records so far. */
DECLARE_PER_CPU(atomic_long_t, ell_queue_bytes);

static inline void ell_queue_count_bytes(const struct sk_buff *skb)
{
	atomic_long_add(skb->len, raw_cpu_ptr(&ell_queue_bytes));
}

int ell_queue_init(void);
void ell_queue_exit(void);

/* Audit's settings are about to change, and have changed. The second sleeps. */
void ell_queue_distrust_settings(void);
int ell_queue_read_settings(void);

/* None of the rest sleeps, unless @gfp lets it. */
void ell_queue_look(struct ell_backlog *backlog);
/* With a margin, so that audit would not refuse a record. */
bool ell_queue_is_below_limit(void);
bool ell_queue_is_within_reserve(void);
/* The record is @head and then @text. Return 0, or -ENOMEM, which is counted as a loss. */
int ell_queue_add(int type, const char *head, const char *text, size_t len, gfp_t gfp);
/* Whatever audit is set to do on a loss, this never panics. */
void ell_queue_count_loss(const char *cause);
u32 ell_queue_losses(void);

#endif
