/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a run or a pack of version 2 names its events' files. It is frozen, as they are.
 *
 * A record numbers its own files from 1, and spells each out at its first use, as
 * a change from the one before. So it needs no other record.
 */
#ifndef ELLIPSIS_NAMING_H
#define ELLIPSIS_NAMING_H

#include "../files.h"
#include "odds.h"

#define ELL_NAMING_FILES	255
/* More bytes than the costliest file takes. */
#define ELL_NAMING_SLACK	1000

struct ell_naming {
	const struct ell_files *files;	/* when encoding */
	struct {
		u32 serial;
		u8 number;
	} told[ELL_MAX_FILES + 1];	/* by the thread's number for it */

	/* The rest is all zeros in a new record. */
	u32 count;
	u8 latest;			/* the previous event's, that had one */
	u8 next[ELL_NAMING_FILES + 1];	/* what has come after each */
	struct ell_odds none, again, follows, fresh, as_step, as_name, same[4], identified, opened;
	struct ell_odds near_step, strides;
	u64 stride;			/* between the latest two inodes */
	struct ell_lengths part[3], inode, other;
	struct ell_file spelled;	/* the latest that was spelled out */
	struct ell_file before;
};

void ell_naming_reset(struct ell_naming *naming);

/* When encoding: this record's number for the thread's @file, which is one too many if new. */
static __always_inline u32 ell_naming_number(const struct ell_naming *naming, u16 file)
{
	if (!file || naming->told[file].serial != naming->files->known[file]->serial)
		return file ? naming->count + 1 : 0;
	return naming->told[file].number;
}

/*
 * Return this record's number for the file, which is naming->spelled if the count has risen.
 * @pattern is the step's, or NULL. With @brief, a file that was not opened goes by name alone.
 */
u8 ell_pass_file(struct ell_coder *coder, struct ell_naming *naming, u16 file, const char *pattern,
		 bool brief);

#endif
