// SPDX-License-Identifier: GPL-2.0

#include "fit.h"
#include "walk.h"

/* How far an event agrees with a step: from nothing, field by field, to all. */
enum {
	FIT_NOTHING = -2,
	FIT_BUT_FILE,
	FIT_BUT_ADDRESS = ELL_FIELDS,
	FIT_ALL,
};

size_t ell_walk_bytes(const struct ell_template *tpl)
{
	return tpl->step_count * (sizeof(u16) + tpl->holds_descriptors * sizeof(struct ell_grip));
}

int ell_walk_init(struct ell_walk *walk, const struct ell_template *tpl,
		  const struct ell_files *files)
{
	walk->tpl = tpl;
	walk->files = files;
	walk->grips = ell_alloc(ell_walk_bytes(tpl));
	if (!walk->grips)
		return -ENOMEM;
	walk->counts = (u16 *)(walk->grips + (tpl->holds_descriptors ? tpl->step_count : 0));
	return 0;
}

void ell_walk_destroy(struct ell_walk *walk)
{
	ell_free(walk->grips);
}

void ell_walk_begin(struct ell_walk *walk)
{
	memset(walk->counts, 0, walk->tpl->step_count * sizeof(*walk->counts));
	walk->length = 0;
	walk->owed = 0;
	walk->state = 0;
}

/* What is inlined or unrolled, here and in the codec, sets the worker's highest rate. */
static __always_inline int fit(const struct ell_walk *walk, u16 index,
			       const struct ell_event *event)
{
	const struct ell_template *tpl = walk->tpl;
	const struct ell_step *step = &tpl->steps[index];

	if (!index || step->nr != event->nr)
		return FIT_NOTHING;
	/* What is logged in full anyway may have no file, as a failed open has none. */
	if (step->named && !ell_files_fit(walk->files, event->file, index) &&
	    (event->file || !(step->flags & ELL_STEP_FULL)))
		return FIT_BUT_FILE;
#pragma GCC unroll 5
	for (int field = 0; field < ELL_FIELDS; field++)
		if (step->value[field].count &&
		    !ell_template_allows(tpl, step->value[field], event->value[field]))
			return field;
	if (step->flags & (ELL_STEP_ANY_ADDRESS | ELL_STEP_HOST))
		return step->flags & ELL_STEP_ANY_ADDRESS ||
		       ell_same_host(tpl->pool + step->address.first, event->address,
				     event->address_len) ? FIT_ALL : FIT_BUT_ADDRESS;
	if (step->address.count != event->address_len ||
	    (event->address_len &&
	     memcmp(tpl->pool + step->address.first, event->address,
		    event->address_len) != 0))
		return FIT_BUT_ADDRESS;
	return FIT_ALL;
}

/* Return the successor of @from that accepts the event, or 0. */
static __always_inline u16 follow(const struct ell_walk *walk, u16 from,
				  const struct ell_event *event)
{
	const struct ell_template *tpl = walk->tpl;
	const struct ell_slice edges = tpl->steps[from].edges;

	for (int i = 0; i < edges.count; i++)
		if (fit(walk, tpl->edges[edges.first + i], event) == FIT_ALL)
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

	if (fit(walk, walk->state, event) == FIT_ALL)
		return verdict(ELL_WHY_EXTRA, walk->state, event->nr);

	for (int i = 0; i < edges.count; i++) {
		u16 next = tpl->edges[edges.first + i];
		int score = fit(walk, next, event);

		if (next && follow(walk, next, event))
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
	if (best == FIT_BUT_FILE)
		return verdict(ELL_WHY_FILE, closest, 0);
	if (best == FIT_BUT_ADDRESS)
		return verdict(ELL_WHY_ADDRESS, closest, 0);
	return (struct ell_deviation){
		best == ELL_EXIT ? ELL_WHY_RESULT : ELL_WHY_ARGUMENT,
		closest, best, event->value[best]
	};
}

static bool grips(struct ell_grip *grip, unsigned int room, u32 descriptor)
{
	unsigned int at = 0;
	bool holds;

	while (at < room - 1 && grip->held[at] && grip->held[at] != descriptor + 1)
		at++;
	holds = !grip->held[at] || grip->held[at] == descriptor + 1;
	if (!holds && grip->stranger != descriptor + 1) {
		grip->stranger = descriptor + 1;
		return false;
	}
	if (!holds)
		grip->stranger = 0;
	for (; at; at--)
		grip->held[at] = grip->held[at - 1];
	grip->held[0] = descriptor + 1;
	return holds;
}

/* A file can have the right name, and still not be the one. */
static __always_inline enum ell_file_fault find_fault(struct ell_walk *walk, u16 index,
						      const struct ell_event *event)
{
	const struct ell_step *step = &walk->tpl->steps[index];

	if (event->file && !(step->flags & ELL_STEP_REPLACEABLE) &&
	    (event->flags & ELL_SWAPPED || walk->files->known[event->file]->replacement))
		return ELL_OTHER_INSTANCE;
	if (step->descriptors && !grips(&walk->grips[index], step->descriptors, event->value[ELL_A0]))
		return ELL_OTHER_DESCRIPTOR;
	return ELL_OTHER_NAME;
}

struct ell_deviation ell_walk_event(struct ell_walk *walk,
				    const struct ell_event *event)
{
	const struct ell_template *tpl = walk->tpl;
	u16 next = follow(walk, walk->state, event);
	const struct ell_step *step = &tpl->steps[next];
	enum ell_file_fault fault;

	if (!next)
		return diagnose(walk, event);
	fault = tpl->version > 1 ? find_fault(walk, next, event) : 0;
	if (fault)
		return (struct ell_deviation){ ELL_WHY_FILE, next, fault, event->value[ELL_A0] };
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
