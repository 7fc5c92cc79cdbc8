// SPDX-License-Identifier: GPL-2.0

#include <linux/fs_struct.h>
#include <linux/jhash.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/random.h>
#include <net/sock.h>

#include "descriptors.h"

#define TOO_LONG	"/(too long)"

/* So that nobody can make a file with another's instance. */
static u32 seed __ro_after_init;

void __init ell_descriptors_init(void)
{
	seed = get_random_u32();
}

void ell_descriptor_change(struct ell_descriptor *descriptor, u32 number, const struct file *file,
			   const struct inode *inode)
{
	*descriptor = (struct ell_descriptor){
		.file = file,
		.operations = file->f_op,
		.filesystem = inode->i_sb,
		.inode = inode->i_ino,
		.generation = inode->i_generation,
		.number = number,
		.swapped = descriptor->file && descriptor->number == number,
	};
}

static const char *socket_kind(const struct socket *socket)
{
	switch (socket && socket->sk ? socket->sk->sk_family : AF_UNSPEC) {
	case AF_INET:
	case AF_INET6:
		if (socket->type == SOCK_STREAM)
			return "tcp";
		return socket->type == SOCK_DGRAM ? "udp" : "raw";
	case AF_UNIX:
		return "unix";
	case AF_NETLINK:
		return "netlink";
	case AF_PACKET:
		return "packet";
	case AF_CAN:
		return "can";
	default:
		return "other-socket";
	}
}

/* From such as "pipe:[7]", "anon_inode:[timerfd]" or "anon_inode:inotify". */
static const char *kind_in(char *text)
{
	text += str_has_prefix(text, "anon_inode:");
	text += *text == '[';
	text[strcspn(text, ":]")] = '\0';
	return text;
}

static bool is_kernels_own(const struct super_block *filesystem)
{
	switch (filesystem->s_magic) {
	case SYSFS_MAGIC:
	case PROC_SUPER_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
		return true;
	default:
		return false;
	}
}

/* Whether a mount, or a file planted where the kernel's own belong, may have given it this path. */
static bool is_out_of_place(const struct file *file, const char *name)
{
	const struct path root = {
		.mnt = READ_ONCE(current->fs->root.mnt),
		.dentry = READ_ONCE(current->fs->root.dentry),
	};
	const struct vfsmount *mount = file->f_path.mnt;

	if (str_has_prefix(name, "/sys/") || str_has_prefix(name, "/proc/")) {
		if (!is_kernels_own(mount->mnt_sb))
			return true;
	} else if (str_has_prefix(name, "/dev/") && S_ISREG(file_inode(file)->i_mode) &&
		   !str_has_prefix(name, "/dev/shm/") && !str_has_prefix(name, "/dev/mqueue/")) {
		return true;
	}
	if (mount == root.mnt && mount->mnt_root == root.dentry)
		return false;
	/* This only compares @root's pointers. */
	return !path_is_under(&file->f_path, &root) ||
	       (mount != root.mnt && mount->mnt_root != mount->mnt_sb->s_root);
}

/* @text has room for three names. */
static const char *name_of(const struct file *file, char *text)
{
	char *name = d_path(&file->f_path, text + ELL_PATH_SIZE, ELL_PATH_SIZE);
	const struct vfsmount *mount = file->f_path.mnt;
	const char *source;

	if (IS_ERR(name))
		return TOO_LONG;
	if (mount->mnt_sb->s_magic == SOCKFS_MAGIC)
		return socket_kind(file->private_data);
	if (*name != '/')
		return kind_in(name);
	if (!is_out_of_place(file, name))
		return name;
	source = dentry_path_raw(mount->mnt_root, text + 2 * ELL_PATH_SIZE, ELL_PATH_SIZE);
	if (IS_ERR(source) || snprintf(text, ELL_PATH_SIZE, "%s (%s:%s)", name,
				       mount->mnt_sb->s_type->name, source) >= ELL_PATH_SIZE)
		return TOO_LONG;
	return text;
}

/* Nobody can rename a file of the kernel's own, and a device is itself under any inode. */
static u32 instance_of(const struct file *file, bool has_path)
{
	const struct inode *inode = file_inode(file);
	const u64 facts[] = { inode->i_ino, inode->i_generation, inode->i_sb->s_dev,
			      has_path ? 0 : (unsigned long)file };

	if (is_kernels_own(inode->i_sb))
		return 0;
	if (S_ISCHR(inode->i_mode) || S_ISBLK(inode->i_mode))
		return jhash_2words(inode->i_rdev, inode->i_mode & S_IFMT, 0);
	return jhash2((const u32 *)facts, sizeof(facts) / sizeof(u32), seed);
}

bool ell_descriptor_name(struct ell_descriptors *all, const struct ell_descriptor *descriptor)
{
	struct file *file = fget_raw(descriptor->number);
	struct ell_file *named = &all->named;
	const struct inode *inode;
	bool same;

	if (!file)
		return false;
	inode = file_inode(file);
	same = ell_descriptor_has(descriptor, file, inode);
	if (same) {
		ell_file_init(named, name_of(file, named->text));
		ell_file_identify(named, inode->i_sb->s_dev, inode->i_ino,
				  instance_of(file, named->text[0] == '/'));
	}
	fput(file);
	return same;
}
