// SPDX-License-Identifier: GPL-2.0

#include "descriptors.h"

struct slot {
	struct change now;
	VECTOR(struct change) history;	/* only while the table is bound */
	uint32_t index;
	uint32_t displacer;	/* the serial of an open that came before its number's close */
	bool is_set;
};

struct own_change {
	int64_t seq, position;
};

struct own {
	VECTOR(struct own_change) changes;
};

static const struct change before_the_log = { .file.mark = MARK_UNKNOWN, .close_on_exec = UNSURE };

/* How many of a sorted vector's items have a @member that is below @limit. */
#define count_below(vector, member, limit) ({				\
	size_t low_ = 0, high_ = (vector)->count;			\
	while (low_ < high_) {						\
		size_t middle_ = (low_ + high_) / 2;			\
		if ((vector)->at[middle_].member < (limit))		\
			low_ = middle_ + 1;				\
		else							\
			high_ = middle_;				\
	}								\
	low_;								\
})

struct descriptors *descriptors_new(void)
{
	struct descriptors *table = allocate(sizeof(*table));

	table->lowest_opened = INT64_MAX;
	return descriptors_get(table);
}

struct descriptors *descriptors_get(struct descriptors *table)
{
	table->users++;
	return table;
}

void descriptors_put(struct descriptors *table)
{
	struct slot *slot;
	struct own *own;

	if (!table || --table->users)
		return;
	map_for_each(slot, &table->slots)
		free(slot->history.at);
	map_for_each(own, &table->own)
		free(own->changes.at);
	map_free(&table->slots);
	map_free(&table->own);
	free(table);
}

static struct slot *slot_of(struct descriptors *table, int64_t number)
{
	struct slot *slot = map_add(&table->slots, number, sizeof(*slot));

	if (!slot->index) {
		slot->index = table->slots.entries.count;
		slot->now = before_the_log;
	}
	return slot;
}

const struct change *descriptors_current(const struct descriptors *table, int64_t number)
{
	const struct slot *slot = map_find(&table->slots, number);

	return slot ? &slot->now : &before_the_log;
}

const struct change *descriptors_next(const struct descriptors *table, size_t *index,
				      int64_t *number)
{
	while (*index < table->slots.entries.count && *index < MAX_SWEPT) {
		const struct map_entry *entry = &table->slots.entries.at[(*index)++];
		const struct slot *slot = entry->value;

		*number = (int64_t)entry->key;
		if (slot->is_set && !slot->now.closes)
			return &slot->now;
	}
	return NULL;
}

struct file descriptors_file(const struct descriptors *table, const struct change *change)
{
	if (change->closes)
		return UNKNOWN_FILE;
	return table->misses_closes ? doubted(change->file) : change->file;
}

void descriptors_copy(struct descriptors *copy, const struct descriptors *table, bool for_exec)
{
	const struct change *change;
	size_t index = 0;
	int64_t number;

	copy->received = table->received;
	while (copy->slots.entries.count < MAX_INHERITED &&
	       (change = descriptors_next(table, &index, &number))) {
		struct slot *slot;

		if (for_exec && change->close_on_exec == YES)
			continue;
		slot = slot_of(copy, number);
		slot->is_set = true;
		slot->now.close_on_exec = change->close_on_exec;
		slot->now.file = descriptors_file(table, change);
		if (for_exec && change->close_on_exec == UNSURE)
			slot->now.file = doubted(slot->now.file);
	}
}

void descriptors_set(struct descriptors *table, int64_t number, struct change change)
{
	struct slot *slot = slot_of(table, number);

	change.serial = ++table->changes;
	if (table->bound) {
		if (!slot->history.count)
			vector_add(&slot->history, slot->now);
		vector_add(&slot->history, change);
	}
	if (table->bound && change.at.bind) {
		struct own *own = map_add(&table->own, pair(slot->index, change.at.bind),
					  sizeof(*own));
		struct own_change made = { change.at.seq, change.at.position };

		vector_add(&own->changes, made);
	}
	slot->is_set = !change.closes || table->bound;
	slot->now = slot->is_set ? change : before_the_log;
}

static bool is_overtaken(const struct change *now, const struct moment *at)
{
	if (now->at.bind == at->bind)
		return now->at.seq > at->seq;
	return !now->closes && now->at.time > at->latest;
}

/* The kernel gives out only free numbers, so whatever had this one was closed. */
void descriptors_open(struct descriptors *table, int64_t number, struct change change)
{
	struct slot *slot = slot_of(table, number);
	const struct change *earlier = &slot->now;

	if (change.held && is_overtaken(earlier, &change.at))
		return;
	if (number < table->lowest_opened)
		table->lowest_opened = number;
	if (!earlier->closes && earlier->at.line && !earlier->held && !change.held) {
		if (earlier->at.tid == change.at.tid)
			table->misses_closes = true;
		else
			slot->displacer = table->changes + 1;
	}
	descriptors_set(table, number, change);
}

void descriptors_close(struct descriptors *table, int64_t number, const struct moment *at,
		       bool held)
{
	struct slot *slot = map_find(&table->slots, number);
	struct change closed = { .at = *at, .close_on_exec = UNSURE, .closes = true };
	bool displaced;

	/* Some programs close every number there is. */
	if (!slot && !table->bound)
		return;
	slot = slot_of(table, number);
	if (held && is_overtaken(&slot->now, at))
		return;
	/* Another thread can be given the number, and be logged, before this call has returned. */
	displaced = slot->displacer && slot->displacer == slot->now.serial &&
		    at->time <= slot->now.at.time;
	slot->displacer = 0;
	if (!displaced)
		descriptors_set(table, number, closed);
}

void descriptors_held(const struct descriptors *table, int64_t number, const struct moment *at,
		      int64_t stepped, struct candidates *found)
{
	const struct slot *slot = map_find(&table->slots, number);
	int64_t position = at->position;
	const struct own *own;
	size_t index;

	found->count = 0;
	if (!slot || !slot->history.count) {
		found->change[found->count++] = slot ? &slot->now : &before_the_log;
		return;
	}
	own = map_find(&table->own, pair(slot->index, at->bind));
	index = own ? count_below(&own->changes, seq, at->seq) : 0;
	if (own && index < own->changes.count && own->changes.at[index].position < position)
		position = own->changes.at[index].position;

	index = count_below(&slot->history, at.position, position);
	index += !index;
	while (index--) {
		const struct change *change = &slot->history.at[index];
		bool surely_earlier = change->at.bind == at->bind ||
				      change->at.position < stepped || change->at.time <= at->time;

		if (surely_earlier || change->at.time <= at->latest || !index)
			found->change[found->count++] = change;
		if (surely_earlier || found->count == MAX_CANDIDATES)
			break;
	}
}

static size_t keep_from_last_of(size_t old, void *items, size_t count, size_t size)
{
	if (old < 2)
		return count;
	memmove(items, (char *)items + (old - 1) * size, (count - old + 1) * size);
	return count - old + 1;
}

void descriptors_forget(struct descriptors *table, int64_t position)
{
	struct slot *slot;
	struct own *own;

	map_for_each(slot, &table->slots) {
		size_t old = count_below(&slot->history, at.position, position);

		slot->history.count = keep_from_last_of(old, slot->history.at, slot->history.count,
							sizeof(struct change));
	}
	map_for_each(own, &table->own) {
		size_t old = count_below(&own->changes, position, position);

		own->changes.count = keep_from_last_of(old, own->changes.at, own->changes.count,
						       sizeof(struct own_change));
	}
}
