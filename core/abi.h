/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's ABI: the payload of audit netlink messages of type ELL_MESSAGE.
 *
 * A request is a struct ell_request, then whatever its command takes. A reply
 * is a struct ell_reply, then items. Items only ever grow at their end, and the
 * reply gives their size. Commands, modes and reasons only ever gain numbers.
 *
 * The module never answers EINVAL or EOPNOTSUPP, with which a stock kernel and
 * a patched one say that it is not there. ENODEV means that it cannot attach.
 */
#ifndef ELLIPSIS_ABI_H
#define ELLIPSIS_ABI_H

#include "limits.h"
#include "port.h"

#define ELL_MESSAGE	1090
#define ELL_ABI_VERSION	1
#define ELL_HASH_SIZE	8
#define ELL_REPLY_SIZE	8192

enum ell_command {
	ELL_GET_STATUS = 1,
	ELL_GET_TEMPLATES,	/* value: only those with a greater id */
	ELL_GET_THREADS,	/* value: only those with a greater id */
	ELL_LOAD,		/* tables, each after its __u32 size; all or none */
	ELL_UNLOAD,		/* a name, or nothing for all */
	ELL_SET_MODE,		/* value */
	ELL_SET_SHADOW,		/* value */
	ELL_SET_MAX_AGE,	/* value, in milliseconds */
	ELL_FLUSH,
	ELL_GET_TASK,		/* value: a thread id */
	ELL_SET_BARRIER,	/* a struct ell_critical, or nothing for no barrier */
	ELL_SET_BARRIER_TIMEOUT, /* value, in milliseconds */
	ELL_ACKNOWLEDGE,	/* value: a ticket that is in a vault, or 0; no reply */
	ELL_SET_PACKING,	/* value */
	ELL_GET_BUSY_THREADS,	/* as ELL_GET_THREADS, of those that have no template */
	ELL_GET_LOSERS,		/* value: only those with a greater id */
};

enum ell_mode {
	ELL_OFF,
	ELL_PROFILE,
	ELL_MATCH,
	ELL_HP,
	ELL_EXACT,
	ELL_MODES
};

/* What is packed besides the expected. */
enum ell_packing {
	ELL_PACK_OFF,
	ELL_PACK_OVERLOAD,	/* what would otherwise be lost */
	ELL_PACK_ALL,		/* also busy threads with no template, and repeated deviations */
	ELL_PACKINGS
};

enum ell_barrier_state {
	ELL_BARRIER_OFF,
	ELL_BARRIER_OPEN,	/* no vault is answering, so nothing waits */
	ELL_BARRIER_ARMED,
};

/* Why an iteration was logged in full. */
enum ell_reason {
	ELL_ACCEPTED,
	ELL_WHY_SYSCALL,
	ELL_WHY_ARGUMENT,
	ELL_WHY_RESULT,
	ELL_WHY_ADDRESS,
	ELL_WHY_MISSING,
	ELL_WHY_EXTRA,
	ELL_WHY_SLOW,
	ELL_WHY_FAST,
	ELL_WHY_EARLY,
	ELL_WHY_LATE,
	ELL_WHY_RECORDS,
	ELL_WHY_IDENTITY,
	ELL_WHY_CLOCK,
	ELL_WHY_OVERFLOW,
	ELL_WHY_AGE,
	ELL_WHY_FLUSH,
	ELL_WHY_BIND,
	ELL_WHY_UNBIND,
	ELL_WHY_FILE,
	ELL_REASONS
};

#define ELL_REASON_SLOTS	32

struct ell_request {
	__u16 version;
	__u16 command;
	__u32 value;
};

struct ell_reply {
	__u32 count;
	__u32 size;
};

/* For aarch64, arm and x86_64, a bit for each syscall that waits at the barrier. */
struct ell_critical {
	__u8 calls[3][64];
};

struct ell_status {
	__u32 mode;
	__u32 shadow;
	__u32 max_age_ms;
	__u32 locked;
	__u32 templates;
	__u32 threads;
	__u64 unbound_events;	/* had a template, but no room or memory to bind */
	__u64 departed_lost;	/* events lost by threads that are gone */
	__u32 barrier;		/* enum ell_barrier_state */
	__u32 barrier_timeout_ms;
	__u64 barrier_waits;
	__u64 barrier_misses;	/* calls that went on without an acknowledgement */
	__u32 packing;		/* enum ell_packing */
	__u32 busy_threads;	/* bound with no template, and not among @threads */
	__u64 waited_events;	/* their task had to wait for the backlog */
	__u64 refused_events;	/* their task could not, and lost them */
};

struct ell_template_status {
	__u32 id;
	__u32 arch;
	__u32 steps;
	__u32 bytes;
	__u8 hash[ELL_HASH_SIZE];
	char name[ELL_NAME_SIZE];
	char comm[ELL_COMM_SIZE];
	char exe[ELL_EXE_SIZE];
};

struct ell_thread_status {
	__u32 id;
	__u32 pid;
	__u32 tid;
	__u32 bytes;
	char comm[ELL_COMM_SIZE];
	char template_name[ELL_NAME_SIZE];
	__u64 events;
	__u64 reduced;		/* events */
	__u64 matches;		/* iterations */
	__u64 lost;		/* events */
	__u64 deviations[ELL_REASON_SLOTS];
	char last_deviation[256];	/* its fields, as in the log */
	__u64 packed;		/* events */
	char costliest_deviation[256];	/* the first of the kind that has had the most events */
	__u64 costliest_events;
};

/* A name that events were refused to. With no pid, it is all that found no room in the table. */
struct ell_loser_status {
	__u32 id;
	__u32 pid;		/* the latest */
	__u32 uid;
	__u32 reserved;
	__u64 lost;		/* events */
	char comm[ELL_COMM_SIZE];
	char exe[ELL_LIVE_EXE_SIZE];
};

struct ell_task_status {
	__u32 audited;		/* it has an audit context, which it gets only at birth */
};

const char *ell_mode_name(unsigned int mode);
const char *ell_packing_name(unsigned int packing);
const char *ell_reason_name(unsigned int reason);

#endif
