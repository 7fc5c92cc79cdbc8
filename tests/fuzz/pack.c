// SPDX-License-Identifier: GPL-2.0
/*
 * Any pack is refused, or decodes to events that encode and decode to the same.
 * The input is a count of events, which also chooses the version, then a pack without its checksum.
 */

#include "exercise.h"

/* For sum_pack(): a forger can compute it, so the fuzzer must get past it too. */
#include "../../core/codec/pack.c"

static struct ell_pack_deviation deviations[256], deviation;
static struct ell_event events[256], event;
static struct ell_pack given, again;
static struct ell_files files;
static u8 bytes[ELL_MAX_PACKED];

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct ell_pack_label label = { .bind = 1, .first = 1 };
	u32 count = 0;
	int length;

	if (!given.learned)
		require(!ell_pack_init(&given, NULL) && !ell_pack_init(&again, &files));
	if (!size || size - 1 + ELL_CHECKSUM_SIZE > sizeof(bytes))
		return 0;
	label.events = *data++;
	memcpy(bytes, data, --size);
	given.label = label;
	sum_pack(&given, bytes, size, bytes + size);
	if (ell_pack_open(&given, 1 + label.events % 2, &label, bytes, size + ELL_CHECKSUM_SIZE))
		return 0;

	forget_files(&files);
	for (; count < label.events && !ell_pack_next(&given, &events[count], &deviations[count]);
	     count++) {
		keep_file(&files, &given.naming, &events[count]);
		if (!count)
			ell_pack_begin(&again, given.abi, ELL_MAX_PACKED, events);
		if (ell_pack_is_full(&again, &events[count]))
			break;
		ell_pack_add(&again, &events[count], &deviations[count]);
	}
	if (!count)
		return 0;
	again.label.bind = 1;
	length = ell_pack_finish(&again, bytes);
	require(length > 0 && !ell_pack_open(&given, again.version, &again.label, bytes, length));
	for (u32 i = 0; i < count; i++) {
		require(!ell_pack_next(&given, &event, &deviation));
		require_same_file(&files, &given.naming, &event, &events[i]);
		require(!memcmp(&event, &events[i], sizeof(event)));
		require(!strcmp(deviation.reason, deviations[i].reason));
	}
	return 0;
}
