/* SPDX-License-Identifier: GPL-2.0 */
/* The sealed log's files: their names, how much they hold, and the removal of the oldest. */
#ifndef ELLIPSIS_SEAL_SEGMENTS_H
#define ELLIPSIS_SEAL_SEGMENTS_H

#include "state.h"

#define FIRST_SEGMENT	"segment-00000000.log"

struct path segment_path(u64 segment);
/* Both are 0 for one that is gone. */
u64 segment_size(u64 segment);
size_t segment_opening_length(u64 segment);

/* Count the sealed bytes afresh, from the oldest segment that has blocks up to @end. */
void segments_measure(struct position end);
void segments_grow(s64 bytes);
u64 segments_stored(void);
/* Empty the oldest of those before @segment, for as long as @keep bytes are left. */
void segments_remove_before(u64 segment, u64 keep);

#endif
