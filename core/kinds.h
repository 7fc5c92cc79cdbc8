/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts the kinds of one thread's events and deviations, so that the first of
 * each stay verbatim. It has a fixed size. A kind that is crowded out is new again.
 */
#ifndef ELLIPSIS_KINDS_H
#define ELLIPSIS_KINDS_H

#include "event.h"
#include "walk.h"

#define ELL_KIND_WAYS	4

struct ell_kinds {
	/* A hash, with a count in its low bits. The latest in each row comes first. */
	u64 seen[ELL_MAX_KINDS / ELL_KIND_WAYS][ELL_KIND_WAYS];
};

/* Each counts one more, and returns true if ELL_VERBATIM of its kind came before. */
bool ell_kinds_count_event(struct ell_kinds *kinds, u8 class, const struct ell_event *event,
			   const struct ell_files *files);
bool ell_kinds_count_deviation(struct ell_kinds *kinds, const struct ell_deviation *deviation);

#endif
