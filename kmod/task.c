// SPDX-License-Identifier: GPL-2.0

#include <linux/dcache.h>
#include <linux/sched/signal.h>

#include "task.h"

static bool is_real_time(struct task_struct *process)
{
	struct task_struct *thread;

	for_each_thread(process, thread)
		if (rt_or_dl_task_policy(thread))
			return true;
	return false;
}

bool ell_task_in_real_time_process(void)
{
	bool found;

	rcu_read_lock();
	/* The parent of a vfork waits for its child's exec. */
	found = rt_or_dl_task_policy(current) || is_real_time(current) ||
		(current->vfork_done && is_real_time(rcu_dereference(current->real_parent)));
	rcu_read_unlock();
	return found;
}

bool ell_task_exe_path(char *path, size_t size)
{
	struct file *exe = current->mm ? ell_current_exe() : NULL;
	const char *found;

	if (!exe)
		return false;
	found = d_path(&exe->f_path, path, size);
	fput(exe);
	if (IS_ERR(found))
		return false;
	memmove(path, found, strlen(found) + 1);
	return true;
}
