// SPDX-License-Identifier: GPL-2.0

#include "reducer.h"

static size_t iteration_bytes(const struct ell_template *tpl)
{
	return tpl->length *
	       ell_event_size(tpl->has_addresses ? ELL_MAX_ADDRESS : 0);
}

size_t ell_reducer_bytes(const struct ell_template *tpl)
{
	if (!tpl)
		return sizeof(struct ell_reducer);
	return sizeof(struct ell_reducer) + iteration_bytes(tpl) +
	       ell_walk_bytes(tpl) + ell_run_bytes(tpl, tpl->version);
}

static struct ell_reducer *create(enum ell_abi abi, const struct ell_classes *classes, u32 bind,
				  struct ell_log *log)
{
	struct ell_reducer *r = ell_alloc(sizeof(*r));

	if (!r)
		return NULL;
	r->log = log;
	r->who.abi = abi;
	r->who.bind = bind;
	r->who.classes = classes;
	r->who.files = &r->files;
	r->mode = ELL_EXACT;
	r->next = 1;
	return r;
}

int ell_reducer_prepare_packing(struct ell_reducer *r)
{
	if (!r->packer)
		r->packer = ell_packer_create(&r->who, r->log, &r->tally.packed, &r->tally.lost);
	return r->packer ? 0 : -ENOMEM;
}

int ell_reducer_pack_repeats(struct ell_reducer *r, bool packs)
{
	int err = packs ? ell_reducer_prepare_packing(r) : 0;

	r->packs_repeats = packs && !err;
	return err;
}

struct ell_reducer *ell_reducer_create_bare(enum ell_abi abi, const struct ell_classes *classes,
					    u32 bind, struct ell_log *log)
{
	struct ell_reducer *r = create(abi, classes, bind, log);

	if (!r)
		return NULL;
	/* It has one iteration, which has always deviated. */
	r->iteration.phase = ELL_DEVIATED;
	r->iteration.repeats = true;
	return r;
}

struct ell_reducer *ell_reducer_create(struct ell_template *tpl, u32 bind,
				       struct ell_log *log)
{
	struct ell_reducer *r = create(tpl->abi, &tpl->classes, bind, log);

	if (!r)
		return NULL;
	r->who.tpl = tpl;
	r->files.tpl = tpl;
	if (tpl->version == 1)
		r->who.files = NULL;
	/* The last event is stored short, but is pointed at as a whole one. */
	r->iteration.events = ell_alloc(iteration_bytes(tpl) + ELL_MAX_ADDRESS);
	if (!r->iteration.events || ell_walk_init(&r->walk, tpl, &r->files) ||
	    ell_run_init(&r->run, tpl, tpl->version, &r->files)) {
		ell_reducer_destroy(r);
		return NULL;
	}
	return r;
}

void ell_reducer_destroy(struct ell_reducer *r)
{
	if (!r)
		return;
	ell_packer_destroy(r->packer);
	ell_run_destroy(&r->run);
	ell_walk_destroy(&r->walk);
	ell_files_destroy(&r->files);
	ell_free(r->iteration.events);
	ell_free(r);
}

static void tell_thread(struct ell_reducer *r, const char *op)
{
	u64 unsettled = r->next;

	if (r->run_open)
		unsettled = r->run.label.first;
	else if (r->iteration.phase == ELL_WAITING)
		unsettled = r->iteration.first;
	if (r->packer && r->packer->open && r->packer->pack.label.first < unsettled)
		unsettled = r->packer->pack.label.first;
	ell_record_thread(r->log, &r->who, op, unsettled - 1, r->tally.lost);
	r->identity_told = true;
}

static void log_in_full(struct ell_reducer *r, const struct ell_event *event)
{
	if (event->flags & ELL_HELD && ell_record_event(r->log, &r->who, event, 0, NULL))
		r->tally.lost++;
}

static bool is_to_be_packed(struct ell_reducer *r, const struct ell_event *event)
{
	if (!(event->flags & ELL_HELD))
		return false;
	if (r->packs_repeats &&
	    ell_kinds_count_event(&r->packer->kinds, ell_class(r->who.classes, event->nr), event,
				  &r->files) &&
	    (r->iteration.repeats || event->seq - r->iteration.first >= ELL_MAX_LENGTH))
		return true;
	return r->is_overloaded && r->is_overloaded(r->owner);
}

/*
 * A reader takes an event in full for accepted until it learns of a deviation.
 * So only one whose first event is packed can wait in the pack.
 */
static void log_unexpected(struct ell_reducer *r, const struct ell_event *event, u64 since)
{
	bool packs = is_to_be_packed(r, event);

	if (r->iteration.untold &&
	    !(packs && ell_packer_deviate(r->packer, r->wall, r->iteration.untold_at, r->reason)))
		ell_record_deviation(r->log, &r->who, r->wall, r->iteration.first,
				     r->iteration.untold_at, r->reason);
	r->iteration.untold = false;
	if (r->iteration.cost)
		r->iteration.cost->events++;
	if (packs)
		ell_packer_add(r->packer, event, since);
	else
		log_in_full(r, event);
}

static void close_run(struct ell_reducer *r)
{
	const struct ell_event *anchor = &r->anchor;

	if (!r->run_open)
		return;
	if (r->run.header.mode == ELL_MATCH || r->who.tpl->version > 1)
		anchor = NULL;

	if (anchor && r->run_held == 1) {
		log_in_full(r, anchor);
	} else if (r->run_held) {
		if (!r->identity_told)
			tell_thread(r, "identity");
		r->identity_used = true;
		if (ell_record_run(r->log, &r->who, &r->run, anchor))
			r->tally.lost += r->run_held;
		else
			r->tally.reduced += r->run_held - !!anchor;
	}
	r->run_open = false;
}

/* Return the waiting event at offset *at and step past it, or NULL. */
static struct ell_event *next_waiting(struct ell_reducer *r, size_t *at)
{
	struct ell_event *event = (void *)(r->iteration.events + *at);

	if (*at == r->iteration.size)
		return NULL;
	*at += ell_event_size(event->address_len);
	return event;
}

static void begin_iteration(struct ell_reducer *r)
{
	r->iteration.phase = ELL_WAITING;
	r->iteration.first = r->next;
	r->iteration.held_since = 0;
	r->iteration.working = false;
	r->iteration.period = 0;
	r->iteration.size = 0;
	ell_walk_begin(&r->walk);
}

static void note_deviation(struct ell_reducer *r, const struct ell_deviation *deviation,
			   const struct ell_event *event)
{
	struct ell_text text = ell_text_begin(r->reason, sizeof(r->reason));
	bool named = event && event->file && r->who.files;

	ell_reason_fields(&text, r->who.tpl, deviation, event,
			  named ? r->files.known[event->file]->file : NULL);
	r->tally.deviations[deviation->reason]++;
	r->iteration.cost = NULL;
	if (deviation->reason >= ELL_WHY_FLUSH && deviation->reason != ELL_WHY_FILE)
		return;
	ell_reason_copy(r->tally.last, r->reason);
	r->iteration.cost = ell_cost_of(r->tally.costs, deviation, r->reason);
}

/* @culprit is the event that deviated, if one did. */
static void deviate(struct ell_reducer *r, struct ell_deviation deviation, u64 at,
		    const struct ell_event *culprit)
{
	/* By the thread's own calls, and so it has a first event to be told with. */
	bool caused = deviation.reason <= ELL_WHY_RECORDS || deviation.reason == ELL_WHY_FILE;
	const struct ell_event *event;
	size_t offset = 0;

	if (r->iteration.phase != ELL_WAITING)
		return;
	close_run(r);
	note_deviation(r, &deviation, culprit);
	r->iteration.repeats = r->packs_repeats && caused &&
			       ell_kinds_count_deviation(&r->packer->kinds, &deviation);
	if (caused) {
		r->iteration.untold = true;
		r->iteration.untold_at = at;
	} else {
		ell_record_deviation(r->log, &r->who, r->wall, r->iteration.first, at, r->reason);
	}
	while ((event = next_waiting(r, &offset)))
		log_unexpected(r, event, r->iteration.held_since);
	r->iteration.phase = ELL_DEVIATED;
}

/* Give up on the iteration in progress, through no fault of its events. */
static void give_up(struct ell_reducer *r, enum ell_reason reason)
{
	deviate(r, (struct ell_deviation){ .reason = reason }, r->next - 1, NULL);
	close_run(r);
}

static void note_timing(struct ell_run_header *header, u64 duration, u64 period)
{
	if (duration > header->longest)
		header->longest = duration;
	if (period > header->period.most)
		header->period.most = period;
	if (period && (period < header->period.least || !header->period.least))
		header->period.least = period;
}

static void keep_anchor(struct ell_reducer *r, const struct ell_event *event)
{
	if (event)
		ell_event_copy(&r->anchor, event);
}

static void accept_iteration(struct ell_reducer *r, u64 duration)
{
	const struct ell_template *tpl = r->who.tpl;
	struct ell_event *event, *anchor = NULL;
	size_t offset = 0;
	u16 state = 0;

	while ((event = next_waiting(r, &offset))) {
		bool in_full = tpl->steps[event->step].flags & ELL_STEP_FULL;

		if (r->run_open && (ell_run_is_full(&r->run) ||
				    event->wall < r->run.header.start * ELL_NS_PER_US)) {
			keep_anchor(r, anchor);
			anchor = NULL;
			close_run(r);
		}
		if (!r->run_open) {
			bool anchors = tpl->version > 1 && r->mode != ELL_MATCH && !r->anchored;

			ell_run_begin(&r->run, r->mode, state, anchors, event);
			in_full |= anchors;
			r->anchored = true;
			r->run_open = true;
			r->run_held = 0;
		}
		ell_run_add(&r->run, event);
		state = event->step;

		if (in_full) {
			log_in_full(r, event);
			continue;
		}
		if (!r->run_held++)
			r->run_since = r->iteration.held_since;
		anchor = event;
	}
	keep_anchor(r, anchor);
	note_timing(&r->run.header, duration, r->iteration.period);
	r->tally.matches++;
	if (r->mode == ELL_MATCH)
		close_run(r);
}

static struct ell_deviation check_time(const struct ell_window *window, u64 us,
				       enum ell_reason below,
				       enum ell_reason above)
{
	struct ell_deviation deviation = { .seen = us };

	if (us < window->least)
		deviation.reason = below;
	else if (us > window->most && window->most < ELL_MAX_TIME_US)
		deviation.reason = above;
	return deviation;
}

static u64 us_between(u64 earlier, u64 later)
{
	return later > earlier ? div_u64(later - earlier, ELL_NS_PER_US) : 0;
}

void ell_reducer_boundary(struct ell_reducer *r, u64 mono)
{
	if (!r->who.tpl)
		return;
	if (r->iteration.phase == ELL_WAITING) {
		struct ell_deviation deviation = ell_walk_end(&r->walk);
		u64 duration = 0;

		if (!deviation.reason && r->iteration.working) {
			duration = us_between(r->work_began, mono);
			deviation = check_time(&r->who.tpl->duration, duration,
					       ELL_WHY_FAST, ELL_WHY_SLOW);
		}
		if (deviation.reason)
			deviate(r, deviation, r->next - 1, NULL);
		else
			accept_iteration(r, duration);
	}
	r->iteration.phase = ELL_BETWEEN;
}

void ell_reducer_reach(struct ell_reducer *r, u64 seq)
{
	if (seq < r->next)
		return;
	if (r->iteration.phase == ELL_BETWEEN)
		begin_iteration(r);
	deviate(r, (struct ell_deviation){ .reason = ELL_WHY_OVERFLOW }, r->next, NULL);
	r->next = seq + 1;
	r->work_began = 0;
}

/* Track the clocks and the period, whether or not the iteration still stands. */
static __always_inline struct ell_deviation keep_time(struct ell_reducer *r,
						      const struct ell_event *event)
{
	struct ell_deviation deviation = { 0 };

	/* A run's times are one stretch of the wall clock, with no step in it but nudges. */
	if ((event->wall - event->mono != r->wall - r->mono || event->mono < r->mono) &&
	    !(r->who.files && ell_is_nudge(r->wall - r->mono, event->wall - event->mono) &&
	      (event->mono >= r->mono || ell_is_nudge(r->mono, event->mono))))
		deviation.reason = ELL_WHY_CLOCK;
	r->mono = event->mono;
	r->wall = event->wall;

	if (!r->who.tpl || r->iteration.working || event->flags & ELL_BOUNDARY)
		return deviation;
	if (r->work_began && !deviation.reason) {
		r->iteration.period = us_between(r->work_began, event->mono);
		deviation = check_time(&r->who.tpl->period, r->iteration.period,
				       ELL_WHY_EARLY, ELL_WHY_LATE);
	}
	r->iteration.working = true;
	/* The iteration in which a thread binds may have begun long before. */
	r->work_began = r->iteration.first > 1 ? event->mono : 0;
	return deviation;
}

static __always_inline void keep_waiting(struct ell_reducer *r, const struct ell_event *event,
					 u64 since)
{
	struct ell_event *copy = (void *)(r->iteration.events + r->iteration.size);

	ell_event_copy(copy, event);
	copy->step = r->walk.state;
	r->iteration.size += ell_event_size(event->address_len);
	if (event->flags & ELL_HELD && !r->iteration.held_since)
		r->iteration.held_since = since > event->mono ? since : event->mono;
}

static __always_inline void feed(struct ell_reducer *r, const struct ell_event *event, u64 since,
				 enum ell_reason doubt)
{
	struct ell_deviation deviation = { .reason = doubt }, timing;

	if (event->seq > r->next)
		ell_reducer_reach(r, event->seq - 1);
	if (event->flags & ELL_FIRST)
		ell_reducer_boundary(r, ell_event_boundary(event));
	if (r->iteration.phase == ELL_BETWEEN)
		begin_iteration(r);
	r->next++;
	timing = keep_time(r, event);

	if (r->iteration.phase == ELL_WAITING) {
		if (!deviation.reason)
			deviation = ell_walk_event(&r->walk, event);
		if (!deviation.reason)
			deviation = timing;
		if (!deviation.reason) {
			keep_waiting(r, event, since);
			return;
		}
		deviate(r, deviation, event->seq, event);
	}
	log_unexpected(r, event, since);
}

void ell_reducer_event(struct ell_reducer *r, const struct ell_event *event,
		       u64 since)
{
	feed(r, event, since, ELL_ACCEPTED);
}

void ell_reducer_name(struct ell_reducer *r, u16 place, const struct ell_file *file, bool swapped)
{
	/* Under version 1 no record names a file, so none need be kept for one. */
	u64 waiting = r->who.files && r->iteration.phase == ELL_WAITING ? r->iteration.first : r->next;

	if (ell_files_place(&r->files, place, file, swapped, waiting, r->next) != -EBUSY)
		return;
	give_up(r, ELL_WHY_OVERFLOW);
	ell_files_place(&r->files, place, file, swapped, r->next, r->next);
}

static void adopt(struct ell_reducer *r, const struct ell_identity *identity)
{
	r->who.identity = *identity;
	r->who.ident++;
	r->identity_told = false;
	r->identity_used = false;
}

void ell_reducer_identify(struct ell_reducer *r, const struct ell_event *event,
			  const struct ell_identity *identity)
{
	if (!r->who.ident) {
		adopt(r, identity);
		tell_thread(r, "bind");
		feed(r, event, 0, ELL_WHY_BIND);
		return;
	}

	/* This writes out, under the old identity, all that was held under it. */
	feed(r, event, 0, ELL_WHY_IDENTITY);
	if (r->packer) {
		ell_packer_flush(r->packer);
		memset(&r->packer->kinds, 0, sizeof(r->packer->kinds));
	}
	/* Its runs may be in a file that began after it was last told. */
	if (r->identity_used)
		tell_thread(r, "identity");
	adopt(r, identity);
}

void ell_reducer_expire(struct ell_reducer *r, u64 mono)
{
	if (r->iteration.phase == ELL_WAITING && r->iteration.held_since &&
	    r->iteration.held_since <= mono)
		give_up(r, ELL_WHY_AGE);
	else if (r->run_open && (!r->run_held || r->run_since <= mono))
		close_run(r);
	if (r->packer)
		ell_packer_expire(r->packer, mono);
}

static void write_all(struct ell_reducer *r, enum ell_reason reason)
{
	give_up(r, reason);
	if (r->packer)
		ell_packer_flush(r->packer);
}

void ell_reducer_flush(struct ell_reducer *r)
{
	write_all(r, ELL_WHY_FLUSH);
}

void ell_reducer_heartbeat(struct ell_reducer *r)
{
	tell_thread(r, "heartbeat");
	r->anchored = false;
	r->identity_used = false;
}

void ell_reducer_unbind(struct ell_reducer *r)
{
	write_all(r, ELL_WHY_UNBIND);
	tell_thread(r, "unbind");
}
