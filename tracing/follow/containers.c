// SPDX-License-Identifier: GPL-2.0

#include "containers.h"

#include <setjmp.h>

#define SMALL		8
#define NEIGHBOURS	8

struct map_slot {
	uint32_t entry;	/* its index and 1 */
	uint32_t low;	/* half of its key */
};

static _Thread_local jmp_buf *way_out;

void fail(void)
{
	if (!PyErr_Occurred())
		PyErr_NoMemory();
	longjmp(*way_out, 1);
}

PyObject *guarded(PyCFunction function, PyObject *self, PyObject *args)
{
	PyObject *volatile result = NULL;
	jmp_buf here, *outer = way_out;

	way_out = &here;
	if (!setjmp(here))
		result = function(self, args);
	way_out = outer;
	return result;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		fail();
	return memory;
}

void *make_room(void *items, size_t needed, size_t *room, size_t item_size)
{
	size_t more = needed > *room * 2 ? needed : *room * 2;

	if (needed <= *room)
		return items;
	items = realloc(items, more * item_size);
	if (!items)
		fail();
	*room = more;
	return items;
}

/*
 * The table's address is the seed, which keeps a crafted log from piling its keys on one slot.
 * Pids and the numbers of strings mostly rise, so neighbours share a line of the cache.
 */
static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
	uint64_t seed = (uintptr_t)map->slots * 0x9e3779b97f4a7c15 | 1;
	uint64_t hash = key / NEIGHBOURS * seed;
	struct map_slot *slot;

	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93 >> 32;
	for (hash = hash * NEIGHBOURS + key % NEIGHBOURS;; hash += NEIGHBOURS + 1) {
		slot = &map->slots[hash & (map->size - 1)];
		if (!slot->entry ||
		    (slot->low == (uint32_t)key && map->entries.at[slot->entry - 1].key == key))
			return slot;
	}
}

static void place(struct map *map, size_t index)
{
	uint64_t key = map->entries.at[index].key;

	*slot_for(map, key) = (struct map_slot){ index + 1, key };
}

void *map_find(const struct map *map, uint64_t key)
{
	if (map->slots) {
		uint32_t slot = slot_for(map, key)->entry;

		return slot ? map->entries.at[slot - 1].value : NULL;
	}
	for (size_t i = 0; i < map->entries.count; i++)
		if (map->entries.at[i].key == key)
			return map->entries.at[i].value;
	return NULL;
}

static void spread_out(struct map *map)
{
	size_t size = map->size ? map->size * 4 : SMALL * 4;
	struct map_slot *slots = allocate(size * sizeof(*slots));

	free(map->slots);
	map->slots = slots;
	map->size = size;
	for (size_t i = 0; i < map->entries.count; i++)
		place(map, i);
}

void *map_add(struct map *map, uint64_t key, size_t size)
{
	struct map_entry entry = { key, map_find(map, key) };
	size_t count = map->entries.count;

	if (entry.value)
		return entry.value;
	if (count >= SMALL && count * 2 >= map->size)
		spread_out(map);
	map->entries.at = make_room(map->entries.at, count + 1, &map->entries.room, sizeof(entry));
	entry.value = allocate(size);
	map->entries.at[map->entries.count++] = entry;
	if (map->slots)
		place(map, count);
	return entry.value;
}

void map_free(struct map *map)
{
	for (size_t i = 0; i < map->entries.count; i++)
		free(map->entries.at[i].value);
	free(map->entries.at);
	free(map->slots);
	*map = (struct map){ 0 };
}
