/* SPDX-License-Identifier: GPL-2.0 */
/* A view of struct audit_context, which is private. learn.c finds where its fields are. */
#ifndef ELLIPSIS_STOCK_CONTEXT_H
#define ELLIPSIS_STOCK_CONTEXT_H

#include <linux/audit.h>
#include <linux/list.h>
#include <linux/path.h>

#include "../../attach.h"

/* Audit's own words for them. */
enum ell_context_field {
	ELL_IN_SYSCALL,
	ELL_SERIAL,
	ELL_CTIME,
	ELL_MAJOR,
	ELL_ARGV,
	ELL_RETURN_CODE,
	ELL_RETURN_VALID,
	ELL_NAMES_LIST,
	ELL_FILTERKEY,
	ELL_SOCKADDR_DATA,
	ELL_SOCKADDR_LEN,
	ELL_ARCH,
	ELL_TARGET_PID,
	ELL_TYPE,
	ELL_MMAP_FD,
	ELL_FDS,
	ELL_TITLE,
	ELL_CONTEXT_FIELDS
};

enum { ELL_RETURNED_SUCCESS = 1, ELL_RETURNED_FAILURE };

struct ell_context_title {
	int len;
	char *value;
};

extern unsigned int ell_context_offsets[ELL_CONTEXT_FIELDS];

#define ell_context_at(context, type, field) \
	((type *)((u8 *)(context) + ell_context_offsets[field]))

static inline bool ell_context_in_syscall(const struct audit_context *context)
{
	return *ell_context_at(context, int, ELL_IN_SYSCALL) == 1;
}

/* Audit promises that its first field says whether it has nothing to collect. */
static inline void ell_context_collect(struct audit_context *context)
{
	*(int *)context = 0;
}

static inline struct ell_context_title *ell_context_title(const struct audit_context *context)
{
	return ell_context_at(context, struct ell_context_title, ELL_TITLE);
}

/* It follows the key. */
static inline const struct path *ell_context_pwd(const struct audit_context *context)
{
	return (const void *)(ell_context_at(context, char *, ELL_FILTERKEY) + 1);
}

/* Whether audit_log_exit() would write no record but those that ell_collected can tell of. */
static __always_inline bool ell_context_is_ordinary(const struct audit_context *context)
{
	const unsigned long *word = (const void *)(ell_context_pwd(context) + 1);
	const unsigned long *end = ell_context_at(context, unsigned long, ELL_SOCKADDR_DATA);
	long result = *ell_context_at(context, long, ELL_RETURN_CODE);
	unsigned long collected = 0;

	/* The lists of auxiliary data. */
	while (word < end)
		collected |= *word++;
	/* A serial means that a record is out already. */
	return !collected && !*ell_context_at(context, u32, ELL_SERIAL) &&
	       !*ell_context_at(context, pid_t, ELL_TARGET_PID) &&
	       *ell_context_at(context, int, ELL_RETURN_VALID) ==
	       (IS_ERR_VALUE(result) ? ELL_RETURNED_FAILURE : ELL_RETURNED_SUCCESS);
}

/* Whether it would write at most SOCKADDR and PROCTITLE after SYSCALL. */
static __always_inline bool ell_context_is_plain(const struct audit_context *context)
{
	return ell_context_is_ordinary(context) && !ell_context_pwd(context)->dentry &&
	       !*ell_context_at(context, int, ELL_TYPE) &&
	       *ell_context_at(context, int, ELL_FDS) < 0 &&
	       list_empty(ell_context_at(context, struct list_head, ELL_NAMES_LIST));
}

/* A call that is about to be logged, before any exclude filter. */
static __always_inline struct ell_call ell_context_call(const struct audit_context *context)
{
	return (struct ell_call){
		.arch = *ell_context_at(context, int, ELL_ARCH),
		.nr = *ell_context_at(context, int, ELL_MAJOR),
		.argv = ell_context_at(context, unsigned long, ELL_ARGV),
		.selected = true,
		.plain = ell_context_is_plain(context),
		.titled = true,
		.result = *ell_context_at(context, long, ELL_RETURN_CODE),
		.key = *ell_context_at(context, char *, ELL_FILTERKEY),
		.sockaddr = *ell_context_at(context, void *, ELL_SOCKADDR_DATA),
		.sockaddr_len = *ell_context_at(context, size_t, ELL_SOCKADDR_LEN),
	};
}

#endif
