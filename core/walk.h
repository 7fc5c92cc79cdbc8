/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a template through one iteration. Timing is the reducer's affair. */
#ifndef ELLIPSIS_WALK_H
#define ELLIPSIS_WALK_H

#include "files.h"

/* What is wrong with a file. */
enum ell_file_fault { ELL_OTHER_NAME, ELL_OTHER_INSTANCE, ELL_OTHER_DESCRIPTOR };

struct ell_deviation {
	enum ell_reason reason;
	u16 step;	/* the one expected, or 0 */
	u8 field;	/* for an argument or a result, or an enum ell_file_fault */
	u64 seen;	/* the value, syscall number or microseconds */
};

/* The descriptors that a step holds on to, the latest first. Each is one more than its number. */
struct ell_grip {
	u32 held[ELL_MAX_DESCRIPTORS];
	u32 stranger;	/* the latest other. If it comes again, it takes the oldest's place. */
};

struct ell_walk {
	const struct ell_template *tpl;
	const struct ell_files *files;
	struct ell_grip *grips;	/* of each step, if any holds descriptors */
	u16 *counts;	/* occurrences of each step */
	u32 length;
	u32 owed;	/* steps that have occurred, but not often enough */
	u16 state;
};

int ell_walk_init(struct ell_walk *walk, const struct ell_template *tpl,
		  const struct ell_files *files);
size_t ell_walk_bytes(const struct ell_template *tpl);
void ell_walk_destroy(struct ell_walk *walk);

void ell_walk_begin(struct ell_walk *walk);
struct ell_deviation ell_walk_event(struct ell_walk *walk,
				    const struct ell_event *event);
struct ell_deviation ell_walk_end(const struct ell_walk *walk);

#endif
