/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an audited task puts in its thread's ring. To hold an event is to fill one
 * entry. An event that cannot be held is captured, if it can be: the entry then has
 * all that the worker needs to log it in full. None of that allocates, formats or
 * sleeps. What every held event runs is inline.
 */
#ifndef ELLIPSIS_KMOD_PUSH_H
#define ELLIPSIS_KMOD_PUSH_H

#include <linux/socket.h>

#include "../core/fit.h"
#include "../core/hold.h"
#include "backlog.h"
#include "thread.h"
#include "worker.h"

struct ell_hooked {
	struct ell_thread *thread;	/* or NULL */
	u64 profiled;			/* numbers issued while it was not bound */
	u64 boundary;			/* the first since the last event, or 0 */
	struct ell_pace pace;
	struct ell_account account;	/* of the stock path */
	bool busy;			/* it has been, since it was last bound */
	/* Of its latest event on the stock path */
	bool unadmitted;
	bool calm;			/* the backlog was */

	/* The syscall in progress */
	u64 mono, wall;			/* 0 if it gets no marks */
	u64 seq;			/* 0 if it has no number */
	u32 idle;
	u8 flags;
	u8 place;			/* of its file, or 0 */
	bool at_stake;			/* it is numbered, and took the stock path */
};

void ell_push_call_worker(struct ell_thread *thread);

/* Name the descriptor's file to the worker. Return false if that cannot be done. */
bool ell_push_file(struct ell_hooked *task, const struct ell_call *call,
		   struct ell_descriptor *descriptor);

/* For an event that cannot be held. Return true if the worker will log it. */
bool ell_push_captured(struct ell_hooked *task, const struct ell_call *call, bool renewed, int key);

/* 1 or 0, or -1 if none of its template's conditions is about this call. */
static inline int ell_meets_condition(const struct ell_thread *thread, const struct ell_call *call)
{
	const struct ell_template *tpl = thread->loaded->tpl;
	const struct ell_descriptor *descriptor = thread->acted_on;

	if (!tpl->condition_count)
		return -1;
	return ell_template_is_boundary(tpl, call->nr, call->argv,
					descriptor && descriptor->told ? descriptor->conditions :
					ell_template_conditions_for(tpl, NULL));
}

/* If the ring is full, the next event's mark still tells of the boundary. */
static inline void ell_push_boundary(struct ell_thread *thread, u64 mono)
{
	struct ell_entry *entry = ell_ring_reserve(&thread->ring, ELL_BOUNDARY_SIZE);

	WRITE_ONCE(thread->boundaries, thread->boundaries + 1);
	if (!entry)
		return;
	entry->flags = ELL_ENTRY_BOUNDARY;
	entry->event.seq = thread->count;
	entry->event.mono = mono;
	if (ell_ring_commit(&thread->ring, ELL_BOUNDARY_SIZE))
		ell_worker_wake();
}

static inline void ell_push_mark(struct ell_hooked *task, u64 seq)
{
	task->seq = seq;
	task->idle = 0;
	if (!task->boundary)
		return;
	task->flags |= ELL_FIRST;
	task->idle = min_t(u64, div_u64(task->mono - task->boundary, NSEC_PER_USEC), U32_MAX);
	task->boundary = 0;
}

static __always_inline void ell_push_fill(struct ell_event *event, const struct ell_hooked *task,
					  const struct ell_call *call)
{
	BUILD_BUG_ON(sizeof(struct sockaddr_storage) > ELL_MAX_ADDRESS);

	event->seq = task->seq;
	event->mono = task->mono;
	event->wall = task->wall;
	for (int i = ELL_A0; i <= ELL_A3; i++)
		event->value[i] = call->argv[i];
	event->value[ELL_EXIT] = call->result;
	event->nr = call->nr;
	event->idle = task->idle;
	event->flags = task->flags | (ell_is_error(call->result) ? ELL_FAILED : 0);
	event->key = 0;
	event->file = task->place;
	event->address_len = call->sockaddr_len;
	if (call->sockaddr_len)
		memcpy(event->address, call->sockaddr, call->sockaddr_len);
}

/* Number the event. Return its entry, with room for @extra bytes more, or NULL. */
static __always_inline struct ell_entry *ell_push_begin(struct ell_hooked *task,
							const struct ell_call *call, size_t extra)
{
	struct ell_thread *thread = task->thread;
	struct ell_entry *entry = ell_ring_reserve(&thread->ring,
						   ell_entry_size(call->sockaddr_len) + extra);

	ell_push_mark(task, ++thread->count);
	if (entry)
		ell_push_fill(&entry->event, task, call);
	return entry;
}

static __always_inline void ell_push_end(struct ell_hooked *task, struct ell_entry *entry, bool wake)
{
	struct ell_thread *thread = task->thread;

	if (entry)
		wake |= ell_ring_commit(&thread->ring, entry->size);
	/* Pairs with ell_thread_count(). */
	smp_store_release(&thread->issued, (unsigned long)task->seq);
	if (wake)
		ell_push_call_worker(thread);
}

static __always_inline bool ell_push_held(struct ell_hooked *task, const struct ell_call *call,
					  int key, bool opens)
{
	struct ell_entry *entry = ell_push_begin(task, call, 0);

	if (entry) {
		entry->event.key = key;
		entry->event.flags |= ELL_HELD;
		if (opens)
			entry->flags = ELL_ENTRY_OPEN;
	}
	ell_push_end(task, entry, false);
	return entry;
}

static __always_inline void ell_push_give_file(struct ell_hooked *task, const struct ell_call *call,
					       struct ell_descriptor *descriptor)
{
	if (descriptor && (descriptor->told || ell_push_file(task, call, descriptor)))
		task->place = ell_place(descriptor->number);
}

#endif
