// SPDX-License-Identifier: GPL-2.0

#include <linux/ktime.h>
#include <linux/sched.h>

#include "feed.h"
#include "log.h"
#include "settings.h"
#include "worker.h"

/* Entries of one thread at a time, so that many busy ones cannot keep the autopilot's waiting. */
#define TURN		512
#define LEAST_OVERLOAD	NSEC_PER_SEC
/* Its second account is for packs and the odd open, not for a second flood. */
#define OVERLOADED_WEIGHT 8

/* Under ell_mutex */
static u32 records_charged;

static struct ell_account *account_of(struct ell_thread *thread)
{
	return &thread->accounts[!!thread->overloaded_at];
}

void ell_feed_charge(struct ell_thread *thread)
{
	if (ell_log_records != records_charged)
		ell_backlog_charge(account_of(thread), &thread->payer,
				   ell_log_records - records_charged);
	records_charged = ell_log_records;
}

static bool is_admitted(struct ell_thread *thread)
{
	struct ell_payer payer = thread->payer;

	ell_feed_charge(thread);
	if (thread->overloaded_at)
		payer.weight = OVERLOADED_WEIGHT;
	return ell_backlog_admits(account_of(thread), &payer);
}

static bool is_half_full(const struct ell_thread *thread)
{
	return ell_ring_used(&thread->ring) > thread->ring.size / 2;
}

static void overload(struct ell_thread *thread)
{
	if (thread->overloaded_at || !ell_settings.packing ||
	    ell_reducer_prepare_packing(thread->reducer))
		return;
	thread->overloaded_at = ktime_get_ns();
	ell_log_note_overload();
}

/* One burst is no race: the stock path takes what the ring cannot. */
static bool is_losing_race(struct ell_thread *thread)
{
	s64 lead = (ell_thread_count(thread) - thread->race.count) -
		   (thread->reducer->next - thread->race.fed);

	return READ_ONCE(thread->boundaries) != thread->race.boundaries &&
	       lead > thread->ring.size / 8 / ell_entry_size(0);
}

/* A deviation writes out a whole iteration at once, and cannot stop to wait. */
static bool is_overloaded(void *owner)
{
	struct ell_thread *thread = owner;

	if (!thread->overloaded_at &&
	    ((is_half_full(thread) && is_losing_race(thread)) ||
	     (!is_admitted(thread) && !ell_backlog_has_room(ELL_ORDINARY))))
		overload(thread);
	return thread->overloaded_at;
}

static bool may_go_on(struct ell_thread *thread)
{
	if (is_admitted(thread))
		return true;
	if (is_half_full(thread))
		overload(thread);
	return is_admitted(thread);
}

static struct ell_event *number_file(const struct ell_reducer *reducer, struct ell_entry *entry)
{
	entry->event.file = reducer->files.at[entry->event.file];
	return &entry->event;
}

static noinline void feed_other(struct ell_thread *thread, struct ell_entry *entry)
{
	bool has_auxiliary = entry->flags & ELL_ENTRY_AUXILIARY;
	struct ell_reducer *reducer = thread->reducer;
	static struct ell_identity identity;

	if (entry->flags & ELL_ENTRY_BOUNDARY) {
		ell_reducer_reach(reducer, entry->event.seq);
		ell_reducer_boundary(reducer, entry->event.mono);
		return;
	}
	if (entry->flags & ELL_ENTRY_FILE) {
		ell_reducer_name(reducer, entry->place, ell_entry_file(entry),
				 entry->flags & ELL_ENTRY_SWAPPED);
		return;
	}

	number_file(reducer, entry);
	/* There was no memory for its records. */
	if (entry->flags & ELL_ENTRY_OPEN && !entry->event.file) {
		entry->event.flags &= ~ELL_HELD;
		reducer->tally.lost++;
	}
	if (entry->flags & ELL_ENTRY_RENEWED) {
		identity = reducer->who.identity;
		ell_identity_render(&identity, ell_entry_identity(entry));
		ell_reducer_identify(reducer, &entry->event, &identity);
	} else {
		ell_reducer_event(reducer, &entry->event, thread->drained_at);
	}
	if (entry->flags & ELL_ENTRY_CAPTURED &&
	    ell_record_event(&ell_log, &reducer->who, &entry->event, entry->serial,
			     has_auxiliary ? ell_entry_auxiliary(entry) : NULL))
		reducer->tally.lost++;
}

/* Most entries write no record, and so need no leave. Return how many were fed. */
static noinline u32 feed_until_logged(struct ell_thread *thread, u32 end)
{
	u32 records = ell_log_records, fed = 0;
	struct ell_ring *ring = &thread->ring;

	while (ring->tail != end && ell_log_records == records && fed++ < TURN) {
		struct ell_entry *entry = ell_ring_at(ring, ring->tail);

		if (entry->flags)
			feed_other(thread, entry);
		else
			ell_reducer_event(thread->reducer, number_file(thread->reducer, entry),
					  thread->drained_at);
		ell_ring_consume(ring, entry->size);
		/* Or a kernel without preemption would keep a control loop waiting for a turn. */
		cond_resched();
	}
	ell_worker_give_way(fed + 1);
	return fed;
}

static void begin_turn(struct ell_thread *thread, u64 count)
{
	unsigned long stock_lost = READ_ONCE(thread->stock_lost);
	struct ell_reducer *reducer = thread->reducer;

	records_charged = ell_log_records;
	reducer->tally.lost += stock_lost - thread->stock_lost_seen;
	thread->stock_lost_seen = stock_lost;

	reducer->is_overloaded = is_overloaded;
	reducer->owner = thread;
	ell_reducer_pack_repeats(reducer, ell_settings.packing == ELL_PACK_ALL);
	if (!ell_settings.packing)
		thread->overloaded_at = 0;
	/* It has been bound for no other reason. */
	if (!thread->loaded && !reducer->who.ident && ell_settings.packing == ELL_PACK_OVERLOAD)
		overload(thread);

	if (thread->race.on)
		return;
	thread->race.count = count;
	thread->race.fed = reducer->next;
	thread->race.boundaries = READ_ONCE(thread->boundaries);
	thread->race.on = true;
}

static void note_caught_up(struct ell_thread *thread, u64 now)
{
	thread->drained_at = now;
	thread->race.on = false;
	if (thread->overloaded_at && now > thread->overloaded_at + LEAST_OVERLOAD &&
	    ell_backlog_is_calm())
		thread->overloaded_at = 0;
}

enum ell_progress ell_feed(struct ell_thread *thread, bool force)
{
	struct ell_ring *ring = &thread->ring;
	u64 now = ktime_get_ns();
	u64 count = ell_thread_count(thread);
	u32 end = ell_ring_end(ring), fed = 0;

	lockdep_assert_held(&ell_mutex);

	begin_turn(thread, count);
	do {
		if (!force && !may_go_on(thread))
			return ELL_BLOCKED;
		if (!force && fed >= TURN)
			return ELL_UNFINISHED;
		fed += feed_until_logged(thread, end);
	} while (ring->tail != end);
	ell_reducer_reach(thread->reducer, count);
	note_caught_up(thread, now);
	return ELL_DONE;
}
