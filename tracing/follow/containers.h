/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Vectors and maps, and what happens when memory runs out.
 *
 * Nothing in this folder returns an error. With a Python exception set, fail()
 * jumps back to guarded(), through which every call from Python comes. So all
 * that is allocated must already have an owner when the next thing can fail.
 */
#ifndef ELLIPSIS_FOLLOW_CONTAINERS_H
#define ELLIPSIS_FOLLOW_CONTAINERS_H

#include "../../auditlog/input/scan/shared.h"

_Noreturn void fail(void);
PyObject *guarded(PyCFunction function, PyObject *self, PyObject *args);

/* Begins a function that Python calls. */
#define METHOD(name)									\
	static PyObject *unguarded_##name(PyObject *self, PyObject *args);		\
	static PyObject *name(PyObject *self, PyObject *args)				\
	{										\
		return guarded(unguarded_##name, self, args);				\
	}										\
	static PyObject *unguarded_##name(__attribute__((unused)) PyObject *self, PyObject *args)

static inline PyObject *checked(PyObject *result)
{
	if (!result)
		fail();
	return result;
}

/* Zeroed. */
void *allocate(size_t size);
void *make_room(void *items, size_t needed, size_t *room, size_t item_size);

#define VECTOR(type)	struct { type *at; size_t count, room; }

#define vector_add(v, item) do {							\
	(v)->at = make_room((v)->at, (v)->count + 1, &(v)->room, sizeof(__typeof__(item)));	\
	(v)->at[(v)->count++] = (item);							\
} while (0)

struct map_entry {
	uint64_t key;
	void *value;
};

/* It owns its values, which never move. Its entries are in the order in which they came. */
struct map {
	VECTOR(struct map_entry) entries;
	struct map_slot *slots;	/* none while it is small */
	size_t size;
};

void *map_find(const struct map *map, uint64_t key);
/* The value that is there, or else a new one of @size zeros. */
void *map_add(struct map *map, uint64_t key, size_t size);
void map_free(struct map *map);

#define map_for_each(item, map)								\
	for (size_t at_ = 0; at_ < (map)->entries.count &&				\
	     ((item) = (map)->entries.at[at_].value); at_++)

static inline uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

#endif
