/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns one bound thread's events into records. The kernel's worker and
 * "ellipsis reduce" both drive it, and neither decides anything itself.
 *
 * An iteration's events wait here until its boundary. If it is accepted they
 * join the open run. If it deviates, the run is closed, the reason is logged,
 * and so is every held event of the iteration, past and to come.
 *
 * What keeps repeating can be packed instead: a held event of a known kind, in a
 * deviation of a known kind or of no end, or in a thread that has no template.
 * Under overload, every held event can.
 *
 * Timing goes by an iteration's work: its events other than a boundary. The
 * duration runs from the first of them to the next boundary, and the period
 * from the first of the latest iteration that had any.
 */
#ifndef ELLIPSIS_REDUCER_H
#define ELLIPSIS_REDUCER_H

#include "packer.h"
#include "reason.h"

struct ell_tally {
	u64 reduced;		/* events */
	u64 packed;		/* events */
	u64 matches;		/* iterations */
	u64 lost;		/* events */
	u64 deviations[ELL_REASONS];
	/* Of those that the thread caused */
	char last[ELL_REASON_SIZE];
	struct ell_cost costs[ELL_COSTS];
};

struct ell_reducer {
	struct ell_log *log;
	struct ell_subject who;
	struct ell_tally tally;
	enum ell_mode mode;	/* change it only after a flush */
	u64 next;		/* the number expected */
	u64 mono, wall;		/* of the latest event */
	bool identity_told, identity_used;

	struct {
		enum { ELL_BETWEEN, ELL_WAITING, ELL_DEVIATED } phase;
		u64 first;
		bool repeats;	/* it deviates as others have */
		bool untold;	/* its deviation waits for its first event to be logged */
		u64 untold_at;
		struct ell_cost *cost;	/* of that, if the thread caused it */
		u64 held_since;	/* 0 if nothing is held */
		bool working;
		u64 period;	/* in us; 0 if unknown */
		u8 *events;
		size_t size;
	} iteration;
	u64 work_began;		/* in the latest iteration that had any; or 0 */
	struct ell_walk walk;
	struct ell_files files;
	char reason[ELL_LONG_REASON_SIZE];	/* of the latest deviation */

	struct ell_run run;
	bool run_open;
	u64 run_since;
	u32 run_held;		/* events that have no record but this run */
	struct ell_event anchor;	/* in version 1, the latest of them */
	bool anchored;		/* in version 2, a run has been since the last heartbeat */

	struct ell_packer *packer;	/* or NULL */
	bool packs_repeats;
	/* If set, it is asked before an event is logged in full. True packs the event. */
	bool (*is_overloaded)(void *owner);
	void *owner;
};

/* How often to look: a sixteenth of max_age, and at least every 25 ms. */
static inline u64 ell_tick_ns(u32 max_age_ms)
{
	return (max_age_ms < 400 ? max_age_ms : 400) * 1000000ULL / 16;
}

/* What is this old must go. One tick is for looking, and one for being late. */
static inline u64 ell_hold_ns(u32 max_age_ms)
{
	return max_age_ms * 1000000ULL - 2 * ell_tick_ns(max_age_ms);
}

/* Only allocates: the first record is written by ell_reducer_identify(). */
struct ell_reducer *ell_reducer_create(struct ell_template *tpl, u32 bind,
				       struct ell_log *log);
/* For a thread with no template. */
struct ell_reducer *ell_reducer_create_bare(enum ell_abi abi, const struct ell_classes *classes,
					    u32 bind, struct ell_log *log);
/* Both return 0 or -ENOMEM. is_overloaded() may say yes only after the first. */
int ell_reducer_prepare_packing(struct ell_reducer *r);
int ell_reducer_pack_repeats(struct ell_reducer *r, bool packs);
void ell_reducer_destroy(struct ell_reducer *r);
/* Without its packer. @tpl may be NULL. */
size_t ell_reducer_bytes(const struct ell_template *tpl);

/*
 * A descriptor refers to this file from the next event on. Such an event's file is then
 * r->files.at[@place], which is 0 after an error. See ell_files_place().
 */
void ell_reducer_name(struct ell_reducer *r, u16 place, const struct ell_file *file, bool swapped);

/* Feed the first event of an identity, which is never held. */
void ell_reducer_identify(struct ell_reducer *r, const struct ell_event *event,
			  const struct ell_identity *identity);

/* @since is the earliest monotonic time from which it can have been held. */
void ell_reducer_event(struct ell_reducer *r, const struct ell_event *event,
		       u64 since);
void ell_reducer_boundary(struct ell_reducer *r, u64 mono);
/* Numbers up to @seq have been issued; any that were not fed overflowed. */
void ell_reducer_reach(struct ell_reducer *r, u64 seq);

/* Write out whatever has been held since @mono or earlier. */
void ell_reducer_expire(struct ell_reducer *r, u64 mono);
void ell_reducer_flush(struct ell_reducer *r);
void ell_reducer_heartbeat(struct ell_reducer *r);
void ell_reducer_unbind(struct ell_reducer *r);

#endif
