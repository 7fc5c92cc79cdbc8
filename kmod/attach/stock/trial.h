/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A syscall that never happened, put through the real audit code by a kernel
 * thread of ours. No rule can match its number, and its records are captured,
 * so the rules do not bear on it and the log does not show it.
 */
#ifndef ELLIPSIS_STOCK_TRIAL_H
#define ELLIPSIS_STOCK_TRIAL_H

#include "../../../core/auxiliary.h"
#include "context.h"

#define ELL_TRIAL_NR		0x7e11
#define ELL_TRIAL_ARGV		{ 0xa0a0a0, 0xa1a1a1, 0xa2a2a2, 0xa3a3a3 }
#define ELL_TRIAL_TITLE		"ellipsis trial"
#define ELL_TRIAL_KEY		"trial"
#define ELL_TRIAL_ADDRESS	"an address of 23 bytes"
#define ELL_TRIAL_FD		0x7fd0
#define ELL_TRIAL_MMAP_FD	0x7fe0
#define ELL_TRIAL_MMAP_FLAGS	0x7fe1
#define ELL_TRIAL_OTHERS	1024
#define ELL_CONTEXT_MAX		4096

/* A copy of the current task's context. */
struct ell_snapshot {
	unsigned long words[ELL_CONTEXT_MAX / sizeof(long)];
};

struct ell_trial {
	bool hold;		/* give audit no buffer for the SYSCALL record */
	bool keyed;		/* have a key in the context during that record */
	bool captures;		/* read its auxiliary records, as the hook would */

	int records;		/* that audit asked for */
	int types[12];
	struct ell_snapshot at_exit;
	struct ell_call call;	/* as ell_context_call() saw it then, if @keyed */
	char syscall[ELL_TASK_SIZE + 256];
	char title[ELL_TITLE_SIZE];
	char others[ELL_TRIAL_OTHERS];	/* the text of its other records, run together */
	bool captured;			/* @auxiliary is filled */
	struct ell_auxiliary auxiliary;
};

/* For the current task, which must have a context. */
int ell_trial_init(void);
void ell_trial_exit(void);

void ell_trial_enter(void);
/* It fills in the second part of @trial. */
void ell_trial_leave(struct ell_trial *trial, long result);

size_t ell_context_size(void);
void ell_snapshot_take(struct ell_snapshot *snapshot);

/* Run @send, and take all that it queues. Return the queue if it was one record, or NULL. */
struct sk_buff_head *ell_trial_intercept(void (*send)(void *data), void *data);

#endif
