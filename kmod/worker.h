/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_KMOD_WORKER_H
#define ELLIPSIS_KMOD_WORKER_H

#include <linux/types.h>

int ell_worker_start(void);
void ell_worker_stop(void);

/* Takes no sleeping lock, so the hooks may call it. */
void ell_worker_wake(void);

/*
 * These do the worker's job in the caller, under ell_mutex. Unless forced,
 * serving stops at a full backlog and returns false. The other two are forced,
 * and a flush also makes the log explain itself again.
 */
bool ell_worker_serve(bool force);
void ell_worker_write_held(void);
void ell_worker_flush(void);

#endif
