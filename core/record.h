/* SPDX-License-Identifier: GPL-2.0 */
/* The text of every record that Ellipsis writes; see docs/log-format.md. */
#ifndef ELLIPSIS_RECORD_H
#define ELLIPSIS_RECORD_H

#include "auxiliary.h"
#include "codec/pack.h"
#include "codec/run.h"

/* A log with no pack and no template of version 2 still says that it is of version 1. */
#define ELL_LOG_VERSION	3

enum ell_record_type {
	ELL_SYSCALL = 1300,
	ELL_PATH = 1302,
	ELL_CONFIG_CHANGE = 1305,
	ELL_SOCKADDR = 1306,
	ELL_CWD = 1307,
	ELL_KERNEL_OTHER = 1316,
	ELL_FD_PAIR = 1317,
	ELL_EOE = 1320,
	ELL_MMAP = 1323,
	ELL_PROCTITLE = 1327,
};

/* Where records go. One may serve many threads, but one at a time. */
struct ell_log {
	/* The records of an event share @serial, which is 0 for the first. */
	int (*write)(struct ell_log *log, u64 wall, u32 *serial,
		     enum ell_record_type type, const char *text);
	u64 now;	/* wall clock, for records that are about no one event */
	char text[ELL_RECORD_SIZE];
	u8 packed[ELL_MAX_PACKED];
	struct ell_auxiliary records;
};

/* A bound thread, as the log knows it. */
struct ell_subject {
	struct ell_template *tpl;	/* or NULL */
	enum ell_abi abi;
	const struct ell_classes *classes;
	const struct ell_files *files;	/* NULL under a template of version 1 */
	u32 bind;
	u32 ident;	/* counts its identities */
	struct ell_identity identity;
};

/* The fields that we append to a SYSCALL record. Zero leaves one out. */
struct ell_marks {
	u32 tid;
	bool precise;
	u64 wall;
	u32 bind;
	u64 seq;
	bool first;
	u32 idle;
	bool shadow;
};

struct ell_state {
	u64 boot;
	enum ell_mode mode;
	bool shadow;
	u32 max_age_ms;
	u32 audit_lost;
	enum ell_packing packing;	/* off, while the log is one of version 1 */
	bool names;			/* a template of version 2 has been loaded */
	u64 mono;			/* the monotonic clock at log->now; or 0 */
};

void ell_record_marks(struct ell_text *text, const struct ell_marks *marks);

/* These three return 0, or an error if the events are lost. */

/* @serial is 0 for a new one, and @auxiliary may be NULL. */
int ell_record_event(struct ell_log *log, const struct ell_subject *who,
		     const struct ell_event *event, u32 serial,
		     const struct ell_auxiliary *auxiliary);
/* @anchor, if not NULL, goes out in full around the record. */
int ell_record_run(struct ell_log *log, const struct ell_subject *who,
		   struct ell_run *run, const struct ell_event *anchor);
int ell_record_pack(struct ell_log *log, const struct ell_subject *who, struct ell_pack *pack);
/* How many bytes of a pack fit beside the identity. */
size_t ell_record_pack_room(struct ell_log *log, const struct ell_subject *who);

/* @first is the iteration's first number, and @at the one that deviated. */
void ell_record_deviation(struct ell_log *log, const struct ell_subject *who,
			  u64 wall, u64 first, u64 at, const char *reason);
/* Every number up to @settled has been logged, or is lost. */
void ell_record_thread(struct ell_log *log, const struct ell_subject *who,
		       const char *op, u64 settled, u64 lost);
/* Of @loser's events, @lost more were given up. Return false if the record is lost too. */
bool ell_record_loss(struct ell_log *log, const struct ell_loser_status *loser, u64 lost);
/* Returns the serial that the record got. */
u32 ell_record_state(struct ell_log *log, const struct ell_state *state);

/*
 * A run has its template on both sides of it, within one period of repetition:
 * ell_record_run() tells it if it has not been told in this period, and this
 * ends a period, telling it again if it was used.
 */
void ell_record_repeat_template(struct ell_log *log, struct ell_template *tpl);
void ell_record_template(struct ell_log *log, struct ell_template *tpl);

#endif
