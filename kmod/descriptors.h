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
	/* None of these need exist any more. */
	const struct file *file;
	const struct file_operations *operations;
	const struct inode *inode;
	const struct super_block *filesystem;
	unsigned long ino;
	u32 generation;

	u32 number;
	u8 conditions;		/* of the template's, that a call on it can meet */
	bool pipe;
	bool told;		/* the worker has its name */
	bool opened;		/* by an open that was held */
	bool swapped;		/* it took the place of another, and no event has said so yet */
};

/* A mount that was found to lie under the thread's root. To ask again would take a global lock. */
struct ell_reachable {
	const struct vfsmount *mount;
	const struct dentry *top, *root;
};

struct ell_descriptors {
	struct ell_reachable reachable[4];	/* the latest first */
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

/* Another thread may be closing @file. RCU keeps it, and its inode unless that is a pipe's. */
static __always_inline bool ell_descriptor_has(const struct ell_descriptor *descriptor,
					       const struct file *file)
{
	const struct inode *inode = descriptor->inode;

	if (descriptor->file != file || descriptor->operations != READ_ONCE(file->f_op) ||
	    inode != READ_ONCE(file->f_inode))
		return false;
	return descriptor->pipe ||
	       (descriptor->ino == inode->i_ino && descriptor->generation == inode->i_generation &&
		descriptor->filesystem == inode->i_sb);
}

/* Return NULL if it has just been closed. */
struct ell_descriptor *ell_descriptor_change(struct ell_descriptor *descriptor, u32 number);

/* Under RCU, and it never sleeps. Return NULL if nothing is open under @number. */
static __always_inline struct ell_descriptor *ell_descriptor_check(struct ell_descriptors *all,
								   u32 number)
{
	struct ell_descriptor *descriptor = &all->at[ell_place(number)];
	const struct file *file = ell_file_behind(number);

	if (!file)
		return NULL;
	if (likely(descriptor->number == number && ell_descriptor_has(descriptor, file)))
		return descriptor;
	return ell_descriptor_change(descriptor, number);
}

/* The thread itself has closed it, or opened another, so what comes next is no swap. */
static inline void ell_descriptor_forget(struct ell_descriptor *descriptor)
{
	descriptor->file = NULL;
}

/* For ell_hook_exit(). Fill in all->named, or return false if the descriptor has changed again. */
bool ell_descriptor_name(struct ell_descriptors *all, const struct ell_descriptor *descriptor);

#endif
