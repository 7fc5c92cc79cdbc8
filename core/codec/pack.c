// SPDX-License-Identifier: GPL-2.0

#include "checksum.h"
#include "pack.h"
#include "pack_v1.h"

/* Readers count numbers and times in signed words. */
#define LAST_NUMBER	(1ULL << 60)
#define END_OF_TIME	(U64_MAX / 2)

size_t ell_pack_model_bytes(void)
{
	return ell_pack_v1_bytes();
}

int ell_pack_init(struct ell_pack *pack, const struct ell_files *files)
{
	pack->version = files ? 2 : 1;
	pack->naming.files = files;
	pack->learned = ell_alloc(ell_pack_model_bytes());
	return pack->learned ? 0 : -ENOMEM;
}

void ell_pack_destroy(struct ell_pack *pack)
{
	ell_free(pack->learned);
}

static void pass_pack_header(struct ell_pack *pack, struct ell_bytes *b)
{
	pack->abi = ell_bytes_number(b, pack->abi, ELL_ABIS - 1);
	pack->start = ell_bytes_number(b, pack->start, END_OF_TIME);
}

static void sum_pack(const struct ell_pack *pack, const u8 *packed, size_t size,
		     u8 out[ELL_CHECKSUM_SIZE])
{
	const u64 label[] = { pack->label.bind, pack->label.first, pack->label.events };

	ell_checksum(ELL_CHECKSUM_SEED, label, ARRAY_SIZE(label), packed, size, out);
}

static void reset_models(struct ell_pack *pack)
{
	ell_pack_v1_reset(pack);
	ell_naming_reset(&pack->naming);
	memset(&pack->guess, 0, sizeof(pack->guess));
}

/* @event has all but its file. Return this pack's number for that. */
static u8 pass_file(struct ell_pack *pack, const struct ell_event *event)
{
	u8 *guess = &pack->guess.file[(event->nr * 37 + (u32)event->value[ELL_A0]) % ELL_PACK_GUESSES];
	struct ell_naming *naming = &pack->naming;

	if (!ell_pass_bit(&pack->coder, &pack->guess.right[!!*guess],
			  ell_naming_number(naming, event->file) == *guess))
		*guess = ell_pass_file(&pack->coder, naming, event->file, NULL, false);
	if (*guess)
		naming->latest = *guess;
	return *guess;
}

void ell_pack_begin(struct ell_pack *pack, enum ell_abi abi, size_t room,
		    const struct ell_event *first)
{
	pack->label.first = first->seq;
	pack->label.events = 0;
	pack->deviations = 0;
	pack->abi = abi;
	pack->start = first->wall;
	pack->room = room < ELL_MAX_PACKED ? room : ELL_MAX_PACKED;
	ell_coder_begin(&pack->coder, ell_bytes_writer(pack->body, sizeof(pack->body)));
	reset_models(pack);
}

bool ell_pack_is_full(const struct ell_pack *pack, const struct ell_event *next)
{
	size_t slack = ELL_PACK_V1_SLACK +
		       (pack->version > 1 && next->file ? ELL_NAMING_SLACK : 0);

	return pack->label.events == ELL_MAX_PACK || pack->deviations == ELL_MAX_PACK_DEVIATIONS ||
	       pack->naming.count == ELL_NAMING_FILES || pack->coder.bytes.at + slack > pack->room;
}

void ell_pack_add(struct ell_pack *pack, const struct ell_event *event,
		  const struct ell_pack_deviation *deviation)
{
	ell_pack_v1_encode(pack, event, deviation);
	if (pack->version > 1)
		pass_file(pack, event);
	pack->label.events++;
	pack->deviations += !!deviation->reason[0];
}

int ell_pack_finish(struct ell_pack *pack, u8 *packed)
{
	struct ell_bytes b = ell_bytes_writer(packed, pack->room);
	u8 sum[ELL_CHECKSUM_SIZE];

	ell_coder_finish(&pack->coder);
	pass_pack_header(pack, &b);
	ell_bytes_raw(&b, pack->body, pack->coder.bytes.at);
	sum_pack(pack, packed, b.at, sum);
	ell_bytes_raw(&b, sum, sizeof(sum));
	return b.failed || pack->coder.bytes.failed ? -E2BIG : (int)b.at;
}

int ell_pack_open(struct ell_pack *pack, u32 version, const struct ell_pack_label *label,
		  const u8 *packed, size_t size)
{
	struct ell_bytes b = ell_bytes_reader(packed, size - ELL_CHECKSUM_SIZE);
	u8 sum[ELL_CHECKSUM_SIZE];

	if (size < sizeof(sum) || size > ELL_MAX_PACKED || !label->bind || !label->first ||
	    !label->events || label->events > ELL_MAX_PACK)
		return -EBADMSG;
	pack->version = version;
	pack->label = *label;
	pack->deviations = 0;
	sum_pack(pack, packed, b.size, sum);
	pass_pack_header(pack, &b);
	if (b.failed || memcmp(sum, packed + b.size, sizeof(sum)) != 0)
		return -EBADMSG;
	ell_coder_begin(&pack->coder, b);
	reset_models(pack);
	return 0;
}

int ell_pack_next(struct ell_pack *pack, struct ell_event *event,
		  struct ell_pack_deviation *deviation)
{
	ell_pack_v1_decode(pack, event, deviation);
	if (pack->version > 1)
		event->file = pass_file(pack, event);
	pack->deviations += !!deviation->reason[0];
	if (pack->coder.bytes.failed || pack->deviations > ELL_MAX_PACK_DEVIATIONS ||
	    event->seq > LAST_NUMBER || event->wall > END_OF_TIME ||
	    deviation->at > LAST_NUMBER || deviation->wall > END_OF_TIME)
		return -EBADMSG;
	return 0;
}
