/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the kernel which of its barrier's tickets a vault has. Any thread may call these. */
#ifndef ELLIPSIS_SEAL_BARRIER_H
#define ELLIPSIS_SEAL_BARRIER_H

#include "state.h"

/* The ticket's intent is in the open block. */
void barrier_expect(u32 ticket);
/* That block now ends at @end. */
void barrier_sealed(struct position end);
/* A vault has all up to @end. If that is all that there was, the barrier may be armed. */
void barrier_delivered(struct position end, bool caught_up);
bool barrier_is_armed(void);

#endif
