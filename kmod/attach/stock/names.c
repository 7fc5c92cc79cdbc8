// SPDX-License-Identifier: GPL-2.0

#include <linux/capability.h>

#include "../../compat.h"
#include "fault.h"
#include "names.h"
#include "symbols.h"

/*
 * struct audit_names, which is private. Stable kernels have widened the inode's
 * number at different times, so no version tells which of the two this one has.
 */
#define NAMES_OF(ino_type)					\
	struct list_head list;					\
	struct filename *name;					\
	int name_len;						\
	bool hidden;						\
	ino_type ino;						\
	dev_t dev;						\
	umode_t mode;						\
	kuid_t uid;						\
	kgid_t gid;						\
	dev_t rdev;						\
	struct ell_subject_id label;				\
	struct {						\
		kernel_cap_t permitted, inheritable, effective, ambient; \
		kuid_t rootid;					\
	} fcap;							\
	unsigned int fcap_ver;					\
	unsigned char type

struct narrow_names {
	NAMES_OF(u32);
};

struct wide_names {
	NAMES_OF(u64);
};

static bool wide __read_mostly;

#define FIELD(names, field) \
	(*(wide ? &((struct wide_names *)(names))->field : &((struct narrow_names *)(names))->field))

static u64 ino_of(const struct list_head *names)
{
	return wide ? ((struct wide_names *)names)->ino : ((struct narrow_names *)names)->ino;
}

static bool read_name(struct ell_collected_name *to, const struct list_head *names)
{
	*to = (struct ell_collected_name){
		.name = FIELD(names, name) ? FIELD(names, name)->name : NULL,
		.name_len = FIELD(names, name_len),
		.found = ino_of(names) != (wide ? U64_MAX : U32_MAX),
		.type = FIELD(names, type),
		.mode = FIELD(names, mode),
		.ino = ino_of(names),
		.dev = FIELD(names, dev),
		.rdev = FIELD(names, rdev),
		.uid = FIELD(names, uid),
		.gid = FIELD(names, gid),
	};
	return !FIELD(names, fcap_ver) &&
	       !memchr_inv(&FIELD(names, label), 0, sizeof(struct ell_subject_id));
}

bool ell_names_collect(const struct audit_context *context, struct ell_collected *to)
{
	const int *fds = ell_context_at(context, int, ELL_FDS);
	const struct path *pwd = ell_context_pwd(context);
	int type = *ell_context_at(context, int, ELL_TYPE);
	const struct list_head *names;
	bool logs_paths = ell_is_wanted(AUDIT_PATH);

	if (!ell_context_is_ordinary(context) || (type && type != AUDIT_MMAP))
		return false;
	to->mmap = type && ell_is_wanted(AUDIT_MMAP) ? ell_context_at(context, int, ELL_MMAP_FD) : NULL;
	to->fds = *fds >= 0 && ell_is_wanted(AUDIT_FD_PAIR) ? fds : NULL;
	to->pwd = pwd->dentry && pwd->mnt ? pwd : NULL;
	to->logs_cwd = to->pwd && ell_is_wanted(AUDIT_CWD);
	to->items = 0;
	to->names = 0;
	list_for_each(names, ell_context_at(context, struct list_head, ELL_NAMES_LIST)) {
		if (to->items++ == ELL_MAX_PATHS)
			return false;
		if (logs_paths && !FIELD(names, hidden) && !read_name(&to->name[to->names++], names))
			return false;
	}
	return true;
}

static bool is_of(const struct list_head *names, const struct inode *inode)
{
	return ino_of(names) == inode->i_ino && FIELD(names, dev) == inode->i_sb->s_dev &&
	       FIELD(names, mode) == inode->i_mode && FIELD(names, type) == AUDIT_TYPE_NORMAL;
}

bool ell_names_learn(struct audit_context *context, const struct inode *inode)
{
	struct list_head *list = ell_context_at(context, struct list_head, ELL_NAMES_LIST);
	struct list_head *names = list->next;

	if (list_empty(list) || ell_fault_is_staged("audit_names"))
		return false;
	wide = true;
	if (!is_of(names, inode))
		wide = false;
	if (!is_of(names, inode))
		return false;

	FIELD(names, name_len) = 0;
	FIELD(names, type) = AUDIT_TYPE_PARENT;
	FIELD(names, uid) = KUIDT_INIT(1001);
	FIELD(names, gid) = KGIDT_INIT(1002);
	FIELD(names, rdev) = MKDEV(259, 3);
	memset(&FIELD(names, label), 0, sizeof(struct ell_subject_id));
	return true;
}
