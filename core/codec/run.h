/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The codec of run records: consecutive accepted events, packed.
 *
 * Every mode carries the path through the template, and each event's key,
 * success and unpinned address. ELL_EXACT adds its time and unpinned values.
 * A record depends on its template and on no other record. It may begin and
 * end in mid-iteration, so that an iteration can be larger than a record.
 *
 * This is the frame: a header, the coded events and a checksum. How an event is
 * coded is up to a model, which the prefix of the packed field names.
 */
#ifndef ELLIPSIS_RUN_H
#define ELLIPSIS_RUN_H

#include "naming.h"

/* Each version from 1 up to this has a model. A template is written with that of its own. */
#define ELL_RUN_VERSION	2
#define ELL_RUN_LITERALS	256

/* What a record says in plain text. Its checksum covers these too. */
struct ell_run_label {
	u32 bind;
	u32 ident;
	u64 first;	/* number of the first event */
	u32 events;
};

/* Times are in microseconds. */
struct ell_run_header {
	enum ell_mode mode;
	u16 state;		/* before the first event */
	bool anchored;		/* from version 2 on: that event is logged in full */
	u64 start;		/* wall clock of the first event */
	u64 span;		/* from there to the latest */
	/* Where events carry no time, what the profiler needs of it; 0 if none. */
	u64 longest;		/* duration */
	struct ell_window period;
};

struct ell_run;

struct ell_model {
	u32 version;
	/* More than a header, a checksum and the costliest event take together. */
	u32 slack;
	/* The size of run->learned, which is all zeros at first. */
	size_t (*bytes)(const struct ell_template *tpl);
	/* A run begins, and its header has the mode, the state and the start. */
	void (*reset)(struct ell_run *run);
	void (*encode)(struct ell_run *run, struct ell_event *event);
	/* @event is all zeros but for its number. Returns 0 or -EBADMSG. */
	int (*decode)(struct ell_run *run, struct ell_event *event);
};

struct ell_run {
	const struct ell_template *tpl;
	struct ell_run_label label;
	struct ell_run_header header;

	struct ell_coder coder;
	const struct ell_model *model;
	void *learned;		/* the model's own */
	struct ell_naming *naming;	/* from version 2 on */
	/*
	 * So are these: large values that come new to a run, such as pointers. They are
	 * as a rule the same in the next, where a compressor finds them if they are plain bytes.
	 */
	struct ell_bytes literals;
	u8 literal_bytes[ELL_RUN_LITERALS];
	u8 body[ELL_MAX_PACKED];
};

/* @version is from 1 to ELL_RUN_VERSION. Only an encoder has @files. */
int ell_run_init(struct ell_run *run, const struct ell_template *tpl, u32 version,
		 const struct ell_files *files);
void ell_run_destroy(struct ell_run *run);
size_t ell_run_bytes(const struct ell_template *tpl, u32 version);

/* Encoding. Each event has its step set; @packed has ELL_MAX_PACKED bytes. */
void ell_run_begin(struct ell_run *run, enum ell_mode mode, u16 state, bool anchored,
		   const struct ell_event *first);

static inline bool ell_run_is_full(const struct ell_run *run)
{
	return run->label.events == ELL_MAX_RUN ||
	       run->coder.bytes.at > ELL_MAX_PACKED - run->model->slack ||
	       (run->naming && run->naming->count == ELL_NAMING_FILES);
}

static inline void ell_run_add(struct ell_run *run, struct ell_event *event)
{
	u64 span = div_u64(event->wall, ELL_NS_PER_US) - run->header.start;

	run->model->encode(run, event);
	run->label.events++;
	if (span > run->header.span)
		run->header.span = span;
}

int ell_run_finish(struct ell_run *run, u8 *packed);

/* Decoding. Both return 0 or -EBADMSG. Read label->events events. */
int ell_run_open(struct ell_run *run, const struct ell_run_label *label,
		 const u8 *packed, size_t size);
int ell_run_next(struct ell_run *run, struct ell_event *event);

#endif
