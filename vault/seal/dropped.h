/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many records were dropped that no seal has counted yet. A full disk has no
 * room for that seal either, so the count waits in a file that never grows.
 */
#ifndef ELLIPSIS_SEAL_DROPPED_H
#define ELLIPSIS_SEAL_DROPPED_H

#include "util.h"

/* Return what the last run left, and make the file while there is room. */
u64 dropped_load(void);
void dropped_save(u64 count);

#endif
