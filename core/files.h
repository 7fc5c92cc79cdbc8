/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that one thread has used lately, each with a number for its events.
 *
 * Whoever feeds the reducer names a descriptor's file when it changes, by its
 * place: the descriptor's number, modulo ELL_PLACES. A file's number stands
 * while it has a place, and until the iteration that last used it is over.
 *
 * The first file to have a name keeps it. Any other that comes under that name,
 * by a rename, a mount or a swap of two sockets, is a replacement.
 */
#ifndef ELLIPSIS_FILES_H
#define ELLIPSIS_FILES_H

#include "file.h"
#include "template.h"

struct ell_known_file {
	const struct ell_file *file;	/* as the log names it */
	const struct ell_file *given;
	u64 left_at;			/* the number of the first event after its last place */
	u32 serial;			/* no other of this thread has it */
	u32 hash, name_hash;
	u16 places;
	bool replacement;
	u8 steps[ELL_MAX_STEPS / 8 + 1];	/* a bit for each step that names it */
};

struct ell_files {
	const struct ell_template *tpl;	/* or NULL */
	u32 count, serials;
	u16 at[ELL_PLACES + 1];				/* the first is no place */
	struct ell_known_file *known[ELL_MAX_FILES + 1];	/* and no file */
};

/* Counts from 1. */
static inline u16 ell_place(u32 descriptor)
{
	return descriptor % ELL_PLACES + 1;
}

/*
 * @next is the thread's next number, and those from @waiting on may yet be written.
 * @swapped says that the thread did not close the file that had this place.
 * Return 0, -EBUSY if every number stands, or -ENOMEM. After an error the place is empty.
 */
int ell_files_place(struct ell_files *files, u16 place, const struct ell_file *file, bool swapped,
		    u64 waiting, u64 next);
void ell_files_destroy(struct ell_files *files);

static inline bool ell_files_fit(const struct ell_files *files, u16 file, u16 step)
{
	return file && files->known[file]->steps[step / 8] & BIT(step % 8);
}

#endif
