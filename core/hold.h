/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is decided of an event before the reducer sees it. The kernel's hook and
 * "ellipsis reduce" each gather the facts in their own way, and both decide
 * here. It is all inline, because the hook runs in the audited task.
 */
#ifndef ELLIPSIS_HOLD_H
#define ELLIPSIS_HOLD_H

#include "event.h"
#include "syscalls.h"

/* A call that waits is a boundary, unless its timeout is zero. */
static inline bool ell_may_wait(u8 class)
{
	return class & ELL_WAITS;
}

/*
 * As far as @argv, the call's first four arguments, tells. Only the kernel can
 * look at a timeout that is in the task's memory.
 */
static inline bool ell_timeout_is_zero(u8 class, const unsigned long *argv)
{
	return ELL_TIMEOUT_FORM(class) == ELL_TIMEOUT_INT &&
	       !(int)argv[ELL_TIMEOUT_ARGUMENT(class)];
}

/* O_CREAT, O_TRUNC and __O_TMPFILE, which are the same in each of our ABIs. */
#define ELL_OPEN_CHANGES	020001100

/*
 * Whether a call has opened a file, and done no more. It is held if a step names
 * that file for it, and its records can be kept. So then is that thread's close of it.
 */
static inline bool ell_only_opened(u8 class, const unsigned long *argv, long result)
{
	return ELL_IS_OPEN(class) && result >= 0 &&
	       !(argv[class & ELL_REQUEST ? ELL_A1 : ELL_A2] & ELL_OPEN_CHANGES);
}

/* How fast a thread that is not bound makes events that could be held. */
struct ell_pace {
	u64 since;
	u32 events;
};

/* Count one more. If that makes the thread busy, it is worth packing, and the count starts again. */
static inline bool ell_pace_is_busy(struct ell_pace *pace, u64 mono)
{
	if (!pace->events || mono > pace->since + (u64)ELL_BUSY_S * ELL_NS_PER_S)
		*pace = (struct ell_pace){ mono, 0 };
	pace->events = (pace->events + 1) % ELL_BUSY_EVENTS;
	return !pace->events;
}

/* Return the index of @key, which is NULL for none, or -1 if it is new. */
static inline int ell_key_find(const struct ell_identity *identity, const char *key)
{
	if (!key)
		return 0;
	for (int i = 1; (u32)i < identity->keys; i++)
		if (!strcmp(identity->key[i], key))
			return i;
	return -1;
}

/* For the next identity. A full table starts again. False if @key is too long. */
static inline bool ell_key_add(struct ell_identity *identity, const char *key)
{
	size_t size;

	if (!identity->keys)
		identity->keys = 1;
	if (ell_key_find(identity, key) >= 0)
		return true;
	size = strlen(key) + 1;
	if (size > ELL_KEY_SIZE)
		return false;
	if (identity->keys == ELL_MAX_KEYS)
		identity->keys = 1;
	memcpy(identity->key[identity->keys++], key, size);
	return true;
}

/*
 * @plain says that the event has no record that a run could not give back, and
 * @key is -1 for the first event of an identity. As a function this would have
 * the hook read every argument first, which costs it instructions.
 */
#define ELL_CAN_HOLD(key, plain, classes, nr) \
	((key) >= 0 && (plain) && ell_class(classes, nr) & ELL_HARMLESS)

#endif
