/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gathers one thread's unexpected events into packs, and writes them out.
 * Its reducer decides which events those are.
 */
#ifndef ELLIPSIS_PACKER_H
#define ELLIPSIS_PACKER_H

#include "kinds.h"
#include "record.h"

struct ell_packer {
	struct ell_log *log;
	const struct ell_subject *who;	/* its identity changes only after a flush */
	u64 *packed, *lost;		/* its reducer's counts of events */
	struct ell_kinds kinds;

	bool open;
	u64 since;			/* when its first event can have been held */
	u64 mono, wall;			/* of its latest */
	struct ell_pack pack;
	struct ell_pack_deviation deviation;
};

struct ell_packer *ell_packer_create(const struct ell_subject *who, struct ell_log *log,
				     u64 *packed, u64 *lost);
void ell_packer_destroy(struct ell_packer *packer);

/* The next event begins this deviation. Return false if it needs a record of its own. */
bool ell_packer_deviate(struct ell_packer *packer, u64 wall, u64 at, const char *reason);
void ell_packer_add(struct ell_packer *packer, const struct ell_event *event, u64 since);

/* Write out what has been held since @mono or earlier. */
void ell_packer_expire(struct ell_packer *packer, u64 mono);
void ell_packer_flush(struct ell_packer *packer);

#endif
