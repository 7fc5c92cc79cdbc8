// SPDX-License-Identifier: GPL-2.0

#include "file.h"

_Static_assert(ELL_PATH_SIZE == 256 && 2 * ELL_PATH_SIZE <= ELL_MAX_NAMES, "a length is a byte");

void ell_file_init(struct ell_file *file, const char *name)
{
	size_t len = strnlen(name, ELL_PATH_SIZE - 1);

	memmove(file->text, name, len);
	memset(file->text + len, 0, ELL_FILE_TEXTS);
	memset(file, 0, offsetof(struct ell_file, text));
	file->len[ELL_FILE_NAME] = len;
}

void ell_file_identify(struct ell_file *file, u32 dev, u64 inode, u32 instance)
{
	file->flags |= ELL_FILE_IDENTIFIED;
	file->dev = dev;
	file->inode = inode;
	file->instance = instance;
}

void ell_file_rename(struct ell_file *file, const char *start, const char *rest)
{
	size_t head = strlen(start);
	size_t tail = (const char *)file + ell_file_size(file) - rest;

	file->len[ELL_FILE_NAME] = head + strlen(rest);
	memmove(file->text + head, rest, tail);
	memcpy(file->text, start, head);
}

static void keep_text(struct ell_file *file, enum ell_file_text which,
		      const struct ell_auxiliary *records, struct ell_name name)
{
	char *text = (char *)ell_file_text(file, which);

	file->len[which] = name.given ? name.len : 0;
	memcpy(text, records->names + name.at, file->len[which]);
	text[file->len[which]] = '\0';
}

bool ell_file_keep_open(struct ell_file *file, const struct ell_auxiliary *records)
{
	const struct ell_path *path = records->path;

	if (records->has_mmap || records->has_pair || records->items != 1 || records->paths != 1 ||
	    !path->found || path->type != ELL_PATH_NORMAL || !path->name.given ||
	    path->name.len >= ELL_PATH_SIZE || records->cwd.len >= ELL_PATH_SIZE ||
	    !(file->flags & ELL_FILE_IDENTIFIED) || path->inode != file->inode ||
	    path->dev != file->dev)
		return false;
	file->flags |= ELL_FILE_OPENED | (records->cwd.given ? ELL_FILE_CWD : 0);
	file->rdev = path->rdev;
	file->uid = path->uid;
	file->gid = path->gid;
	file->mode = path->mode;
	keep_text(file, ELL_FILE_GIVEN, records, path->name);
	keep_text(file, ELL_FILE_DIRECTORY, records, records->cwd);
	return true;
}

void ell_file_give_open(const struct ell_file *file, struct ell_auxiliary *records)
{
	u16 given = file->len[ELL_FILE_GIVEN], directory = file->len[ELL_FILE_DIRECTORY];

	records->has_mmap = false;
	records->has_pair = false;
	records->items = 1;
	records->paths = 1;
	records->names_len = given + 1 + directory;
	memcpy(records->names, ell_file_text(file, ELL_FILE_GIVEN), records->names_len);
	records->cwd = (struct ell_name){ given + 1, directory, file->flags & ELL_FILE_CWD };
	records->path[0] = (struct ell_path){
		.inode = file->inode,
		.dev = file->dev,
		.rdev = file->rdev,
		.uid = file->uid,
		.gid = file->gid,
		.mode = file->mode,
		.type = ELL_PATH_NORMAL,
		.found = true,
		.name = { 0, given, true },
	};
}

void ell_file_marks(struct ell_text *text, const struct ell_file *file)
{
	ell_text_add(text, " file=");
	ell_text_untrusted_bytes(text, file->text, file->len[ELL_FILE_NAME]);
	if (!(file->flags & ELL_FILE_IDENTIFIED) || file->text[0] != '/')
		return;
	ell_text_add(text, " file_id=\"");
	ell_auxiliary_device(text, file->dev);
	ell_text_number(text, "/", file->inode, 10);
	ell_text_add(text, "\"");
}
