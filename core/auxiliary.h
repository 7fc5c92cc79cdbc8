/* SPDX-License-Identifier: GPL-2.0 */
/* An event's CWD, PATH, MMAP and FD_PAIR records in binary, and their text as audit spells it. */
#ifndef ELLIPSIS_AUXILIARY_H
#define ELLIPSIS_AUXILIARY_H

#include "limits.h"
#include "text.h"

/* Some of an event's names. */
struct ell_name {
	u16 at, len;
	bool given;
};

#define ELL_PATH_NORMAL	1

struct ell_path {
	u64 inode;
	u32 dev, rdev;		/* the minor number is the low 20 bits */
	u32 uid, gid;
	u16 mode;
	u8 type;		/* audit's number for its nametype */
	bool found;		/* false if only the name and type are known */
	struct ell_name name;
};

/* Only the first ell_auxiliary_size() bytes of one need exist. */
struct ell_auxiliary {
	int mmap[2];		/* descriptor and flags */
	int pair[2];
	bool has_mmap, has_pair;
	u8 items;		/* audit's count, which includes paths that it does not log */
	u8 paths;
	u16 names_len;
	struct ell_name cwd;
	struct ell_path path[ELL_MAX_PATHS];
	char names[ELL_MAX_NAMES];
};

static inline size_t ell_auxiliary_size(const struct ell_auxiliary *auxiliary)
{
	return offsetof(struct ell_auxiliary, names) + ((auxiliary->names_len + 7) & ~7UL);
}

void ell_auxiliary_device(struct ell_text *text, u32 device);
void ell_auxiliary_mmap(struct ell_text *text, const struct ell_auxiliary *auxiliary);
void ell_auxiliary_pair(struct ell_text *text, const struct ell_auxiliary *auxiliary);
void ell_auxiliary_cwd(struct ell_text *text, const struct ell_auxiliary *auxiliary);
void ell_auxiliary_path(struct ell_text *text, const struct ell_auxiliary *auxiliary, int item);

#endif
