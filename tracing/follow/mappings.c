// SPDX-License-Identifier: GPL-2.0
/* Shared mappings, through which a file is written with no syscall. */

#include "tracer.h"

/* Without an MMAP record, the log lacks the descriptor. It is one that is open for writing. */
static void guess_file(struct tracer *tracer, const struct descriptors *table,
		       struct finding *found)
{
	uint32_t paths[MAX_FILES];
	const struct change *change;
	size_t index = 0, count = 0;
	int64_t number;

	found->file = UNKNOWN_FILE;
	if (table->slots.entries.count > MAX_SWEPT)
		return;
	while ((change = descriptors_next(table, &index, &number))) {
		if (change->file.kind != KIND_FILE || change->file.read_only)
			continue;
		if (count == MAX_FILES) {
			found->file = UNKNOWN_FILE;
			return;
		}
		paths[count++] = change->file.path;
		found->file = change->file;
		found->file.mark = MARK_DOUBTFUL;
	}
	one_of(tracer, paths, count, found);
}

static void remember(struct process *process, const struct made *made)
{
	int64_t start, size;
	unsigned int place;

	if (!made->succeeded || !made_value(made, RESULT, &start) || !made_value(made, 1, &size))
		return;
	if (!process->mappings)
		process->mappings = allocate(sizeof(*process->mappings));
	/* A 32-bit kernel logs a high address as a negative result. */
	start = start < 0 ? (uint32_t)start : start;
	place = process->mappings->count++ % MAX_MAPPINGS;
	process->mappings->start[place] = start;
	process->mappings->end[place] = (uint64_t)start + size;
}

void mapped(struct tracer *tracer, const struct caller *caller, struct made *made,
	    struct finding *found)
{
	int argument = made->call->protection;
	int64_t flags = 0, protection = 0;
	bool known = made_bits(made, argument, &protection);

	if (!made_recorded_bits(made, TYPE_MMAP, "flags", 16, &flags) && argument != NO_ARGUMENT)
		made_bits(made, argument + 1, &flags);
	if (!(flags & BIT_MAP_SHARED) || flags & made->call->anonymous)
		return;
	/* mprotect can make it writable later, if the descriptor is. */
	if (protection & BIT_PROT_WRITE || (found->file.path ? !found->file.read_only : !known)) {
		found->action = ACTION_MAP_TO_WRITE;
		if (found->file.mark == MARK_NONE)
			guess_file(tracer, caller->descriptors, found);
	} else if (!found->file.path) {
		remember(caller->process, made);
	}
}

void reprotected(const struct process *process, struct made *made, struct finding *found)
{
	int64_t start, size, protection;

	if (!process->mappings || !made_value(made, 0, &start) || !made_value(made, 1, &size) ||
	    !made_bits(made, 2, &protection) || !(protection & BIT_PROT_WRITE))
		return;
	for (int i = 0; i < MAX_MAPPINGS; i++)
		if ((uint64_t)start < process->mappings->end[i] &&
		    process->mappings->start[i] < (uint64_t)start + size)
			*found = (struct finding){ .file = UNKNOWN_FILE,
						   .action = ACTION_MAP_TO_WRITE };
}
