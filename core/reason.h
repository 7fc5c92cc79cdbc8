/* SPDX-License-Identifier: GPL-2.0 */
/* The fields that say why an iteration deviated, and which kind of deviation has cost the most. */
#ifndef ELLIPSIS_REASON_H
#define ELLIPSIS_REASON_H

#include "walk.h"

#define ELL_COSTS	8

/* Kinds of deviation are counted in a fixed space: a new one takes the cheapest's place. */
struct ell_cost {
	u32 kind;
	u64 events;
	char reason[ELL_REASON_SIZE];	/* of the first */
};

/* @event is the one that deviated, and @file what it acted on. Either may be NULL. */
void ell_reason_fields(struct ell_text *text, const struct ell_template *tpl,
		       const struct ell_deviation *deviation, const struct ell_event *event,
		       const struct ell_file *file);
/* Copy as many whole fields as fit in ELL_REASON_SIZE. */
void ell_reason_copy(char *to, const char *reason);

struct ell_cost *ell_cost_of(struct ell_cost *costs, const struct ell_deviation *deviation,
			     const char *reason);
const struct ell_cost *ell_costliest(const struct ell_cost *costs);

#endif
