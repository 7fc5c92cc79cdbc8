/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions that the kernel has but does not export. They are reached by
 * static calls, because x86's branch tracking refuses an indirect call to them.
 */
#ifndef ELLIPSIS_STOCK_SYMBOLS_H
#define ELLIPSIS_STOCK_SYMBOLS_H

#include <linux/audit.h>
#include <linux/kallsyms.h>
#include <linux/skbuff.h>
#include <linux/static_call.h>

/* Those that no header declares for a module. */
unsigned int audit_serial(void);
int audit_filter(int type, unsigned int list);
void audit_receive(struct sk_buff *skb);
/* Later kernels take only the first two, and expect the serial right after the time. */
int auditsc_get_stamp(struct audit_context *context, struct timespec64 *time, u32 *serial);
/* Earlier kernels take no @error. */
void kauditd_retry_skb(struct sk_buff *skb, int error);
void kauditd_rehold_skb(struct sk_buff *skb, int error);

#define ELL_SYMBOL(name)	DECLARE_STATIC_CALL(ell_##name, name)
#include "symbols_used.h"
#undef ELL_SYMBOL

#define unexported(name)	static_call(ell_##name)

int ell_symbols_resolve(void);
/* Return 0 if there is none of that name. */
unsigned long ell_symbols_find(const char *name);

/* Whether no exclude filter takes the current task's records of this type. */
static inline bool ell_is_wanted(int type)
{
	return unexported(audit_filter)(type, AUDIT_FILTER_EXCLUDE);
}

#endif
