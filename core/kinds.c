// SPDX-License-Identifier: GPL-2.0

#include "kinds.h"

#define COUNT_MASK	3ULL

_Static_assert(ELL_VERBATIM <= COUNT_MASK, "a count must fit beside its hash");

static u64 fold(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static bool count(struct ell_kinds *kinds, u64 hash)
{
	u64 *row = kinds->seen[(u32)(hash >> 32) % ARRAY_SIZE(kinds->seen)];
	u64 kind = hash & ~COUNT_MASK, before = 0;
	int way = 0;

	while (way < ELL_KIND_WAYS - 1 && (row[way] & ~COUNT_MASK) != kind)
		way++;
	if ((row[way] & ~COUNT_MASK) == kind)
		before = row[way] & COUNT_MASK;
	for (; way; way--)
		row[way] = row[way - 1];
	row[0] = kind | (before + (before < ELL_VERBATIM));
	return before == ELL_VERBATIM;
}

/* A call, what it acts on, how it failed, and the rule that selected it. */
bool ell_kinds_count_event(struct ell_kinds *kinds, u8 class, const struct ell_event *event,
			   const struct ell_files *files)
{
	u64 hash = fold(1, (u64)event->nr << 32 | event->key);

	if (event->file)
		hash = fold(hash, files->known[event->file]->hash);
	if (class & ELL_ON_DESCRIPTOR)
		hash = fold(hash, (u32)event->value[ELL_A0]);
	if (ELL_HAS_REQUEST(class))
		hash = fold(hash, (u32)event->value[ELL_A1]);
	if (event->flags & ELL_FAILED)
		hash = fold(hash, event->value[ELL_EXIT]);
	for (int i = 0; i < event->address_len; i++)
		hash = fold(hash, event->address[i]);
	return count(kinds, hash);
}

bool ell_kinds_count_deviation(struct ell_kinds *kinds, const struct ell_deviation *deviation)
{
	return count(kinds, fold(2, (u64)deviation->reason << 32 | deviation->step << 8 |
				    deviation->field));
}
