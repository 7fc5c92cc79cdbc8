/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bound thread. The task takes it from the pool and fills its ring; the worker
 * adopts it, empties the ring, and frees it once the task has let go.
 *
 * One with no template is retired when it falls idle. Its task may sleep for
 * hours before it lets go, so the worker frees the ring at once, and keeps the
 * rest as dormant. That is safe because a task claims each number before it
 * looks whether it is retired, and touches the ring only until it issues that.
 */
#ifndef ELLIPSIS_KMOD_THREAD_H
#define ELLIPSIS_KMOD_THREAD_H

#include <linux/llist.h>

#include "../core/reducer.h"
#include "backlog.h"
#include "descriptors.h"
#include "registry.h"
#include "ring.h"

struct ell_thread {
	/* Constant */
	struct ell_loaded *loaded;	/* or NULL */
	const struct ell_classes *classes;
	enum ell_abi abi;
	bool checks_files;		/* its template is of version 2 */
	u32 id, pid, tid;
	u64 exec_id;
	char comm[ELL_COMM_SIZE];

	/* Written by the task */
	u64 count;		/* numbers issued; the task's alone */
	unsigned long claimed;	/* what fits a word of that, stored before their entries */
	unsigned long issued;	/* and after them */
	unsigned long stock_lost; /* events lost on the stock path */
	u32 boundaries;
	struct ell_payer payer;	/* only its standing changes */
	bool released;		/* its last write of all */

	/* Written under ell_mutex */
	bool retired;		/* asks the task to let go */

	struct ell_ring ring;

	/* The task's alone */
	struct ell_identity_cache identity;
	struct ell_captured_identity renewed;
	struct ell_auxiliary auxiliary;
	struct ell_descriptor *acted_on;	/* by the call in progress, as that began; or NULL */
	struct ell_descriptors descriptors;

	/* Under ell_mutex */
	struct ell_reducer *reducer;
	u32 registry_version;	/* in which it was last seen to have no template */
	u64 drained_at;		/* what is in the ring came after this */
	u64 active_at;		/* when its count was last seen to rise */
	u64 count_seen;
	unsigned long stock_lost_seen;
	u64 unbound_at;		/* reducer->next when it was last unbound */
	u64 overloaded_at;	/* since when all that can be is packed; or 0 */
	struct ell_account accounts[2];	/* the second is for an overload; the task reads them */
	struct {
		u64 count, fed;
		u32 boundaries;
		bool on;
	} race;			/* how things stood when the worker began to catch up */
	struct list_head link;
	struct llist_node newcomer;
};

/* In order of id. Each has a reducer and a ring. Under ell_mutex. */
extern struct list_head ell_threads;
/* Events whose thread had a template, but could not be bound. */
extern atomic64_t ell_unbound_events;
extern u64 ell_departed_lost;
/* Of a thread that has no template. */
extern struct ell_classes ell_usual_classes[ELL_ABIS];

void ell_thread_init(void);
/* Ids count on from here, so that no two of one boot are alike. */
void ell_thread_seed(u32 serial);

/*
 * From the hooks. Neither sleeps. On success the thread takes over the reference
 * to @loaded, which may be NULL, and its first event must carry thread->renewed.
 * It owes what its task does, in @account.
 * It fails with -ENOSPC if the pool has no ring for it, or with -EAGAIN.
 */
struct ell_thread *ell_thread_bind(struct ell_loaded *loaded, u32 registry_version,
				   const struct ell_account *account, const struct ell_call *call);
void ell_thread_release(struct ell_thread *thread);

/* The rest run under ell_mutex. */

/* Return false if one has to wait for memory. */
bool ell_thread_adopt_all(void);
/* Each number up to this is in the ring or has been, or never will be. */
u64 ell_thread_count(struct ell_thread *thread);
/* Of a retired thread with no template: whether its task will ever touch the ring again. */
bool ell_thread_may_push(struct ell_thread *thread);
void ell_thread_unbind(struct ell_thread *thread);
/* Free its ring and its reducer. The rest goes once its task has let go. */
void ell_thread_end(struct ell_thread *thread);
void ell_thread_reap(void);
/* At unloading: let go on every task's behalf, and after a last drain, free what is left. */
void ell_thread_release_all(void);
void ell_thread_exit(void);
size_t ell_thread_bytes(const struct ell_thread *thread);

#endif
