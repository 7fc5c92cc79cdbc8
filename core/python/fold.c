// SPDX-License-Identifier: GPL-2.0
/* Finds the calls of one record that differ only in when they were made. */

#include "binding.h"

#define SLOT_BITS	12
/* A call that finds no room after so many is only left unfolded, so no input can be slow. */
#define MOST_PROBES	8
#define MIX		0x9e3779b97f4a7c15ULL

static bool are_alike(const struct call *a, const struct call *b)
{
	return !memcmp(a->value, b->value, sizeof(a->value)) && a->nr == b->nr &&
	       a->address == b->address && a->file == b->file && a->step == b->step &&
	       a->flags == b->flags && a->key == b->key && a->carried == b->carried;
}

static u32 slot_of(const struct call *call)
{
	u64 hash = (u64)call->nr << 48 ^ (u64)call->step << 32 ^ call->file << 16 ^ call->address;

	for (int field = 0; field < ELL_FIELDS; field++)
		hash = (hash << 13 | hash >> 51) + call->value[field];
	return (hash ^ hash >> 32) * MIX >> (64 - SLOT_BITS);
}

/* Return its index in @distinct, to which it is added if it is new. A slot has that plus one. */
static u32 find(const struct call *call, struct call *distinct, u32 *count, u32 *slots)
{
	u32 slot = slot_of(call);

	for (int probe = 0; probe < MOST_PROBES; probe++, slot = (slot + 1) % BIT(SLOT_BITS)) {
		if (!slots[slot]) {
			slots[slot] = *count + 1;
			break;
		}
		if (are_alike(call, &distinct[slots[slot] - 1]))
			return slots[slot] - 1;
	}
	distinct[*count] = *call;
	return (*count)++;
}

PyObject *fold(PyObject *Py_UNUSED(self), PyObject *args)
{
	u32 slots[BIT(SLOT_BITS)] = { 0 }, count = 0, held = 0;
	const struct call *calls;
	struct member *members;
	struct call *distinct;
	PyObject *result;
	Py_ssize_t size;
	int anchored;

	if (!PyArg_ParseTuple(args, "y#p", &calls, &size, &anchored))
		return NULL;
	size /= (Py_ssize_t)sizeof(*calls);
	while (anchored && size)
		anchored = !(calls[--size].flags & ELL_HELD);

	distinct = PyMem_Malloc(size * (sizeof(*distinct) + sizeof(*members)));
	if (!distinct)
		return PyErr_NoMemory();
	members = (struct member *)(distinct + size);
	for (const struct call *call = calls; call < calls + size; call++)
		if (call->flags & ELL_HELD)
			members[held++] = (struct member){
				.seq = call->seq, .time = call->time, .idle = call->idle,
				.row = find(call, distinct, &count, slots),
			};
	result = named(NAMED_FOLD, "y#y#", distinct, (Py_ssize_t)(count * sizeof(*distinct)),
		       members, (Py_ssize_t)(held * sizeof(*members)));
	PyMem_Free(distinct);
	return result;
}
