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

struct ell_descriptor *ell_descriptor_change(struct ell_descriptor *descriptor, u32 number)
{
	struct file *file = fget_raw(number);
	const struct inode *inode;

	if (!file)
		return NULL;
	inode = file_inode(file);
	*descriptor = (struct ell_descriptor){
		.file = file,
		.operations = file->f_op,
		.inode = inode,
		.filesystem = inode->i_sb,
		.ino = inode->i_ino,
		.generation = inode->i_generation,
		.number = number,
		.pipe = inode->i_sb->s_magic == PIPEFS_MAGIC,
		.swapped = descriptor->file && descriptor->number == number,
	};
	fput(file);
	return descriptor;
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

static bool is_reachable(struct ell_descriptors *all, const struct path *path,
			 const struct path *root)
{
	const struct ell_reachable now = { path->mnt, path->mnt->mnt_root, root->dentry };

	/* The root's own mount can reach beyond it. */
	if (path->mnt == root->mnt)
		return now.top == root->dentry || is_subdir(path->dentry, root->dentry);
	for (int i = 0; i < ARRAY_SIZE(all->reachable); i++)
		if (!memcmp(&all->reachable[i], &now, sizeof(now)))
			return true;
	if (!path_is_under(path, root))
		return false;
	memmove(all->reachable + 1, all->reachable, sizeof(all->reachable) - sizeof(now));
	all->reachable[0] = now;
	return true;
}

static bool is_planted(const struct inode *inode, const char *name)
{
	if (str_has_prefix(name, "/sys/") || str_has_prefix(name, "/proc/"))
		return !is_kernels_own(inode->i_sb);
	return str_has_prefix(name, "/dev/") && (S_ISREG(inode->i_mode) || S_ISFIFO(inode->i_mode)) &&
	       !str_has_prefix(name, "/dev/shm/") && !str_has_prefix(name, "/dev/mqueue/");
}

/* Whether a mount, or a file planted where the kernel's own belong, may have given it this path. */
static bool is_out_of_place(struct ell_descriptors *all, const struct file *file, const char *name)
{
	/* Its pointers are only compared. */
	const struct path root = {
		.mnt = READ_ONCE(current->fs->root.mnt),
		.dentry = READ_ONCE(current->fs->root.dentry),
	};
	const struct vfsmount *mount = file->f_path.mnt;

	return is_planted(file_inode(file), name) ||
	       (mount != root.mnt && mount->mnt_root != mount->mnt_sb->s_root) ||
	       !is_reachable(all, &file->f_path, &root);
}

/* The name is built in all->named, which has room for three. */
static const char *name_of(struct ell_descriptors *all, const struct file *file)
{
	char *text = all->named.text;
	char *name = d_path(&file->f_path, text + ELL_PATH_SIZE, ELL_PATH_SIZE);
	const struct vfsmount *mount = file->f_path.mnt;
	const char *source;

	if (IS_ERR(name))
		return TOO_LONG;
	if (mount->mnt_sb->s_magic == SOCKFS_MAGIC)
		return socket_kind(file->private_data);
	if (*name != '/')
		return kind_in(name);
	if (!is_out_of_place(all, file, name))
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
	return jhash(facts, sizeof(facts), seed);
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
	same = ell_descriptor_has(descriptor, file);
	if (same) {
		ell_file_init(named, name_of(all, file));
		ell_file_identify(named, inode->i_sb->s_dev, inode->i_ino,
				  !strcmp(named->text, TOO_LONG) ? 0 :
				  instance_of(file, named->text[0] == '/'));
	}
	fput(file);
	return same;
}
