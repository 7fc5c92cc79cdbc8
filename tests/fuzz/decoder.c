// SPDX-License-Identifier: GPL-2.0
/*
 * Any run is refused, or decodes to events that encode and decode to the same.
 * The input is a version, a count of events, then a run without its checksum.
 */

#include "../../core/compiler/parse.h"
#include "exercise.h"

/* For checksum(): a forger can compute it, so the fuzzer must get past it too. */
#include "../../core/codec/run.c"

#define HEAD	"\nname n\nexe /e\nthread t\narch aarch64\nstart -> a b\n"

static const char *const texts[ELL_RUN_VERSION] = {
	"ellipsis-template 1" HEAD
	"a: write a0=3 a2=1..9 times=1..99 -> a b c end\n"
	"b: sendto a0=4 addr=* exit=-11|0.. -> a d end\n"
	"c: close full -> a\n"
	"d: recvfrom addr=0200 a0=1 a1=2 a2=3 a3=4 exit=5 -> end b\n",

	"ellipsis-template 2" HEAD
	"a: write file=/logs/*.BIN a2=1..9 times=1..99 -> a b c e end\n"
	"b: sendto file=udp addr=192.0.2.1:* exit=-11|0.. -> a d end\n"
	"c: openat file=/setting -> d\n"
	"d: close file=/setting -> end b\n"
	"e: mmap full -> a\n",
};

static struct ell_run decoders[ELL_RUN_VERSION], encoders[ELL_RUN_VERSION];
static struct ell_files files;

static void set_up(u32 version)
{
	static u8 table[ELL_MAX_TABLE];
	const char *text = texts[version - 1];
	struct ell_template *tpl;
	struct ell_error error;
	int size = ell_template_compile((const u8 *)text, strlen(text), table, &error);

	require(size > 0 && !ell_template_unpack(table, size, &tpl));
	require(!ell_run_init(&decoders[version - 1], tpl, version, NULL));
	require(!ell_run_init(&encoders[version - 1], tpl, version, &files));
}

static void round_trip(struct ell_run *run, struct ell_run *again, struct ell_event *events,
		       u32 count)
{
	static u8 packed[ELL_MAX_PACKED];
	struct ell_event event = { .wall = run->header.start * ELL_NS_PER_US };
	u32 added = 0;
	int size;

	ell_run_begin(again, run->header.mode, run->header.state, run->header.anchored, &event);
	for (; added < count && !ell_run_is_full(again); added++)
		ell_run_add(again, &events[added]);
	again->header.span = run->header.span;
	size = ell_run_finish(again, packed);
	require(size > 0 && !ell_run_open(run, &again->label, packed, size));
	for (u32 i = 0; i < added; i++) {
		require(!ell_run_next(run, &event));
		require_same_file(&files, run->naming, &event, &events[i]);
		require(!memcmp(&event, &events[i], sizeof(event)));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static u8 packed[ELL_MAX_PACKED];
	static struct ell_event events[256];
	struct ell_run_label label = { 0 };
	u32 count = 0, version;
	struct ell_run *run;

	if (size < 2 || size - 2 + ELL_CHECKSUM_SIZE > sizeof(packed))
		return 0;
	version = 1 + *data++ % ELL_RUN_VERSION;
	run = &decoders[version - 1];
	if (!run->tpl)
		set_up(version);
	label.events = *data++;
	size -= 2;
	memcpy(packed, data, size);
	run->label = label;
	checksum(run, packed, size, packed + size);
	if (ell_run_open(run, &label, packed, size + ELL_CHECKSUM_SIZE))
		return 0;

	forget_files(&files);
	while (count < label.events && !ell_run_next(run, &events[count])) {
		require(events[count].key < ELL_MAX_KEYS);
		require(events[count].address_len <= ELL_MAX_ADDRESS);
		keep_file(&files, run->naming, &events[count++]);
	}
	if (count)
		round_trip(run, &encoders[version - 1], events, count);
	return 0;
}
