// SPDX-License-Identifier: GPL-2.0

#include "codec/checksum.h"
#include "files.h"
#include "names.h"

static u32 hash_name(const struct ell_file *file)
{
	return ell_checksum_mix(ELL_CHECKSUM_SEED, (const u8 *)file->text, file->len[ELL_FILE_NAME]);
}

static u16 find(const struct ell_files *files, const struct ell_file *file)
{
	for (u32 i = 1; i <= files->count; i++) {
		const struct ell_file *given = files->known[i]->given;

		if (given->inode == file->inode && ell_file_size(given) == ell_file_size(file) &&
		    !memcmp(given, file, ell_file_size(file)))
			return i;
	}
	return 0;
}

static bool same_name(const struct ell_known_file *a, const struct ell_known_file *b)
{
	return a->name_hash == b->name_hash && !strcmp(a->given->text, b->given->text);
}

static bool is_replacement(const struct ell_files *files, const struct ell_known_file *new)
{
	bool taken = false;

	for (u32 i = 1; new->given->text[0] == '/' && i <= files->count; i++) {
		const struct ell_known_file *other = files->known[i];

		if (!same_name(other, new))
			continue;
		if (other->given->instance == new->given->instance)
			return other->replacement;
		taken = true;
	}
	return taken;
}

/* A file in sysfs is logged under the name that the template has for it. */
static void match_steps(const struct ell_template *tpl, struct ell_known_file *known,
			struct ell_file *shown)
{
	const char *name = known->given->text, *ending = NULL;

	for (u32 i = 1; tpl && i < tpl->step_count; i++) {
		const char *pattern = ell_step_file(tpl, &tpl->steps[i]);

		if (!pattern || !ell_name_matches(pattern, name))
			continue;
		known->steps[i / 8] |= BIT(i % 8);
		ending = ending ?: ell_name_in_class(pattern, name);
	}
	if (ending && (size_t)(ending - name) >= strlen(ELL_SYSFS_CLASS))
		ell_file_rename(shown, ELL_SYSFS_CLASS, shown->text + (ending - name));
}

static struct ell_known_file *describe(struct ell_files *files, const struct ell_file *file)
{
	size_t size = ell_file_size(file), room = (size + 7) & ~7UL;
	struct ell_known_file *known = ell_alloc(sizeof(*known) + room + size);
	u8 *copies;

	if (!known)
		return NULL;
	copies = (u8 *)(known + 1);
	known->given = memcpy(copies, file, size);
	known->file = memcpy(copies + room, file, size);
	known->serial = ++files->serials;
	known->name_hash = hash_name(file);
	known->hash = known->name_hash ^ file->instance;
	known->replacement = is_replacement(files, known);
	match_steps(files->tpl, known, (struct ell_file *)(copies + room));
	if (file->flags & ELL_FILE_GUESSED)
		ell_file_init((struct ell_file *)(copies + room), "?");
	return known;
}

static u16 free_number(const struct ell_files *files, u64 waiting)
{
	u16 oldest = 0;

	if (files->count < ELL_MAX_FILES)
		return files->count + 1;
	for (u32 i = 1; i <= ELL_MAX_FILES; i++) {
		const struct ell_known_file *known = files->known[i];

		if (!known->places && known->left_at <= waiting &&
		    (!oldest || known->left_at < files->known[oldest]->left_at))
			oldest = i;
	}
	return oldest;
}

static int add(struct ell_files *files, const struct ell_file *file, u64 waiting)
{
	u16 number = free_number(files, waiting);
	struct ell_known_file *known;

	if (!number)
		return -EBUSY;
	known = describe(files, file);
	if (!known)
		return -ENOMEM;
	ell_free(files->known[number]);
	files->known[number] = known;
	files->count += number > files->count;
	return number;
}

int ell_files_place(struct ell_files *files, u16 place, const struct ell_file *file, bool swapped,
		    u64 waiting, u64 next)
{
	struct ell_known_file *old = files->known[files->at[place]], *new;
	int number = find(files, file) ?: add(files, file, waiting);

	if (old) {
		old->places--;
		old->left_at = next;
	}
	files->at[place] = number < 0 ? 0 : number;
	if (number < 0)
		return number;
	new = files->known[number];
	new->places++;
	if (swapped && old && !old->replacement && same_name(old, new) &&
	    old->given->instance != new->given->instance)
		new->replacement = true;
	return 0;
}

void ell_files_destroy(struct ell_files *files)
{
	for (u32 i = 1; i <= files->count; i++)
		ell_free(files->known[i]);
}
