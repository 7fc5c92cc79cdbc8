// SPDX-License-Identifier: GPL-2.0

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/kdev_t.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>

#include "../core/limits.h"
#include "container.h"

#define CGROUPS		"/sys/fs/cgroup"
/* For the longest that comes before a path: "/sys/dev/block/4095:1048575". */
#define DEVICE_SIZE	32

/* Under RCU, which keeps a dentry. */
static struct dentry *root_of(struct task_struct *task)
{
	struct dentry *root;

	task_lock(task);
	root = task->fs ? READ_ONCE(task->fs->root.dentry) : NULL;
	task_unlock(task);
	return root;
}

static bool name_by_cgroup(char *name)
{
#ifdef CONFIG_CGROUPS
	const int start = sizeof(CGROUPS) - 1;
	int len = cgroup_path(task_dfl_cgroup(current), name + start, ELL_PATH_SIZE - start);

	memcpy(name, CGROUPS, start);
	return len > 1 && len < ELL_PATH_SIZE - start;
#else
	return false;
#endif
}

static void name_by_root(char *name, struct dentry *root, bool with_device)
{
	const char *path = dentry_path_raw(root, name + DEVICE_SIZE, ELL_PATH_SIZE - DEVICE_SIZE);
	dev_t device = root->d_sb->s_dev;
	int len = 0;

	if (IS_ERR(path))
		path = "/(too long)";
	if (with_device)
		len = snprintf(name, DEVICE_SIZE, "/sys/dev/block/%u:%u", MAJOR(device), MINOR(device));
	if (!len || path[1])
		memmove(name + len, path, strlen(path) + 1);
}

void ell_container_name(char *name)
{
	bool privileged = current_user_ns() == &init_user_ns;
	struct dentry *root, *hosts;

	rcu_read_lock();
	root = READ_ONCE(current->fs->root.dentry);
	hosts = root_of(init_pid_ns.child_reaper);
	/* In a user namespace, anybody can make any directory the root. */
	if (!privileged) {
		if (!name_by_cgroup(name))
			strscpy(name, ELL_NO_CONTAINER, ELL_PATH_SIZE);
	} else if (root == hosts) {
		*name = '\0';
	} else if (hosts && root->d_sb == hosts->d_sb) {
		name_by_root(name, root, false);
	} else if (!name_by_cgroup(name)) {
		name_by_root(name, root, true);
	}
	rcu_read_unlock();
}
