/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_KMOD_WORKER_H
#define ELLIPSIS_KMOD_WORKER_H

#include <linux/types.h>

int ell_worker_start(void);
void ell_worker_stop(void);

/* Its caller has done as much as so many entries take. In the worker, it may sleep briefly. */
void ell_worker_give_way(u32 entries);

/* Takes no sleeping lock, so the hooks may call it. */
void ell_worker_wake(void);

#endif
