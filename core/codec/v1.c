// SPDX-License-Identifier: GPL-2.0
/*
 * The model of runs whose packed field begins "v1.".
 *
 * It is frozen. Stored logs depend on every guess, constant and rounding here,
 * so a better model is another file, and this one stays to read them.
 */

#include "v1.h"

#define MOST_LEAN	32700
#define SLOWEST_RATE	5
#define SHORT_LENGTHS	4
/* Gaps below this many microseconds vary little, and have odds of their own. */
#define SHORT_GAP	128
#define KEY_BITS	3

_Static_assert(ELL_MAX_KEYS == 1 << KEY_BITS && ELL_FIELDS == 5 && ELL_MAX_ADDRESS == 128,
	       "version 1 is made for these limits");

/* Odds are learned, so that what a loop always does costs next to nothing. */
struct odds {
	s16 lean;	/* towards a one; 0 is even */
	u8 seen;
};

/* The odds of each bit length of a number. */
struct scale {
	struct odds node[64 + SHORT_LENGTHS];
};

/* What a step did last time is the guess for what it does next. */
struct step_model {
	u64 epoch;
	u64 value[ELL_FIELDS];
	u64 gap;
	u32 idle;
	u8 key;
	bool failed;
	struct odds unchanged, same[ELL_FIELDS], same_key, fails;
};

struct v1 {
	u64 epoch;		/* counts runs, to reset the steps lazily */
	u16 state;
	u16 latest;		/* the latest step that carried values */
	u64 time;		/* of that event */
	struct {
		struct odds echo, address;
		struct scale value[ELL_FIELDS], gap[2], idle;
	} shared;
	u8 address_len;
	u8 address[ELL_MAX_ADDRESS];
	struct step_model steps[];	/* and after them, the odds of each edge */
};

static struct odds *edge_odds(const struct ell_run *run)
{
	struct v1 *v1 = run->learned;

	return (struct odds *)(v1->steps + run->tpl->step_count);
}

static __always_inline bool pass_bit(struct ell_coder *coder, struct odds *odds, bool bit)
{
	int lean = odds->lean;

	bit = ell_coder_bit(coder, ELL_EVEN + lean, bit);
	if (odds->seen < SLOWEST_RATE)
		odds->seen++;
	if (bit)
		lean += (MOST_LEAN - lean) >> odds->seen;
	else
		lean -= (MOST_LEAN + lean) >> odds->seen;
	odds->lean = (s16)lean;
	return bit;
}

/*
 * Cheapest when @value is near @guess.
 *
 * The distance is coded as its bit length, then its bits after the leading one.
 * Short lengths, the usual ones, take one decision each; the rest take a tree.
 */
static __always_inline u64 pass_near(struct ell_coder *coder, struct scale *scale, u64 guess,
				     u64 value)
{
	u64 distance = ell_zigzag(value - guess);
	int given = fls64(distance), length = 0;

	while (length < SHORT_LENGTHS &&
	       pass_bit(coder, &scale->node[64 + length], given > length))
		length++;
	if (length == SHORT_LENGTHS) {
		unsigned int rest = given - SHORT_LENGTHS, node = 1;

		for (int i = 5; i >= 0; i--)
			node = node << 1 | pass_bit(coder, &scale->node[node], rest >> i & 1);
		length += (int)node - 64;
	}

	if (length > 64)
		coder->bytes.failed = true;
	if (!length || length > 64)
		return guess;
	distance = 1ULL << (length - 1) | ell_coder_bits(coder, length - 1, distance);
	return guess + ell_unzigzag(distance);
}

/* A step that is new to this run starts from what the previous event did. */
static struct step_model *model_of(struct ell_run *run, u16 step)
{
	struct v1 *v1 = run->learned;
	const struct ell_slice edges = run->tpl->steps[step].edges;
	struct step_model *model = &v1->steps[step];

	if (model->epoch != v1->epoch) {
		*model = v1->steps[v1->latest];
		memset(edge_odds(run) + edges.first, 0,
		       edges.count * sizeof(struct odds));
	}
	return model;
}

/* "This edge?" is asked of each in turn but the last. */
static __always_inline void pass_edge(struct ell_run *run, u16 target)
{
	struct v1 *v1 = run->learned;
	const struct ell_slice edges = run->tpl->steps[v1->state].edges;
	int i = edges.first;

	while (i < edges.first + edges.count - 1 &&
	       !pass_bit(&run->coder, edge_odds(run) + i, run->tpl->edges[i] == target))
		i++;
	v1->state = run->tpl->edges[i];
}

static void pass_path(struct ell_run *run, struct ell_event *event)
{
	struct v1 *v1 = run->learned;

	if (v1->state)
		pass_edge(run, event->flags & ELL_FIRST ? 0 : event->step);
	if (!v1->state) {
		event->flags |= ELL_FIRST;
		pass_edge(run, event->step);
	}
	event->step = v1->state;
}

static void pass_time(struct ell_run *run, struct step_model *model,
		      struct ell_event *event)
{
	struct v1 *v1 = run->learned;
	struct scale *scale = &v1->shared.gap[model->gap < SHORT_GAP];
	u64 gap = div_u64(event->wall, ELL_NS_PER_US) - v1->time;

	model->gap = pass_near(&run->coder, scale, model->gap, gap);
	v1->time += model->gap;
	if (event->flags & ELL_FIRST)
		model->idle = pass_near(&run->coder, &v1->shared.idle,
					model->idle, event->idle);
}

static __always_inline void pass_value(struct ell_run *run, struct step_model *model,
				       int field, u64 value)
{
	struct v1 *v1 = run->learned;
	struct ell_coder *coder = &run->coder;
	u64 *last = &model->value[field];

	if (pass_bit(coder, &model->same[field], value == *last))
		return;
	/* A read or a write mostly returns its count. */
	if (field == ELL_EXIT &&
	    pass_bit(coder, &v1->shared.echo, value == model->value[ELL_A2]))
		*last = model->value[ELL_A2];
	else
		*last = pass_near(coder, &v1->shared.value[field], *last, value);
}

static void pass_values(struct ell_run *run, struct step_model *model,
			const struct ell_step *step, struct ell_event *event)
{
	bool exact = run->header.mode == ELL_EXACT;
	bool failed = event->flags & ELL_FAILED;
	bool unchanged = event->key == model->key;
	unsigned int carried = exact ? ~step->pinned : 0;
	bool result_known = exact || step->pinned & BIT(ELL_EXIT);
	struct ell_coder *coder = &run->coder;

#pragma GCC unroll 5
	for (int field = 0; field < ELL_FIELDS; field++) {
		if (step->pinned & BIT(field))
			model->value[field] =
				run->tpl->ranges[step->value[field].first].low;
		else if (exact && event->value[field] != model->value[field])
			unchanged = false;
	}
	if (!result_known && failed != model->failed)
		unchanged = false;

	if (!pass_bit(coder, &model->unchanged, unchanged)) {
		if (!pass_bit(coder, &model->same_key, event->key == model->key))
			model->key = ell_coder_bits(coder, KEY_BITS, event->key);
#pragma GCC unroll 5
		for (int field = 0; field < ELL_FIELDS; field++)
			if (carried & BIT(field))
				pass_value(run, model, field, event->value[field]);
		if (!result_known)
			model->failed = pass_bit(coder, &model->fails, failed);
	}
	if (result_known)
		model->failed = ell_is_error(model->value[ELL_EXIT]);
}

static void pass_address(struct ell_run *run, const struct ell_event *event)
{
	struct v1 *v1 = run->learned;
	struct ell_coder *coder = &run->coder;
	bool same = event->address_len == v1->address_len &&
		    !memcmp(event->address, v1->address, v1->address_len);

	if (pass_bit(coder, &v1->shared.address, same))
		return;
	v1->address_len = ell_coder_bits(coder, 8, event->address_len);
	if (v1->address_len > ELL_MAX_ADDRESS) {
		v1->address_len = 0;
		coder->bytes.failed = true;
	}
	for (int i = 0; i < v1->address_len; i++)
		v1->address[i] = ell_coder_bits(coder, 8, event->address[i]);
}

/* Leaves what the event carried in the model of its step. */
static void pass_event(struct ell_run *run, struct ell_event *event)
{
	struct v1 *v1 = run->learned;
	const struct ell_step *step;
	struct step_model *model;

	pass_path(run, event);
	step = &run->tpl->steps[event->step];
	model = model_of(run, event->step);
	if (step->flags & ELL_STEP_FULL)
		return;

	if (run->header.mode == ELL_EXACT)
		pass_time(run, model, event);
	pass_values(run, model, step, event);
	if (step->flags & ELL_STEP_ANY_ADDRESS)
		pass_address(run, event);
	v1->latest = event->step;
}

static size_t v1_bytes(const struct ell_template *tpl)
{
	return sizeof(struct v1) + tpl->step_count * sizeof(struct step_model) +
	       tpl->edge_count * sizeof(struct odds);
}

static void v1_reset(struct ell_run *run)
{
	const struct ell_slice edges = run->tpl->steps[0].edges;
	struct v1 *v1 = run->learned;

	v1->steps[0] = (struct step_model){ .epoch = ++v1->epoch };
	memset(edge_odds(run) + edges.first, 0, edges.count * sizeof(struct odds));
	v1->latest = 0;
	v1->state = run->header.state;
	v1->time = run->header.start;
	v1->address_len = 0;
	if (run->header.mode == ELL_EXACT)
		memset(&v1->shared, 0, sizeof(v1->shared));
	else
		v1->shared.address = (struct odds){ 0 };
	model_of(run, v1->state);
}

static int v1_decode(struct ell_run *run, struct ell_event *event)
{
	struct v1 *v1 = run->learned;
	const struct step_model *model;
	const struct ell_step *step;
	const u8 *address;

	pass_event(run, event);
	step = &run->tpl->steps[event->step];
	model = &v1->steps[event->step];

	event->nr = step->nr;
	if (step->flags & ELL_STEP_FULL)
		return 0;

	event->flags |= ELL_HELD | (model->failed ? ELL_FAILED : 0);
	event->wall = v1->time * ELL_NS_PER_US;
	event->idle = event->flags & ELL_FIRST ? model->idle : 0;
	event->key = model->key;
	memcpy(event->value, model->value, sizeof(event->value));
	if (step->flags & ELL_STEP_ANY_ADDRESS) {
		address = v1->address;
		event->address_len = v1->address_len;
	} else {
		address = run->tpl->pool + step->address.first;
		event->address_len = step->address.count;
	}
	memcpy(event->address, address, event->address_len);

	if (run->coder.bytes.failed ||
	    v1->time - run->header.start > run->header.span)
		return -EBADMSG;
	return 0;
}

const struct ell_model ell_v1 = {
	.version = 1,
	.slack = 640,
	.bytes = v1_bytes,
	.reset = v1_reset,
	.encode = pass_event,
	.decode = v1_decode,
};
