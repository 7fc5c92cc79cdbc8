// SPDX-License-Identifier: GPL-2.0

#include "containers.h"

#include <setjmp.h>

#define SMALL	8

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

/* The table's address is the seed, which keeps a crafted log from piling its keys on one slot. */
static uint32_t *slot_for(const struct map *map, uint64_t key)
{
	uint64_t seed = (uintptr_t)map->slots * 0x9e3779b97f4a7c15 | 1, hash = key * seed;
	uint32_t *slot;

	for (hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93 >> 32;; hash++) {
		slot = &map->slots[hash & (map->size - 1)];
		if (!*slot || map->entries.at[*slot - 1].key == key)
			return slot;
	}
}

void *map_find(const struct map *map, uint64_t key)
{
	if (map->slots) {
		uint32_t slot = *slot_for(map, key);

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
	uint32_t *slots = allocate(size * sizeof(*slots));

	free(map->slots);
	map->slots = slots;
	map->size = size;
	for (size_t i = 0; i < map->entries.count; i++)
		*slot_for(map, map->entries.at[i].key) = i + 1;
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
		*slot_for(map, key) = map->entries.count;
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
