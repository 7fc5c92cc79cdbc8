/* SPDX-License-Identifier: GPL-2.0 */
/* Counts each event that was refused against a name: its task's comm, executable and user. */
#ifndef ELLIPSIS_KMOD_LOSSES_H
#define ELLIPSIS_KMOD_LOSSES_H

#include "../core/abi.h"

/* From the hooks. It never sleeps. */
void ell_losses_count(void);
u64 ell_losses_total(void);

/* Ids run from 1 to ELL_MAX_LOSERS. Return false if that one is not in use. */
bool ell_losses_get(u32 id, struct ell_loser_status *loser);

/* Under ell_mutex: log what has been lost since the last time. */
void ell_losses_tell(void);

#endif
