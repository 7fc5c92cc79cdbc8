// SPDX-License-Identifier: GPL-2.0
/*
 * The model of runs whose packed field begins "v2.". Stored logs depend on every
 * guess, constant and rounding here, so a better model is another file.
 *
 * Beyond what version 1 carries, an event has its file and descriptor in every
 * mode, and an open or a close has all its values.
 */

#include "times.h"
#include "v2.h"

#define KEY_BITS	3
#define LARGE		(1 << 8)
#define VARINT_SIZE	10
#define ALL_FIELDS	(BIT(ELL_FIELDS) - 1)

_Static_assert(ELL_MAX_KEYS == 1 << KEY_BITS && ELL_FIELDS == 5 && ELL_MAX_ADDRESS == 128,
	       "version 2 is made for these limits");

/* What a step did last time is the guess for what it does next. */
struct step_model {
	u64 epoch;
	u64 value[ELL_FIELDS], former[ELL_FIELDS];
	u8 key, file, former_file;
	bool failed, met;
	struct ell_odds unchanged, same_file, same[2][ELL_FIELDS], same_key, fails;
	struct ell_step_times times;
};

struct v2 {
	u64 epoch;		/* counts runs, to reset the steps lazily */
	u16 state;
	u16 latest;		/* the latest step that carried values */
	bool skips;		/* the next event is the anchor */
	u8 address_len;
	u8 address[ELL_MAX_ADDRESS];
	struct {
		struct ell_odds address, byte, file_returns, large;
		struct ell_odds echo[2], returns[ELL_FIELDS], strides[ELL_FIELDS];
		u64 stride[ELL_FIELDS];		/* the latest change of any step */
		struct ell_lengths value[ELL_FIELDS];
	} shared;
	struct ell_times times;
	struct step_model steps[];	/* and after them, the odds of each edge */
};

static struct ell_odds *odds_of_edges(const struct ell_run *run)
{
	return (struct ell_odds *)(((struct v2 *)run->learned)->steps + run->tpl->step_count);
}

/* A step that is new to this run takes over what the previous event's has learned. */
static __always_inline struct step_model *enter(struct ell_run *run, u16 step)
{
	const struct ell_slice edges = run->tpl->steps[step].edges;
	struct v2 *v2 = run->learned;
	struct step_model *model = &v2->steps[step];

	if (model->epoch != v2->epoch) {
		*model = v2->steps[v2->latest];
		model->met = false;
		memset(odds_of_edges(run) + edges.first, 0, edges.count * sizeof(struct ell_odds));
	}
	return model;
}

static __always_inline u16 pass_successor(struct ell_run *run, u16 from, u16 to)
{
	const struct ell_slice edges = run->tpl->steps[from].edges;
	const u16 *edge = run->tpl->edges + edges.first, *last = edge + edges.count - 1;
	struct ell_odds *odds = odds_of_edges(run) + edges.first;

	while (edge < last && !ell_pass_bit(&run->coder, odds++, *edge == to))
		edge++;
	return *edge;
}

/* Which values an event of this step has in the record, a bit for each. */
static __always_inline unsigned int carried_by(const struct ell_run *run,
					       const struct ell_step *step, u8 file)
{
	if (run->header.mode == ELL_EXACT || step->whole)
		return ALL_FIELDS & ~step->pinned;
	return file ? BIT(ELL_A0) & ~step->pinned : 0;
}

static void pass_change(struct ell_run *run, struct step_model *model, bool other_file, int field,
			u64 value)
{
	struct ell_coder *coder = &run->coder;
	struct v2 *v2 = run->learned;
	u64 *now = &model->value[field], last = *now, former = model->former[field];
	/* A read or a write mostly returns its count, and a spare register is often a copy. */
	u64 echo = model->value[ELL_A2], *stride = &v2->shared.stride[field];

	if (ell_pass_bit(coder, &model->same[other_file][field], value == last))
		return;
	model->former[field] = last;
	if (field >= ELL_A3 && ell_pass_bit(coder, &v2->shared.echo[field - ELL_A3], value == echo))
		*now = echo;
	else if (model->met && ell_pass_bit(coder, &v2->shared.returns[field], value == former))
		*now = former;
	else if (*stride && ell_pass_bit(coder, &v2->shared.strides[field], value == last + *stride))
		*now = last + *stride;
	else if (!model->met && run->literals.at + VARINT_SIZE <= ELL_RUN_LITERALS &&
		 ell_pass_bit(coder, &v2->shared.large, ell_zigzag(value - last) >= LARGE))
		*now = last + ell_unzigzag(ell_bytes_number(&run->literals, ell_zigzag(value - last),
							    U64_MAX));
	else
		*now = ell_pass_near(coder, &v2->shared.value[field], last, value);
	*stride = *now - last;
}

/* Return true if it is not the file that the step last had. */
static bool pass_step_file(struct ell_run *run, struct step_model *model,
			   const struct ell_step *step, const struct ell_event *event)
{
	u32 number = ell_naming_number(run->naming, event->file);
	u8 last = model->file, former = model->former_file;
	struct ell_coder *coder = &run->coder;
	struct v2 *v2 = run->learned;

	if (model->met && ell_pass_bit(coder, &model->same_file, number == last))
		return false;
	model->former_file = model->met ? last : 0;
	if (model->met && former && ell_pass_bit(coder, &v2->shared.file_returns, number == former))
		model->file = former;
	else
		model->file = ell_pass_file(coder, run->naming, event->file,
					    ell_step_file(run->tpl, step),
					    run->header.mode == ELL_MATCH);
	return model->file != last;
}

static noinline void pass_changes(struct ell_run *run, struct step_model *model,
				  const struct ell_step *step, const struct ell_event *event)
{
	bool other_file = pass_step_file(run, model, step, event);
	struct ell_coder *coder = &run->coder;
	unsigned int carried;

	if (!ell_pass_bit(coder, &model->same_key, event->key == model->key))
		model->key = ell_coder_bits(coder, KEY_BITS, event->key);

	carried = carried_by(run, step, model->file);
	for (int field = 0; field < ELL_FIELDS; field++) {
		if (step->pinned & BIT(field))
			model->value[field] = run->tpl->ranges[step->value[field].first].low;
		else if (carried & BIT(field))
			pass_change(run, model, other_file, field, event->value[field]);
	}
	if ((carried | step->pinned) & BIT(ELL_EXIT))
		model->failed = ell_is_error(model->value[ELL_EXIT]);
	else
		model->failed = ell_pass_bit(coder, &model->fails, event->flags & ELL_FAILED);
}

static __always_inline bool is_unchanged(const struct ell_run *run, const struct step_model *model,
					 const struct ell_step *step, const struct ell_event *event)
{
	unsigned int carried = carried_by(run, step, model->file);

#pragma GCC unroll 5
	for (int field = 0; field < ELL_FIELDS; field++)
		if (event->value[field] != model->value[field] && carried & BIT(field))
			return false;
	return event->key == model->key && !!(event->flags & ELL_FAILED) == model->failed &&
	       ell_naming_number(run->naming, event->file) == model->file;
}

/* It is guessed from the step's host, or else from the last. */
static void pass_peer(struct ell_run *run, const struct ell_step *step,
		      const struct ell_event *event)
{
	struct ell_coder *coder = &run->coder;
	struct v2 *v2 = run->learned;

	if (ell_pass_bit(coder, &v2->shared.address,
			 event->address_len == v2->address_len &&
			 !memcmp(event->address, v2->address, v2->address_len)))
		return;
	memcpy(v2->address, run->tpl->pool + step->address.first, step->address.count);
	v2->address_len = ell_at_most(coder, ell_coder_bits(coder, 8, event->address_len),
				      ELL_MAX_ADDRESS);
	for (int i = 0; i < v2->address_len; i++)
		if (!ell_pass_bit(coder, &v2->shared.byte, event->address[i] == v2->address[i]))
			v2->address[i] = ell_coder_bits(coder, 8, event->address[i]);
}

/* Return the step's model, which is left with what the event carried; or NULL if that is nothing. */
static __always_inline struct step_model *pass(struct ell_run *run, struct ell_event *event)
{
	struct v2 *v2 = run->learned;
	const struct ell_step *step;
	struct step_model *model;

	if (v2->state)
		v2->state = pass_successor(run, v2->state, event->flags & ELL_FIRST ? 0 : event->step);
	if (!v2->state) {
		event->flags |= ELL_FIRST;
		v2->state = pass_successor(run, 0, event->step);
	}
	event->step = v2->state;
	step = &run->tpl->steps[event->step];
	model = enter(run, event->step);
	if (v2->skips || step->flags & ELL_STEP_FULL) {
		v2->skips = false;
		return NULL;
	}

	if (run->header.mode == ELL_EXACT)
		ell_pass_times(&run->coder, &v2->times, &model->times, model->met, event);
	if (!model->met ||
	    !ell_pass_bit(&run->coder, &model->unchanged, is_unchanged(run, model, step, event)))
		pass_changes(run, model, step, event);
	if (step->flags & (ELL_STEP_ANY_ADDRESS | ELL_STEP_HOST))
		pass_peer(run, step, event);
	if (model->file)
		run->naming->latest = model->file;
	model->met = true;
	v2->latest = event->step;
	return model;
}

static void v2_encode(struct ell_run *run, struct ell_event *event)
{
	pass(run, event);
}

static int v2_decode(struct ell_run *run, struct ell_event *event)
{
	const struct step_model *model = pass(run, event);
	const struct ell_step *step = &run->tpl->steps[event->step];
	const u8 *address = run->tpl->pool + step->address.first;
	const struct v2 *v2 = run->learned;

	event->nr = step->nr;
	if (!model)
		return 0;
	event->flags |= ELL_HELD | (model->failed ? ELL_FAILED : 0);
	event->wall = v2->times.now * ELL_NS_PER_US;
	event->key = model->key;
	event->file = model->file;
	event->carried = carried_by(run, step, model->file);
	for (int field = 0; field < ELL_FIELDS; field++)
		if ((event->carried | step->pinned) & BIT(field))
			event->value[field] = model->value[field];

	event->address_len = step->address.count;
	if (step->flags & (ELL_STEP_ANY_ADDRESS | ELL_STEP_HOST)) {
		address = v2->address;
		event->address_len = v2->address_len;
	}
	memcpy(event->address, address, event->address_len);
	return run->coder.bytes.failed || run->literals.failed ||
	       v2->times.now - run->header.start > run->header.span ? -EBADMSG : 0;
}

static size_t v2_bytes(const struct ell_template *tpl)
{
	return sizeof(struct v2) + tpl->step_count * sizeof(struct step_model) +
	       tpl->edge_count * sizeof(struct ell_odds);
}

static void v2_reset(struct ell_run *run)
{
	const struct ell_slice edges = run->tpl->steps[0].edges;
	struct v2 *v2 = run->learned;
	u64 epoch = v2->epoch + 1;

	memset(v2, 0, offsetof(struct v2, times));
	memset(odds_of_edges(run) + edges.first, 0, edges.count * sizeof(struct ell_odds));
	v2->epoch = epoch;
	v2->steps[0] = (struct step_model){ .epoch = epoch };
	v2->state = run->header.state;
	v2->skips = run->header.anchored;
	v2->times.now = run->header.start;
	if (run->header.mode == ELL_EXACT)
		ell_times_reset(&v2->times, run->header.start);
	ell_naming_reset(run->naming);
	enter(run, v2->state);
}

const struct ell_model ell_v2 = {
	.version = 2,
	.slack = 800 + ELL_NAMING_SLACK + ELL_RUN_LITERALS,
	.bytes = v2_bytes,
	.reset = v2_reset,
	.encode = v2_encode,
	.decode = v2_decode,
};
