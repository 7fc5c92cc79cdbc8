// SPDX-License-Identifier: GPL-2.0
/* What a descriptor was at an event, and how sure that is. */

#include "tracer.h"

static size_t count_up_to(const struct positions *positions, int64_t position)
{
	size_t low = 0, high = positions->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (positions->at[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct file file_of(struct tracer *tracer, const struct caller *caller, int64_t number,
			   const struct change *change)
{
	const struct descriptors *table = caller->descriptors;
	struct file file = change ? descriptors_file(table, change) : UNKNOWN_FILE;

	/* One past those that a program has opened is not inherited, and no open gave it. */
	if (is_unknown(&file) && caller->process->origin == ORIGIN_EXEC &&
	    number >= table->lowest_opened)
		file.name = intern(tracer, span_of("anonymous"));
	/* Audit shows no descriptor that is passed, which takes the number of a closed one. */
	if (!caller->boot->closes_audited && file.since < table->received)
		return doubted(file);
	return file;
}

/* A closed descriptor is no candidate, since the call would have failed. */
static void drop_closed(struct candidates *candidates)
{
	int kept = 0;

	for (int i = 0; i < candidates->count; i++) {
		const struct change *change = candidates->change[i];

		if (!change->closes && (change->at.line || !is_unknown(&change->file)))
			candidates->change[kept++] = change;
	}
	candidates->count = kept;
}

struct finding look_up(struct tracer *tracer, const struct caller *caller, int64_t number,
		       const struct moment *at)
{
	const struct positions *steps = &caller->boot->steps;
	size_t passed = count_up_to(steps, at->position);
	int64_t stepped = passed ? steps->at[passed - 1] : 0;
	uint32_t paths[MAX_CANDIDATES] = { 0 };
	struct finding found = { 0 };
	struct candidates all;

	all.count = 1;
	if (at->bind)
		descriptors_held(caller->descriptors, number, at, stepped, &all);
	else
		all.change[0] = descriptors_current(caller->descriptors, number);
	found.witness = (int64_t)all.change[0]->serial * (MAX_CANDIDATES + 1) + all.count;
	if (all.count > 1 && caller->boot->closes_audited)
		drop_closed(&all);
	for (int i = 0; i < all.count; i++)
		paths[i] = all.change[i]->closes ? 0 : all.change[i]->file.path;
	if (!one_of(tracer, paths, all.count, &found))
		found.file = file_of(tracer, caller, number,
				     all.count ? all.change[all.count - 1] : NULL);
	return found;
}

struct finding look_up_argument(struct tracer *tracer, const struct caller *caller,
				const struct made *made, int index)
{
	int64_t number;

	if (!made_int(made, index, &number))
		return (struct finding){ .file = UNKNOWN_FILE };
	return look_up(tracer, caller, number, &made->at);
}

/* A close that is not in the log shows by an impossible write, or may be in a gap. */
void doubt(const struct boot *boot, const struct made *made, bool failed, struct finding *found)
{
	struct file *file = &found->file;

	if (found->action == ACTION_WRITE && !failed && file->read_only)
		file->mark = MARK_DOUBTFUL;
	if (count_up_to(&boot->breaks, file->since) !=
	    count_up_to(&boot->breaks, made->at.position))
		*file = doubted(*file);
}
