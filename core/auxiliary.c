// SPDX-License-Identifier: GPL-2.0

#include "auxiliary.h"

#define MINOR_BITS	20

_Static_assert(2 * ELL_MAX_NAMES + 512 < ELL_RECORD_SIZE, "a name must fit a record in hex");

void ell_auxiliary_mmap(struct ell_text *text, const struct ell_auxiliary *auxiliary)
{
	ell_text_format(text, "fd=%d flags=0x%x", auxiliary->mmap[0], (u32)auxiliary->mmap[1]);
}

void ell_auxiliary_pair(struct ell_text *text, const struct ell_auxiliary *auxiliary)
{
	ell_text_format(text, "fd0=%d fd1=%d", auxiliary->pair[0], auxiliary->pair[1]);
}

static void add_name(struct ell_text *text, const struct ell_auxiliary *auxiliary,
		     struct ell_name name)
{
	if (name.given)
		ell_text_untrusted_bytes(text, auxiliary->names + name.at, name.len);
	else
		ell_text_add(text, "(null)");
}

void ell_auxiliary_cwd(struct ell_text *text, const struct ell_auxiliary *auxiliary)
{
	ell_text_add(text, "cwd=");
	add_name(text, auxiliary, auxiliary->cwd);
}

void ell_auxiliary_device(struct ell_text *text, u32 device)
{
	u32 major = device >> MINOR_BITS, minor = device & ((1U << MINOR_BITS) - 1);

	ell_text_number(text, major < 16 ? "0" : "", major, 16);
	ell_text_number(text, minor < 16 ? ":0" : ":", minor, 16);
}

/* A file that has capabilities or a security label is never captured. */
void ell_auxiliary_path(struct ell_text *text, const struct ell_auxiliary *auxiliary, int item)
{
	static const char *const types[] = { "UNKNOWN", "NORMAL", "PARENT", "DELETE", "CREATE" };
	const struct ell_path *path = &auxiliary->path[item];

	ell_text_number(text, "item=", item, 10);
	ell_text_add(text, " name=");
	add_name(text, auxiliary, path->name);
	if (path->found) {
		ell_text_number(text, " inode=", path->inode, 10);
		ell_text_add(text, " dev=");
		ell_auxiliary_device(text, path->dev);
		ell_text_format(text, " mode=%#o ouid=%u ogid=%u rdev=", (u32)path->mode, path->uid,
				path->gid);
		ell_auxiliary_device(text, path->rdev);
	}
	ell_text_add(text, " nametype=");
	ell_text_add(text, types[path->type < ARRAY_SIZE(types) ? path->type : 0]);
	ell_text_add(text, " cap_fp=0 cap_fi=0 cap_fe=0 cap_fver=0 cap_frootid=0");
}
