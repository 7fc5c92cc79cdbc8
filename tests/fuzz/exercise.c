// SPDX-License-Identifier: GPL-2.0

#include "exercise.h"

#define EVENTS	200

static u64 state;

static u64 chance(u64 below)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return below ? (state >> 20) % below : state;
}

/* Every record is one printable line that fits, whatever the template holds. */
static int check_record(struct ell_log *log, u64 wall, u32 *serial, enum ell_record_type type,
			const char *text)
{
	(void)log;
	(void)wall;
	(void)type;
	*serial = 1;
	require(strlen(text) < ELL_RECORD_SIZE - 1);
	for (; *text; text++)
		require(*text >= 0x20 && *text < 0x7f);
	return 0;
}

/* An event that the step accepts, most of the time. */
static void imitate(const struct ell_template *tpl, const struct ell_step *step,
		    struct ell_event *event)
{
	event->nr = step->nr;
	for (int field = 0; field < ELL_FIELDS; field++) {
		const struct ell_slice slice = step->value[field];

		event->value[field] = chance(0);
		if (slice.count && chance(200))
			event->value[field] = tpl->ranges[slice.first + chance(slice.count)].low;
	}
	event->address_len = step->address.count;
	memcpy(event->address, tpl->pool + step->address.first, step->address.count);
	if (step->flags & ELL_STEP_ANY_ADDRESS)
		event->address_len = chance(ELL_MAX_ADDRESS + 1);
}

static u16 successor(const struct ell_template *tpl, u16 from)
{
	const struct ell_slice edges = tpl->steps[from].edges;

	return tpl->edges[edges.first + chance(edges.count)];
}

void exercise(struct ell_template *tpl, const u8 *seed, size_t size)
{
	static struct ell_log log = { .write = check_record };
	static const struct ell_identity identity = { .tid = 1, .keys = 1 };
	struct ell_reducer *r = ell_reducer_create(tpl, 1, &log);
	struct ell_event event = { .seq = 1, .mono = 1 };
	u16 step = 0;

	require(r);
	for (state = 0; size; size--)
		state = state * 31 + *seed++;
	r->mode = ELL_MATCH + chance(3);
	ell_reducer_identify(r, &event, &identity);

	for (int i = 0; i < EVENTS; i++) {
		step = step ? successor(tpl, step) : 0;
		event.flags = ELL_HELD | (step ? 0 : ELL_FIRST);
		step = step ? step : successor(tpl, 0);
		imitate(tpl, &tpl->steps[step], &event);
		event.seq += chance(100) ? 1 : 2;
		event.mono += chance(100000);
		event.wall = event.mono - 1;
		ell_reducer_event(r, &event, 0);
		if (!chance(100))
			ell_reducer_expire(r, event.mono);
	}
	ell_reducer_unbind(r);
	ell_reducer_destroy(r);
}
