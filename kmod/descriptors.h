/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a bound thread's descriptors refer to. Only its own task touches this.
 *
 * A file is named once, and each call then checks that its descriptor still has
 * that file. We hold no reference, or a close would not close. So the check is of
 * the file's address and of all that tells one inode from another, since an
 * address can be used again.
 */
#ifndef ELLIPSIS_KMOD_DESCRIPTORS_H
#define ELLIPSIS_KMOD_DESCRIPTORS_H

#include <linux/fdtable.h>
#include <linux/nospec.h>

#include "../core/files.h"
#include "compat.h"

struct ell_descriptor {
	/* Only ever compared */
	const struct file *file;
	const struct file_operations *operations;
	const struct super_block *filesystem;
	unsigned long inode;
	u32 generation;

	u32 number;
	u8 conditions;		/* of the template's, that a call on it can meet */
	bool told;		/* the worker has its name */
	bool opened;		/* by an open that was held */
	bool swapped;		/* it took the place of another, and no event has said so yet */
};

struct ell_descriptors {
	struct ell_descriptor at[ELL_PLACES + 1];
	struct ell_file named;	/* by the latest ell_descriptor_name() */
};

void ell_descriptors_init(void);

/* Under RCU. */
static __always_inline struct file *ell_file_behind(u32 number)
{
	struct fdtable *table = rcu_dereference(current->files->fdt);

	if (number >= table->max_fds)
		return NULL;
	return rcu_dereference(table->fd[array_index_nospec(number, table->max_fds)]);
}

static __always_inline bool ell_descriptor_has(const struct ell_descriptor *descriptor,
					       const struct file *file, const struct inode *inode)
{
	return descriptor->file == file && descriptor->inode == inode->i_ino &&
	       descriptor->generation == inode->i_generation &&
	       descriptor->filesystem == inode->i_sb && descriptor->operations == file->f_op;
}

void ell_descriptor_change(struct ell_descriptor *descriptor, u32 number, const struct file *file,
			   const struct inode *inode);

/* Under RCU, and it never sleeps. Return NULL if nothing is open under @number. */
static __always_inline struct ell_descriptor *ell_descriptor_check(struct ell_descriptors *all,
								   u32 number)
{
	struct ell_descriptor *descriptor = &all->at[ell_place(number)];
	const struct file *file = ell_file_behind(number);
	const struct inode *inode = file ? READ_ONCE(file->f_inode) : NULL;

	if (!inode)
		return NULL;
	if (unlikely(!ell_descriptor_has(descriptor, file, inode) || descriptor->number != number))
		ell_descriptor_change(descriptor, number, file, inode);
	return descriptor;
}

/* The thread itself has closed it, or opened another, so what comes next is no swap. */
static inline void ell_descriptor_forget(struct ell_descriptor *descriptor)
{
	descriptor->file = NULL;
}

/* For ell_hook_exit(). Fill in all->named, or return false if the descriptor has changed again. */
bool ell_descriptor_name(struct ell_descriptors *all, const struct ell_descriptor *descriptor);

#endif
