/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring of entries of varying size, with one producer and one consumer and no
 * lock. An entry is filled and read in place. One that reaches the end does not
 * wrap, but runs on into an overhang.
 */
#ifndef ELLIPSIS_KMOD_RING_H
#define ELLIPSIS_KMOD_RING_H

#include <linux/cache.h>
#include <linux/vmalloc.h>

#include "../core/file.h"
#include "identity.h"

/* An entry with none of these is an event that is held, or that has taken the stock path. */
#define ELL_ENTRY_BOUNDARY	BIT(0)	/* its event has only seq and mono */
#define ELL_ENTRY_RENEWED	BIT(1)	/* a struct ell_captured_identity follows its event */
#define ELL_ENTRY_CAPTURED	BIT(2)	/* the worker is to log it in full */
#define ELL_ENTRY_AUXILIARY	BIT(3)	/* it ends with a struct ell_auxiliary */
#define ELL_ENTRY_FILE		BIT(4)	/* a struct ell_file stands in place of its event */
#define ELL_ENTRY_SWAPPED	BIT(5)	/* with that: the thread did not close the one before */
#define ELL_ENTRY_OPEN		BIT(6)	/* it is held, and its records are with its file */

struct ell_entry {
	u16 size;
	u16 flags;
	union {
		u32 serial;	/* if captured */
		u32 place;	/* of a file */
	};
	struct ell_event event;	/* its file is a place */
};

static_assert(offsetof(struct ell_entry, event.address) == ELL_ENTRY_SIZE);

#define ELL_MAX_ENTRY_SIZE \
	(sizeof(struct ell_entry) + sizeof(struct ell_captured_identity) + sizeof(struct ell_auxiliary))
#define ELL_BOUNDARY_SIZE	offsetofend(struct ell_entry, event.mono)

static inline u32 ell_entry_size(size_t address_len)
{
	return offsetof(struct ell_entry, event) + ell_event_size(address_len);
}

static inline void *ell_entry_file(struct ell_entry *entry)
{
	return (u8 *)entry + offsetof(struct ell_entry, event);
}

static inline void *ell_entry_identity(const struct ell_entry *entry)
{
	return (u8 *)entry + ell_entry_size(entry->event.address_len);
}

static inline void *ell_entry_auxiliary(const struct ell_entry *entry)
{
	bool renewed = entry->flags & ELL_ENTRY_RENEWED;

	return ell_entry_identity(entry) + renewed * sizeof(struct ell_captured_identity);
}

struct ell_ring {
	u8 *data;
	u32 size;	/* a power of two */
	u32 head;	/* the producer's, as is the next */
	bool overflowed;
	u32 tail ____cacheline_aligned;
};

static inline int ell_ring_init(struct ell_ring *ring, u32 size)
{
	ring->size = size;
	ring->data = vmalloc(size + ELL_MAX_ENTRY_SIZE);
	return ring->data ? 0 : -ENOMEM;
}

static inline struct ell_entry *ell_ring_at(const struct ell_ring *ring, u32 at)
{
	return (struct ell_entry *)(ring->data + (at & (ring->size - 1)));
}

/* For either side. */
static inline u32 ell_ring_used(const struct ell_ring *ring)
{
	return READ_ONCE(ring->head) - READ_ONCE(ring->tail);
}

/*
 * Once full, a ring takes nothing until it is half empty. If it took every slot
 * as it came free, it would get only pieces of iterations, and never recover.
 */
static inline struct ell_entry *ell_ring_reserve(struct ell_ring *ring, u32 size)
{
	/* Pairs with ell_ring_consume(): the consumer is done with the space. */
	u32 used = ring->head - smp_load_acquire(&ring->tail);
	struct ell_entry *entry = ell_ring_at(ring, ring->head);

	ring->overflowed = used > (ring->overflowed ? ring->size / 2 : ring->size - size);
	if (ring->overflowed)
		return NULL;
	entry->size = size;
	entry->flags = 0;
	return entry;
}

/* Return true if this entry took the ring past half full. */
static inline bool ell_ring_commit(struct ell_ring *ring, u32 size)
{
	u32 used = ring->head - READ_ONCE(ring->tail);

	/* Pairs with ell_ring_end(): the entry is filled. */
	smp_store_release(&ring->head, ring->head + size);
	return used < ring->size / 2 && used + size >= ring->size / 2;
}

static inline u32 ell_ring_end(const struct ell_ring *ring)
{
	/* Pairs with ell_ring_commit(). */
	return smp_load_acquire(&ring->head);
}

static inline void ell_ring_consume(struct ell_ring *ring, u32 size)
{
	/* Pairs with ell_ring_reserve(). */
	smp_store_release(&ring->tail, ring->tail + size);
}

#endif
