/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a template through one iteration. Timing is the reducer's affair. */
#ifndef ELLIPSIS_WALK_H
#define ELLIPSIS_WALK_H

#include "template.h"

struct ell_deviation {
	enum ell_reason reason;
	u16 step;	/* the one expected, or 0 */
	u8 field;	/* for an argument or a result */
	u64 seen;	/* the value, syscall number or microseconds */
};

struct ell_walk {
	const struct ell_template *tpl;
	u16 *counts;	/* occurrences of each step */
	u32 length;
	u32 owed;	/* steps that have occurred, but not often enough */
	u16 state;
};

int ell_walk_init(struct ell_walk *walk, const struct ell_template *tpl);
void ell_walk_destroy(struct ell_walk *walk);

void ell_walk_begin(struct ell_walk *walk);
struct ell_deviation ell_walk_event(struct ell_walk *walk,
				    const struct ell_event *event);
struct ell_deviation ell_walk_end(const struct ell_walk *walk);

#endif
