/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads with empty rings, which the worker allocates so that no task has to.
 *
 * - One waits for each template that has no thread, and is for that alone.
 * - A few more wait for real-time threads, and a few for anybody.
 * - ELL_MAX_THREADS may be bound with a template, and ELL_MAX_BUSY without.
 *   Real-time threads have ELL_RT_THREADS more of each, and a template's first
 *   thread has no limit.
 */
#ifndef ELLIPSIS_KMOD_POOL_H
#define ELLIPSIS_KMOD_POOL_H

#include "thread.h"

/* From the hooks, and neither sleeps. @loaded is NULL for none. Return NULL if it is not due one. */
struct ell_thread *ell_pool_take(struct ell_loaded *loaded);
/* It was never used. */
void ell_pool_put_back(struct ell_thread *thread);

/* Under ell_mutex. */
void ell_pool_refill(void);
/* Free the ring of one that was bound, and let another bind. */
void ell_pool_end_ring(struct ell_thread *thread);
void ell_pool_exit(void);

#endif
