/* SPDX-License-Identifier: GPL-2.0 */
/* What a descriptor refers to, and the records of the open that gave it, if that was held. */
#ifndef ELLIPSIS_FILE_H
#define ELLIPSIS_FILE_H

#include "auxiliary.h"

#define ELL_FILE_IDENTIFIED	BIT(0)	/* it has an inode and a device */
#define ELL_FILE_OPENED		BIT(1)	/* and all else that its open's PATH record says */
#define ELL_FILE_CWD		BIT(2)	/* and that open has a CWD record */
#define ELL_FILE_GUESSED	BIT(3)	/* from a log with holes, and so it is logged as "?" */

enum ell_file_text { ELL_FILE_NAME, ELL_FILE_GIVEN, ELL_FILE_DIRECTORY, ELL_FILE_TEXTS };

/* Only the first ell_file_size() bytes of one need exist. What it lacks is zeros. */
struct ell_file {
	u64 inode;
	u32 dev;
	u32 instance;	/* tells apart the files that have had its name; 0 if none other can */
	u32 rdev, uid, gid;
	u16 mode;
	u8 flags;
	u8 len[ELL_FILE_TEXTS];
	char text[ELL_FILE_TEXTS * ELL_PATH_SIZE];	/* each with its NUL */
};

static inline size_t ell_file_size(const struct ell_file *file)
{
	return offsetof(struct ell_file, text) + ELL_FILE_TEXTS + file->len[ELL_FILE_NAME] +
	       file->len[ELL_FILE_GIVEN] + file->len[ELL_FILE_DIRECTORY];
}

static inline const char *ell_file_text(const struct ell_file *file, enum ell_file_text which)
{
	const char *text = file->text;

	for (unsigned int i = 0; i < which; i++)
		text += file->len[i] + 1;
	return text;
}

/* Start afresh. @name may lie within @file, and is cut at ELL_PATH_SIZE. */
void ell_file_init(struct ell_file *file, const char *name);
void ell_file_identify(struct ell_file *file, u32 dev, u64 inode, u32 instance);
/* Change its name alone, to @start and then @rest. Together they are no longer. */
void ell_file_rename(struct ell_file *file, const char *start, const char *rest);

/* Return false unless @records are of an open of just this file, and can all be kept. */
bool ell_file_keep_open(struct ell_file *file, const struct ell_auxiliary *records);
void ell_file_give_open(const struct ell_file *file, struct ell_auxiliary *records);

/* The fields that name it in a SYSCALL record. */
void ell_file_marks(struct ell_text *text, const struct ell_file *file);

#endif
