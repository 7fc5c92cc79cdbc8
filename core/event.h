/* SPDX-License-Identifier: GPL-2.0 */
/* An event of a bound thread, and the identity that its events share. */
#ifndef ELLIPSIS_EVENT_H
#define ELLIPSIS_EVENT_H

#include "limits.h"
#include "port.h"

enum ell_field { ELL_A0, ELL_A1, ELL_A2, ELL_A3, ELL_EXIT, ELL_FIELDS };

#define ELL_HELD	BIT(0)	/* has not taken the stock path */
#define ELL_FIRST	BIT(1)	/* a boundary began since the previous event */
#define ELL_BOUNDARY	BIT(2)	/* is itself a boundary */
#define ELL_FAILED	BIT(3)
#define ELL_SWAPPED	BIT(4)	/* its descriptor has become another file, with no close */

/* Only the first ell_event_size() bytes of one need exist. */
struct ell_event {
	u64 seq;		/* its number, from 1 */
	u64 mono;		/* monotonic time of entry, in ns */
	u64 wall;		/* the same moment on the wall clock */
	u64 value[ELL_FIELDS];
	u32 nr;
	u32 idle;		/* if first: us since that boundary began */
	u16 step;		/* that accepted it */
	u8 flags;
	u8 key;			/* index in its identity */
	u8 address_len;
	u8 carried;		/* once decoded: a bit for each value that a run of version 2 had */
	u16 file;		/* that it acts on, by number; or 0 */
	u8 address[ELL_MAX_ADDRESS];
};

static inline size_t ell_event_size(size_t address_len)
{
	return offsetof(struct ell_event, address) + ((address_len + 7) & ~7UL);
}

/* Most have no address, and a copy of constant size is quickest. */
static inline void ell_event_copy(struct ell_event *to, const struct ell_event *from)
{
	memcpy(to, from, offsetof(struct ell_event, address));
	if (from->address_len)
		memcpy(to->address, from->address, from->address_len);
}

/* When the boundary before a first event began. */
static inline u64 ell_event_boundary(const struct ell_event *event)
{
	return event->mono - (u64)event->idle * ELL_NS_PER_US;
}

/* Whether the wall clock, which was @before ahead of the monotonic one, has only been nudged. */
static inline bool ell_is_nudge(u64 before, u64 now)
{
	const u64 most = ELL_NUDGE_MS * 1000000ULL;

	return now - before + most <= 2 * most;
}

static inline bool ell_is_error(u64 result)
{
	return result >= (u64)-4095;
}

struct ell_identity {
	u32 tid;		/* 0 in a stock log, which also lacks precise time */
	u32 keys;
	u64 personality;
	char task[ELL_TASK_SIZE];
	char title[ELL_TITLE_SIZE];	/* empty if excluded */
	/* Whole words, because aligned strings compare several times faster. */
	char key[ELL_MAX_KEYS][(ELL_KEY_SIZE + 7) & ~7];
	char container[ELL_PATH_SIZE];	/* empty on the host */
	bool placed;			/* that is known */
};

#endif
