// SPDX-License-Identifier: GPL-2.0
/*
 * Any run is refused, or decodes to events that encode and decode to the same.
 * The input is a count of events, then a run without its checksum.
 */

#include "../../core/compiler/parse.h"
#include "exercise.h"

/* For checksum(): a forger can compute it, so the fuzzer must get past it too. */
#include "../../core/codec/run.c"

static const char text[] =
	"ellipsis-template 1\nname n\nexe /e\nthread t\narch aarch64\n"
	"start -> a b\n"
	"a: write a0=3 a2=1..9 times=1..99 -> a b c end\n"
	"b: sendto a0=4 addr=* exit=-11|0.. -> a d end\n"
	"c: close full -> a\n"
	"d: recvfrom addr=0200 a0=1 a1=2 a2=3 a3=4 exit=5 -> end b\n";

static struct ell_run run, again;

static void set_up(void)
{
	static u8 table[ELL_MAX_TABLE];
	struct ell_template *tpl;
	struct ell_error error;
	int size = ell_template_compile((const u8 *)text, strlen(text), table, &error);

	require(size > 0 && !ell_template_unpack(table, size, &tpl));
	require(!ell_run_init(&run, tpl, 1) && !ell_run_init(&again, tpl, 1));
}

static void round_trip(struct ell_event *events, u32 count)
{
	static u8 packed[ELL_MAX_PACKED];
	struct ell_event event;
	u32 added = 0;
	int size;

	event = (struct ell_event){ .wall = run.header.start * ELL_NS_PER_US };
	ell_run_begin(&again, run.header.mode, run.header.state, &event);
	for (; added < count && !ell_run_is_full(&again); added++)
		ell_run_add(&again, &events[added]);
	again.header.span = run.header.span;
	size = ell_run_finish(&again, packed);
	require(size > 0 && !ell_run_open(&run, &again.label, packed, size));
	for (u32 i = 0; i < added; i++) {
		require(!ell_run_next(&run, &event));
		require(!memcmp(&event, &events[i], sizeof(event)));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static u8 packed[ELL_MAX_PACKED];
	static struct ell_event events[256];
	struct ell_run_label label = { 0 };
	u32 count = 0;

	if (!run.tpl)
		set_up();
	if (!size || size - 1 + ELL_CHECKSUM_SIZE > sizeof(packed))
		return 0;
	label.events = *data++;
	memcpy(packed, data, --size);
	run.label = label;
	checksum(&run, packed, size, packed + size);
	if (ell_run_open(&run, &label, packed, size + ELL_CHECKSUM_SIZE))
		return 0;

	while (count < label.events && !ell_run_next(&run, &events[count])) {
		require(events[count].key < ELL_MAX_KEYS);
		require(events[count++].address_len <= ELL_MAX_ADDRESS);
	}
	if (count)
		round_trip(events, count);
	return 0;
}
