// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "queue.h"
#include "spare.h"

#define SPARES	64
/* The first places, which are also the first to be filled again. */
#define KEPT	16

static struct audit_buffer *spares[SPARES];
static struct audit_context *numbered;

static void discard(struct audit_buffer *buffer)
{
	kfree_skb(ell_buffer_skb(buffer));
	kfree(buffer);
}

static struct audit_buffer *take_from(int first, int type)
{
	for (int i = first; i < SPARES; i++) {
		struct audit_buffer *buffer = READ_ONCE(spares[i]) ? xchg(&spares[i], NULL) : NULL;

		if (buffer) {
			skb_trim(ell_buffer_skb(buffer), NLMSG_HDRLEN);
			nlmsg_hdr(ell_buffer_skb(buffer))->nlmsg_type = type;
			return buffer;
		}
	}
	return NULL;
}

struct audit_buffer *ell_spare_take(int type)
{
	return take_from(0, type);
}

struct audit_buffer *ell_spare_take_plentiful(int type)
{
	return take_from(KEPT, type);
}

void ell_spare_return(struct audit_buffer *buffer)
{
	for (int i = 0; i < SPARES; i++)
		if (!READ_ONCE(spares[i]) && !cmpxchg(&spares[i], NULL, buffer))
			return;
	discard(buffer);
}

static int count(void)
{
	int found = 0;

	for (int i = 0; i < SPARES; i++)
		found += !!READ_ONCE(spares[i]);
	return found;
}

bool ell_spare_refill(void)
{
	/* Audit would count a refusal as a loss. */
	for (int wanted = SPARES - count(); wanted && ell_queue_is_below_limit(); wanted--) {
		/* It grows with these flags, in whatever context it is lent to. */
		struct audit_buffer *buffer = audit_log_start(numbered, GFP_ATOMIC, AUDIT_KERNEL);

		if (!buffer)
			break;
		ell_spare_return(buffer);
	}
	return count();
}

void ell_spare_init(struct audit_context *context)
{
	numbered = context;
}

struct audit_context *ell_spare_context(void)
{
	return numbered;
}

void ell_spare_exit(void)
{
	struct audit_buffer *buffer;

	while ((buffer = ell_spare_take(0)))
		discard(buffer);
	kfree(numbered);
	numbered = NULL;
}

int ell_spare_render(void (*log)(struct audit_buffer *buffer), char *text, size_t size)
{
	struct audit_buffer *buffer = ell_spare_take(0);
	int len;

	if (!buffer)
		return -ENOMEM;
	log(buffer);
	len = ell_buffer_len(buffer);
	if (len < size) {
		memcpy(text, ell_buffer_text(buffer), len);
		text[len] = '\0';
	} else {
		len = -E2BIG;
	}
	ell_spare_return(buffer);
	return len;
}
