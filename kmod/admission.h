/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides the fate of an event that is about to take the stock path. If the
 * backlog refuses it, its own task pays, at the end of the call, where it holds
 * no lock of the kernel's.
 *
 * - An ordinary task waits until it is admitted.
 * - It stops waiting when a real-time thread lends it a priority, or it is killed.
 * - Nobody waits for a backlog that has not moved for ELL_PATIENCE_S.
 * - A thread of a real-time process never waits. It loses the event.
 */
#ifndef ELLIPSIS_KMOD_ADMISSION_H
#define ELLIPSIS_KMOD_ADMISSION_H

#include "thread.h"

enum ell_fate {
	ELL_ADMITTED,
	ELL_LEFT_TO_AUDIT,	/* which applies its own limit */
	ELL_REFUSED,
};

extern atomic64_t ell_waited_events;

/* @thread may be NULL. A task that is @bound, or should be, is never left to audit. */
enum ell_fate ell_admission_ask(struct ell_account *account, const struct ell_thread *thread,
				const struct ell_call *call, bool bound);
bool ell_admission_has_waiters(void);

/* Whether stock audit would drop the next event of a task that has no ring, and it is to blame. */
bool ell_admission_is_overloaded(const struct ell_account *account);

#endif
