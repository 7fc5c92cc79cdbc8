/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a critical call wait until its intent, and all before it, is off the board. */
#ifndef ELLIPSIS_KMOD_BARRIER_H
#define ELLIPSIS_KMOD_BARRIER_H

#include "../core/abi.h"
#include "attach.h"

/* Written under ell_mutex. */
extern bool ell_barrier_enabled, ell_barrier_armed;

/* From the hooks, for a thread that has no template. Only the second sleeps. */
bool ell_barrier_stops(const struct ell_call *call);
void ell_barrier_wait(const struct ell_call *call);

/* Under ell_mutex. */
int ell_barrier_set(const void *data, size_t len);
int ell_barrier_set_timeout(u32 ms);
/* Return 1 if this has armed the barrier, 0 if not, or an error. */
int ell_barrier_acknowledge(u32 ticket);
void ell_barrier_report(struct ell_status *status);
/* Open the barrier if its sealer has died or fallen silent. Return whether it is armed. */
bool ell_barrier_check(void);
/* At unloading, when there is no waiter: each pins the module. */
void ell_barrier_stop(void);

#endif
