/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Feeds one thread's ring to its reducer, as fast as the backlog admits its records.
 *
 * While it is refused, its events wait in the ring. The thread is overloaded
 * once that is half full, or once the worker is losing a race against it. Then
 * all that can be is packed, for a second and until the backlog is calm.
 */
#ifndef ELLIPSIS_KMOD_FEED_H
#define ELLIPSIS_KMOD_FEED_H

#include "thread.h"

/* The later, the worse. */
enum ell_progress {
	ELL_DONE,
	ELL_BLOCKED,	/* by the backlog, or for want of memory */
	ELL_UNFINISHED,	/* it is the other threads' turn */
};

/* Under ell_mutex. If forced, it always gets done. */
enum ell_progress ell_feed(struct ell_thread *thread, bool force);
/* Put the records that have been written since the last call on the thread's account. */
void ell_feed_charge(struct ell_thread *thread);

#endif
