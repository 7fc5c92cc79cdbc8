/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task is in a container if its root directory or its user namespace is not init's.
 * The container's name is the first of these that it has:
 *
 *   its root's path on init's filesystem          a chroot, as the host sees it
 *   its cgroup, under /sys/fs/cgroup              Docker's, Podman's or systemd's
 *   its root's device, under /sys/dev/block, and the path on that
 *
 * In a user namespace it is always the cgroup, after /userns.
 */
#ifndef ELLIPSIS_KMOD_CONTAINER_H
#define ELLIPSIS_KMOD_CONTAINER_H

#include <linux/types.h>

/* For one in a user namespace that has no cgroup. No pattern matches it. */
#define ELL_NO_CONTAINER	"unknown"

/* At loading, and then now and again: init's root changes as a boot goes on. */
void ell_container_find_host(void);
/* Of the current task, in ELL_PATH_SIZE bytes; empty on the host. It never sleeps. */
void ell_container_name(char *name);

#endif
