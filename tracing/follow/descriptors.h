/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process's descriptors: what each is now, and what it was when a held event happened.
 * Changes are made in the log's order, which is the order in which the calls returned.
 * _descriptors.py has the same kinds and marks.
 */
#ifndef ELLIPSIS_FOLLOW_DESCRIPTORS_H
#define ELLIPSIS_FOLLOW_DESCRIPTORS_H

#include "containers.h"

#define MAX_INHERITED	1024	/* descriptors that are followed through a fork or an exec */
#define MAX_SWEPT	4096	/* of a table's numbers, that a fork or a close_range looks at */
#define MAX_CANDIDATES	16

enum { KIND_NONE, KIND_FILE, KIND_PEER, KIND_SOCKET, KIND_PIPE, KIND_OTHER };

enum {
	MARK_NONE,
	MARK_OBSERVED,
	MARK_PINNED,
	MARK_CARRIED,
	MARK_BOUNDED,
	MARK_UNKNOWN,
	MARK_ASSUMED,
	MARK_FOLLOWED,
	MARK_DOUBTFUL,
	MARK_PARTIAL,
	MARK_AMBIGUOUS,
};

enum answer { UNSURE = -1, NO, YES };

/* What a call acted on. Most names are those of an event's columns. */
struct file {
	int64_t opened;
	int64_t since;	/* the position of that line */
	uint32_t path, inode, name;
	uint32_t pid;	/* whose pidfd it is */
	uint8_t kind, mark;
	bool read_only;
};

#define NO_FILE		((struct file){ 0 })
#define UNKNOWN_FILE	((struct file){ .mark = MARK_UNKNOWN })

/* An event's place in the log, in its thread and in time. */
struct moment {
	int64_t line, seq, time, latest;
	int64_t position;	/* unlike the line, it rises in the kernel's order */
	uint32_t tid, bind;
};

struct change {
	struct moment at;	/* zeros, if it was before the log or is inherited */
	struct file file;
	uint32_t serial;	/* among its table's changes */
	int8_t close_on_exec;	/* an answer */
	bool closes;
	bool held;	/* it may have been held, and so be logged after later changes */
};

struct descriptors {
	struct map slots;	/* by number */
	struct map own;	/* each binding's changes to a slot */
	int64_t lowest_opened;
	int64_t received;	/* the position at which some may last have been passed to it */
	uint32_t changes, users;
	bool bound;	/* some of its events are held, so its past is kept */
	bool misses_closes;
};

struct candidates {
	const struct change *change[MAX_CANDIDATES];	/* the newest first */
	int count;
};

struct descriptors *descriptors_new(void);
struct descriptors *descriptors_get(struct descriptors *table);
void descriptors_put(struct descriptors *table);
/* @copy is empty. */
void descriptors_copy(struct descriptors *copy, const struct descriptors *table, bool for_exec);

const struct change *descriptors_current(const struct descriptors *table, int64_t number);
/* The next open one from *@index, which starts at 0. NULL after the last, or after MAX_SWEPT. */
const struct change *descriptors_next(const struct descriptors *table, size_t *index,
				      int64_t *number);
struct file descriptors_file(const struct descriptors *table, const struct change *change);
/* What it can have been for a held event. The clock last stepped at the position @stepped. */
void descriptors_held(const struct descriptors *table, int64_t number, const struct moment *at,
		      int64_t stepped, struct candidates *found);

void descriptors_set(struct descriptors *table, int64_t number, struct change change);
void descriptors_open(struct descriptors *table, int64_t number, struct change change);
void descriptors_close(struct descriptors *table, int64_t number, const struct moment *at,
		       bool held);
/* Drops the changes before @position that have been superseded. */
void descriptors_forget(struct descriptors *table, int64_t position);

static inline struct file doubted(struct file file)
{
	file.mark = file.mark == MARK_FOLLOWED ? MARK_DOUBTFUL : file.mark;
	return file;
}

static inline bool is_unknown(const struct file *file)
{
	return file->mark == MARK_UNKNOWN && !file->path && !file->name;
}

#endif
