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

/* Init's. They are only compared. */
static const struct dentry *hosts_root;
static const struct super_block *hosts_filesystem;

void ell_container_find_host(void)
{
	struct task_struct *init;

	rcu_read_lock();
	init = init_pid_ns.child_reaper;
	task_lock(init);
	if (init->fs) {
		const struct dentry *root = READ_ONCE(init->fs->root.dentry);

		WRITE_ONCE(hosts_root, root);
		WRITE_ONCE(hosts_filesystem, root->d_sb);
	}
	task_unlock(init);
	rcu_read_unlock();
}

static bool name_by_cgroup(char *name, const char *start)
{
#ifdef CONFIG_CGROUPS
	int at = strlen(start);
	int len = cgroup_path(task_dfl_cgroup(current), name + at, ELL_PATH_SIZE - at);

	memcpy(name, start, at);
	return len > 1 && len < ELL_PATH_SIZE - at;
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
	struct dentry *root;

	rcu_read_lock();
	root = READ_ONCE(current->fs->root.dentry);
	/* In a user namespace, anybody can make any directory the root. */
	if (!privileged) {
		if (!name_by_cgroup(name, "/userns" CGROUPS))
			strscpy(name, ELL_NO_CONTAINER, ELL_PATH_SIZE);
	} else if (root == READ_ONCE(hosts_root)) {
		*name = '\0';
	} else if (root->d_sb == READ_ONCE(hosts_filesystem)) {
		name_by_root(name, root, false);
	} else if (!name_by_cgroup(name, CGROUPS)) {
		name_by_root(name, root, true);
	}
	rcu_read_unlock();
}
