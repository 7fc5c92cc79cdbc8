// SPDX-License-Identifier: GPL-2.0

#include "walk.h"

/* How far an event agrees with a step: from nothing, field by field, to all. */
enum {
	FIT_NOTHING = -1,
	FIT_BUT_ADDRESS = ELL_FIELDS,
	FIT_ALL,
};

int ell_walk_init(struct ell_walk *walk, const struct ell_template *tpl)
{
	walk->tpl = tpl;
	walk->counts = ell_alloc(tpl->step_count * sizeof(*walk->counts));
	return walk->counts ? 0 : -ENOMEM;
}

void ell_walk_destroy(struct ell_walk *walk)
{
	ell_free(walk->counts);
}

void ell_walk_begin(struct ell_walk *walk)
{
	memset(walk->counts, 0, walk->tpl->step_count * sizeof(*walk->counts));
	walk->length = 0;
	walk->owed = 0;
	walk->state = 0;
}

static bool allows(const struct ell_template *tpl, struct ell_slice slice,
		   u64 value)
{
	const struct ell_range *range = tpl->ranges + slice.first;

	for (int i = 0; i < slice.count; i++)
		if (value - range[i].low <= range[i].span)
			return true;
	return false;
}

/* What is inlined or unrolled, here and in the codec, sets the worker's highest rate. */
static __always_inline int fit(const struct ell_template *tpl, u16 index,
			       const struct ell_event *event)
{
	const struct ell_step *step = &tpl->steps[index];

	if (!index || step->nr != event->nr)
		return FIT_NOTHING;
#pragma GCC unroll 5
	for (int field = 0; field < ELL_FIELDS; field++)
		if (step->value[field].count && !allows(tpl, step->value[field], event->value[field]))
			return field;
	if (step->flags & ELL_STEP_ANY_ADDRESS)
		return FIT_ALL;
	if (step->address.count != event->address_len ||
	    (event->address_len &&
	     memcmp(tpl->pool + step->address.first, event->address,
		    event->address_len) != 0))
		return FIT_BUT_ADDRESS;
	return FIT_ALL;
}

/* Return the successor of @from that accepts the event, or 0. */
static __always_inline u16 follow(const struct ell_template *tpl, u16 from,
				  const struct ell_event *event)
{
	const struct ell_slice edges = tpl->steps[from].edges;

	for (int i = 0; i < edges.count; i++)
		if (fit(tpl, tpl->edges[edges.first + i], event) == FIT_ALL)
			return tpl->edges[edges.first + i];
	return 0;
}

static struct ell_deviation verdict(enum ell_reason reason, u16 step, u64 seen)
{
	return (struct ell_deviation){ reason, step, 0, seen };
}

/* No successor accepts the event: find the simplest explanation. */
static noinline struct ell_deviation diagnose(const struct ell_walk *walk,
					      const struct ell_event *event)
{
	const struct ell_template *tpl = walk->tpl;
	const struct ell_slice edges = tpl->steps[walk->state].edges;
	int best = FIT_NOTHING;
	u16 closest = 0;

	if (fit(tpl, walk->state, event) == FIT_ALL)
		return verdict(ELL_WHY_EXTRA, walk->state, event->nr);

	for (int i = 0; i < edges.count; i++) {
		u16 next = tpl->edges[edges.first + i];
		int score = fit(tpl, next, event);

		if (next && follow(tpl, next, event))
			return verdict(ELL_WHY_MISSING, next, event->nr);
		if (!closest || score > best) {
			closest = next;
			best = score;
		}
	}

	if (!closest)
		return verdict(ELL_WHY_EXTRA, 0, event->nr);
	if (best == FIT_NOTHING)
		return verdict(ELL_WHY_SYSCALL, closest, event->nr);
	if (best == FIT_BUT_ADDRESS)
		return verdict(ELL_WHY_ADDRESS, closest, 0);
	return (struct ell_deviation){
		best == ELL_EXIT ? ELL_WHY_RESULT : ELL_WHY_ARGUMENT,
		closest, best, event->value[best]
	};
}

struct ell_deviation ell_walk_event(struct ell_walk *walk,
				    const struct ell_event *event)
{
	const struct ell_template *tpl = walk->tpl;
	u16 next = follow(tpl, walk->state, event);
	const struct ell_step *step = &tpl->steps[next];

	if (!next)
		return diagnose(walk, event);
	if (walk->counts[next] == step->most || walk->length == tpl->length)
		return verdict(ELL_WHY_EXTRA, next, event->nr);
	if (!(event->flags & ELL_HELD) && !(step->flags & ELL_STEP_FULL))
		return verdict(ELL_WHY_RECORDS, next, 0);

	if (!walk->counts[next]++ && step->least)
		walk->owed++;
	if (walk->counts[next] == step->least)
		walk->owed--;
	walk->length++;
	walk->state = next;
	return verdict(ELL_ACCEPTED, next, 0);
}

struct ell_deviation ell_walk_end(const struct ell_walk *walk)
{
	const struct ell_template *tpl = walk->tpl;
	const struct ell_slice edges = tpl->steps[walk->state].edges;
	bool may_end = false;

	for (int i = 0; i < edges.count; i++)
		may_end |= !tpl->edges[edges.first + i];
	if (!may_end)
		return verdict(ELL_WHY_MISSING, tpl->edges[edges.first], U64_MAX);

	for (u32 i = 1; walk->owed && i < tpl->step_count; i++)
		if (walk->counts[i] && walk->counts[i] < tpl->steps[i].least)
			return verdict(ELL_WHY_MISSING, i, U64_MAX);
	return verdict(ELL_ACCEPTED, 0, 0);
}
