// SPDX-License-Identifier: GPL-2.0
/*
 * What io_uring did: within an io_uring_enter, or alone on a worker.
 *
 * A URINGOP record has no arguments and no result. So an open may be for
 * writing, a relative name may be in any directory, and no descriptor is known.
 */

#include "tracer.h"

struct operations {
	const struct call *first;	/* that has an action */
	int64_t items;	/* how many PATH records they account for */
	int64_t count;
	bool opens, changes, binds;
};

struct names {
	uint32_t paths[MAX_FILES];
	struct file lowest, highest;
	int64_t lowest_item, highest_item, items;
	size_t count;
};

static void add_operation(struct tracer *tracer, struct process *process, struct span body,
			  struct operations *all)
{
	int64_t number = 0, items = 0;
	const struct call *call;

	to_id(field_of(body, "uring_op"), &number);
	to_id(field_of(body, "items"), &items);
	call = call_of_ring(tracer, (uint8_t)number);
	all->count++;
	all->items = items > all->items ? items : all->items;
	all->first = all->first ?: call->action ? call : NULL;
	all->opens |= call->action == ACTION_OPEN;
	all->changes |= call->action == ACTION_CHANGE;
	all->binds |= call->effect == EFFECT_BIND;
	if (call->effect == EFFECT_CLOSE)
		descriptors_of(process)->misses_closes = true;
}

static void add_name(struct tracer *tracer, struct span body, struct span cwd, struct names *names)
{
	struct item item;
	struct file file;

	names->items++;
	if (!read_item(body, &item))
		return;
	file = resolve(tracer, &item, NULL, cwd);
	if (file.mark == MARK_OBSERVED && !starts(item.name, "\"/") && !starts(item.name, "2F"))
		file.mark = MARK_DOUBTFUL;
	if (!names->count || item.number < names->lowest_item) {
		names->lowest = file;
		names->lowest_item = item.number;
	}
	if (!names->count || item.number >= names->highest_item) {
		names->highest = file;
		names->highest_item = item.number;
	}
	/* Past the limit, the last candidate is an unknown one. */
	if (names->count < MAX_FILES)
		names->paths[names->count++] = file.path;
	else
		names->paths[MAX_FILES - 1] = 0;
}

static struct finding nameless(struct tracer *tracer, const struct made *made,
			       const struct operations *all)
{
	struct finding found = { .action = all->first ? all->first->action : ACTION_NONE };

	if (made->address) {
		found.file = address_file(tracer, made->address, all->binds);
		if (!found.action && !all->binds)
			found.action = ACTION_CONNECT;
	} else if (found.action) {
		found.file = UNKNOWN_FILE;
	}
	if (found.action == ACTION_OPEN)
		found.action = ACTION_OPEN_TO_WRITE;
	return found;
}

struct finding done_by_ring(struct tracer *tracer, struct process *process, struct made *made)
{
	struct span cwd = record_field(&made->records, TYPE_CWD, "cwd");
	struct span text = made->records.text, body;
	struct operations all = { 0 };
	struct names names = { 0 };
	struct finding found = { 0 };

	while (length(text)) {
		enum type type = next_record(&text, &body);

		if (type == TYPE_URINGOP)
			add_operation(tracer, process, body, &all);
		else if (type == TYPE_PATH)
			add_name(tracer, body, cwd, &names);
	}
	if (!names.count)
		return nameless(tracer, made, &all);

	/* What is left to a worker is named here, and has no record of its own. */
	if (all.opens || all.items < names.items)
		found.action = ACTION_OPEN_TO_WRITE;
	else if (all.changes)
		found.action = ACTION_CHANGE;
	found.file = names.highest;
	if (found.action == ACTION_CHANGE && all.count == 1 && all.first && all.first->moves)
		found.other = names.count > 1 ? names.lowest.path : 0;
	else
		one_of(tracer, names.paths, names.count, &found);
	return found;
}
