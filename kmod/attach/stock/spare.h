/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Audit formats only into a buffer of its own, gives none while the backlog is
 * full, and takes none back without sending it. So we keep some, have records
 * formatted in those, and copy the text out.
 */
#ifndef ELLIPSIS_STOCK_SPARE_H
#define ELLIPSIS_STOCK_SPARE_H

#include <linux/audit.h>
#include <linux/netlink.h>
#include <linux/skbuff.h>

/* Of any audit buffer. It begins with a netlink header, and the text follows. */
static inline struct sk_buff *ell_buffer_skb(struct audit_buffer *buffer)
{
	return *(struct sk_buff **)buffer;
}

static inline char *ell_buffer_text(struct audit_buffer *buffer)
{
	return (char *)ell_buffer_skb(buffer)->data + NLMSG_HDRLEN;
}

static inline size_t ell_buffer_len(struct audit_buffer *buffer)
{
	return ell_buffer_skb(buffer)->len - NLMSG_HDRLEN;
}

/* It takes over @context, a copy of one that has a serial, so that a spare costs none. */
void ell_spare_init(struct audit_context *context);
/* That context, or NULL. */
struct audit_context *ell_spare_context(void);
void ell_spare_exit(void);
/* Audit sends one itself if a probe is switched off meanwhile. Return whether there are any. */
bool ell_spare_refill(void);

/* These never sleep. A spare is empty when it is taken, and NULL if there is none. */
struct audit_buffer *ell_spare_take(int type);
/* It leaves some. */
struct audit_buffer *ell_spare_take_plentiful(int type);
void ell_spare_return(struct audit_buffer *buffer);

/* Capture what @log adds to a record. Return its length, -ENOMEM or -E2BIG. */
int ell_spare_render(void (*log)(struct audit_buffer *buffer), char *text, size_t size);

#endif
