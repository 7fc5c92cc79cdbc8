// SPDX-License-Identifier: GPL-2.0

#include "checksum.h"
#include "run.h"
#include "v1.h"
#include "v2.h"

static const struct ell_model *const models[ELL_RUN_VERSION] = { &ell_v1, &ell_v2 };

size_t ell_run_bytes(const struct ell_template *tpl, u32 version)
{
	return models[version - 1]->bytes(tpl) + (version > 1 ? sizeof(struct ell_naming) : 0);
}

int ell_run_init(struct ell_run *run, const struct ell_template *tpl, u32 version,
		 const struct ell_files *files)
{
	run->tpl = tpl;
	run->model = models[version - 1];
	run->learned = ell_alloc(run->model->bytes(tpl));
	if (!run->learned || version == 1)
		return run->learned ? 0 : -ENOMEM;
	run->naming = ell_alloc(sizeof(*run->naming));
	if (!run->naming)
		return -ENOMEM;
	run->naming->files = files;
	return 0;
}

void ell_run_destroy(struct ell_run *run)
{
	ell_free(run->naming);
	ell_free(run->learned);
}

static void pass_header(struct ell_run *run, struct ell_bytes *b)
{
	const u64 end_of_time = U64_MAX / 2 / ELL_NS_PER_US;
	struct ell_run_header *h = &run->header;

	h->mode = ell_bytes_number(b, h->mode, ELL_EXACT);
	h->state = ell_bytes_number(b, h->state, run->tpl->step_count - 1);
	if (run->model->version > 1)
		h->anchored = ell_bytes_number(b, h->anchored, 1);
	h->start = ell_bytes_number(b, h->start, end_of_time);
	/* From version 2 on, events that have times need no bounds. */
	if (run->model->version == 1 || h->mode != ELL_EXACT)
		h->span = ell_bytes_number(b, h->span, end_of_time - h->start);
	else if (b->reading)
		h->span = end_of_time - h->start;
	if (h->mode == ELL_EXACT)
		return;
	h->longest = ell_bytes_number(b, h->longest, end_of_time);
	h->period.least = ell_bytes_number(b, h->period.least, end_of_time);
	h->period.most = h->period.least +
		ell_bytes_number(b, h->period.most - h->period.least, end_of_time);
}

static void pass_literals(struct ell_run *run, struct ell_bytes *b)
{
	size_t size;

	if (run->model->version == 1)
		return;
	size = ell_bytes_number(b, run->literals.at, ELL_RUN_LITERALS);
	ell_bytes_raw(b, run->literal_bytes, size);
	if (b->reading)
		run->literals = ell_bytes_reader(run->literal_bytes, size);
}

static void checksum(const struct ell_run *run, const u8 *packed, size_t size,
		     u8 out[ELL_CHECKSUM_SIZE])
{
	const u64 label[] = { run->label.bind, run->label.ident, run->label.first,
			      run->label.events };

	ell_checksum(ell_checksum_mix(ELL_CHECKSUM_SEED, run->tpl->hash, ELL_HASH_SIZE), label,
		     ARRAY_SIZE(label), packed, size, out);
}

void ell_run_begin(struct ell_run *run, enum ell_mode mode, u16 state, bool anchored,
		   const struct ell_event *first)
{
	run->label.first = first->seq;
	run->label.events = 0;
	run->header = (struct ell_run_header){
		.mode = mode,
		.state = state,
		.anchored = anchored,
		.start = div_u64(first->wall, ELL_NS_PER_US),
	};
	ell_coder_begin(&run->coder, ell_bytes_writer(run->body, sizeof(run->body)));
	run->literals = ell_bytes_writer(run->literal_bytes, sizeof(run->literal_bytes));
	run->model->reset(run);
}

int ell_run_finish(struct ell_run *run, u8 *packed)
{
	struct ell_bytes b = ell_bytes_writer(packed, ELL_MAX_PACKED);
	u8 sum[ELL_CHECKSUM_SIZE];

	ell_coder_finish(&run->coder);
	pass_header(run, &b);
	pass_literals(run, &b);
	ell_bytes_raw(&b, run->body, run->coder.bytes.at);
	checksum(run, packed, b.at, sum);
	ell_bytes_raw(&b, sum, sizeof(sum));
	return b.failed || run->coder.bytes.failed ? -E2BIG : (int)b.at;
}

int ell_run_open(struct ell_run *run, const struct ell_run_label *label,
		 const u8 *packed, size_t size)
{
	u8 sum[ELL_CHECKSUM_SIZE];
	struct ell_bytes b;

	if (size < sizeof(sum) || size > ELL_MAX_PACKED || !label->events ||
	    label->events > ELL_MAX_RUN)
		return -EBADMSG;
	size -= sizeof(sum);
	run->label = *label;
	checksum(run, packed, size, sum);
	if (memcmp(sum, packed + size, sizeof(sum)) != 0)
		return -EBADMSG;

	b = ell_bytes_reader(packed, size);
	run->header = (struct ell_run_header){ 0 };
	pass_header(run, &b);
	pass_literals(run, &b);
	if (b.failed || run->header.mode < ELL_MATCH)
		return -EBADMSG;
	ell_coder_begin(&run->coder, b);
	run->model->reset(run);
	return 0;
}

int ell_run_next(struct ell_run *run, struct ell_event *event)
{
	memset(event, 0, sizeof(*event));
	event->seq = run->label.first++;
	return run->model->decode(run, event);
}
