// SPDX-License-Identifier: GPL-2.0

#include "naming.h"

_Static_assert(ELL_PATH_SIZE == 256, "version 2 is made for this limit");

void ell_naming_reset(struct ell_naming *naming)
{
	const size_t from = offsetof(struct ell_naming, count);
	const size_t to = offsetof(struct ell_naming, spelled.text) + ELL_FILE_TEXTS;

	/* What has no number in this record has none in @told. */
	for (u32 i = 1; naming->files && i <= naming->files->count; i++)
		naming->told[i].serial = 0;
	memset((u8 *)naming + from, 0, to - from);
}

static u32 shared(const char *a, const char *b)
{
	u32 len = 0;

	while (a[len] && a[len] == b[len])
		len++;
	return len;
}

/* Write @given to @out, as what it shares with each end of @like, and the rest. */
static u8 pass_text(struct ell_coder *coder, struct ell_naming *n, char *out, const char *like,
		    const char *given)
{
	u32 old = strlen(like), len = strlen(given), head = shared(like, given), tail = 0, middle;

	while (head + tail < len && head + tail < old && like[old - 1 - tail] == given[len - 1 - tail])
		tail++;
	middle = len - head - tail;
	tail = ell_at_most(coder, ell_pass_number(coder, &n->part[0], tail), old);
	head = old - tail -
	       ell_at_most(coder, ell_pass_number(coder, &n->part[1], old - tail - head), old - tail);
	middle = ell_at_most(coder, ell_pass_number(coder, &n->part[2], middle),
			     ELL_PATH_SIZE - 1 - head - tail);

	memcpy(out, like, head);
	for (u32 i = head; i < head + middle; i++) {
		out[i] = (char)ell_coder_bits(coder, 8, coder->bytes.reading ? 0 : (u8)given[i]);
		coder->bytes.failed |= !out[i];
	}
	memcpy(out + head + middle, like + old - tail, tail + 1);
	return head + middle + tail;
}

static void pass_part(struct ell_coder *coder, struct ell_naming *n, enum ell_file_text which,
		      struct ell_odds *odds, const char *guess, const struct ell_file *given)
{
	char *out = (char *)ell_file_text(&n->spelled, which);
	const char *text = ell_file_text(given, which), *like = ell_file_text(&n->before, which);

	if (guess && ell_pass_bit(coder, odds, !strcmp(guess, text))) {
		n->spelled.len[which] = strlen(guess);
		memcpy(out, guess, n->spelled.len[which] + 1);
		return;
	}
	if (guess && which == ELL_FILE_NAME &&
	    ell_pass_bit(coder, &n->near_step, shared(guess, text) > shared(like, text)))
		like = guess;
	n->spelled.len[which] = pass_text(coder, n, out, like, text);
}

static u32 pass_word(struct ell_coder *coder, struct ell_naming *n, struct ell_odds *odds,
		     u32 guess, u32 value)
{
	if (ell_pass_bit(coder, odds, value == guess))
		return guess;
	return ell_at_most(coder, ell_pass_number(coder, &n->other, value), U32_MAX);
}

static void pass_open(struct ell_coder *coder, struct ell_naming *n, const struct ell_file *given)
{
	const struct ell_file *before = &n->before;
	struct ell_file *file = &n->spelled;

	file->flags |= ELL_FILE_OPENED;
	if (ell_pass_bit(coder, &n->same[0], given->flags & ELL_FILE_CWD))
		file->flags |= ELL_FILE_CWD;
	file->mode = pass_word(coder, n, &n->same[1], before->mode, given->mode);
	file->rdev = pass_word(coder, n, &n->same[1], before->rdev, given->rdev);
	file->uid = pass_word(coder, n, &n->same[1], before->uid, given->uid);
	file->gid = pass_word(coder, n, &n->same[1], before->gid, given->gid);
	pass_part(coder, n, ELL_FILE_GIVEN, &n->as_name, file->text, given);
	pass_part(coder, n, ELL_FILE_DIRECTORY, &n->same[2],
		  ell_file_text(before, ELL_FILE_DIRECTORY), given);
}

static void spell(struct ell_coder *coder, struct ell_naming *n, const struct ell_file *given,
		  const char *pattern, bool brief)
{
	struct ell_file *file = &n->spelled;
	bool opened = ell_pass_bit(coder, &n->opened, given->flags & ELL_FILE_OPENED);
	bool identified = given->flags & ELL_FILE_IDENTIFIED && given->text[0] == '/';

	memcpy(&n->before, file, ell_file_size(file));
	memset(file, 0, offsetof(struct ell_file, text));
	pass_part(coder, n, ELL_FILE_NAME, &n->as_step, pattern, given);
	memset(file->text + file->len[ELL_FILE_NAME], 0, ELL_FILE_TEXTS);

	if (opened || (!brief && ell_pass_bit(coder, &n->identified, identified))) {
		file->flags = ELL_FILE_IDENTIFIED;
		file->dev = pass_word(coder, n, &n->same[3], n->before.dev, given->dev);
		/* A template's files tend to have been made in the order of its steps. */
		file->inode = n->before.inode + n->stride;
		if (!pattern || !ell_pass_bit(coder, &n->strides, given->inode == file->inode))
			file->inode = ell_pass_near(coder, &n->inode, n->before.inode, given->inode);
		n->stride = file->inode - n->before.inode;
	}
	if (opened)
		pass_open(coder, n, given);
}

static u32 pass_other(struct ell_coder *coder, struct ell_naming *n, u32 number)
{
	if (n->latest && ell_pass_bit(coder, &n->again, number == n->latest))
		return n->latest;
	if (n->next[n->latest] && ell_pass_bit(coder, &n->follows, number == n->next[n->latest]))
		return n->next[n->latest];
	if (!n->count || ell_pass_bit(coder, &n->fresh, number > n->count))
		return ell_at_most(coder, n->count + 1, ELL_NAMING_FILES);
	return 1 + ell_at_most(coder, ell_coder_bits(coder, fls64(n->count - 1), number - 1),
			       n->count - 1);
}

u8 ell_pass_file(struct ell_coder *coder, struct ell_naming *n, u16 file, const char *pattern,
		 bool brief)
{
	static const struct ell_file blank;
	u32 number = ell_naming_number(n, file);

	if (ell_pass_bit(coder, &n->none, !number))
		return 0;
	number = pass_other(coder, n, number);
	if (number > n->count) {
		n->count++;
		spell(coder, n, file ? n->files->known[file]->file : &blank, pattern, brief);
	}
	if (file) {
		n->told[file].serial = n->files->known[file]->serial;
		n->told[file].number = number;
	}
	if (number != n->latest)
		n->next[n->latest] = number;
	n->latest = number;
	return number;
}
