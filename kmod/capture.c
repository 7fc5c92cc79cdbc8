// SPDX-License-Identifier: GPL-2.0

#include <linux/dcache.h>
#include <linux/err.h>
#include <linux/kdev_t.h>

#include "capture.h"

static_assert(MINORBITS == 20);

static bool add_name(struct ell_auxiliary *auxiliary, struct ell_name *name, const char *text,
		     size_t len)
{
	if (len > ELL_MAX_NAMES - auxiliary->names_len)
		return false;
	*name = (struct ell_name){ auxiliary->names_len, len, true };
	memmove(auxiliary->names + name->at, text, len);
	auxiliary->names_len += len;
	return true;
}

static bool add_path(struct ell_auxiliary *auxiliary, struct ell_path *path,
		     const struct ell_collected_name *from, struct ell_name cwd)
{
	*path = (struct ell_path){
		.inode = from->ino,
		.dev = from->dev,
		.rdev = from->rdev,
		.uid = __kuid_val(from->uid),
		.gid = __kgid_val(from->gid),
		.mode = from->mode,
		.type = from->type,
		.found = from->found,
	};
	if (!from->name)
		return true;
	if (from->name_len)
		return add_name(auxiliary, &path->name, from->name,
				from->name_len < 0 ? strlen(from->name) : from->name_len);
	path->name = cwd;
	return true;
}

bool ell_capture_auxiliary(struct ell_auxiliary *auxiliary, const struct ell_collected *collected)
{
	struct ell_name cwd = {};

	auxiliary->has_mmap = collected->mmap;
	if (collected->mmap)
		memcpy(auxiliary->mmap, collected->mmap, sizeof(auxiliary->mmap));
	auxiliary->has_pair = collected->fds;
	if (collected->fds)
		memcpy(auxiliary->pair, collected->fds, sizeof(auxiliary->pair));

	auxiliary->names_len = 0;
	if (collected->pwd) {
		const char *text = d_path(collected->pwd, auxiliary->names, ELL_MAX_NAMES);

		if (IS_ERR(text) || !add_name(auxiliary, &cwd, text, strlen(text)))
			return false;
	}
	auxiliary->cwd = cwd;
	auxiliary->cwd.given &= collected->logs_cwd;

	auxiliary->items = collected->items;
	auxiliary->paths = collected->names;
	for (int i = 0; i < collected->names; i++)
		if (!add_path(auxiliary, &auxiliary->path[i], &collected->name[i], cwd))
			return false;
	return true;
}
