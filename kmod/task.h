/* SPDX-License-Identifier: GPL-2.0 */
/* What we ask about the current task. None of it sleeps. */
#ifndef ELLIPSIS_KMOD_TASK_H
#define ELLIPSIS_KMOD_TASK_H

#include <linux/fdtable.h>
#include <linux/nospec.h>

#include "compat.h"

/* If so it must never be made to wait, as it may hold a lock that a control loop needs. */
bool ell_task_in_real_time_process(void);

/* Put the path of its executable at the start of @path. Return false if it does not fit. */
bool ell_task_exe_path(char *path, size_t size);

/* Under RCU: a digest of the file behind a descriptor. Nobody can aim at it without @secret. */
static __always_inline u16 ell_task_target(unsigned int fd, unsigned long secret)
{
	struct fdtable *table;
	struct file *file = NULL;
	unsigned long inode;

	table = rcu_dereference(current->files->fdt);
	if (fd < table->max_fds)
		file = rcu_dereference(table->fd[array_index_nospec(fd, table->max_fds)]);
	inode = file ? (unsigned long)READ_ONCE(file->f_inode) : 0;
	return inode * secret >> (BITS_PER_LONG - 16);
}

#endif
