/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the records that stand beside a SYSCALL record, and those that stand alone. */
#ifndef ELLIPSIS_FOLLOW_RECORDS_H
#define ELLIPSIS_FOLLOW_RECORDS_H

#include "containers.h"

enum type {
	TYPE_OTHER,
	TYPE_SYSCALL,
	TYPE_PATH,
	TYPE_CWD,
	TYPE_FD_PAIR,
	TYPE_MMAP,
	TYPE_OPENAT2,
	TYPE_SOCKETCALL,
	TYPE_OBJ_PID,
	TYPE_URINGOP,
	TYPE_DEATH,	/* ANOM_ABEND or SECCOMP */
	TYPE_RULING,	/* of a security module other than Landlock, or of our barrier */
	TYPE_DENIAL,	/* LANDLOCK_ACCESS */
	TYPE_DOMAIN,	/* LANDLOCK_DOMAIN */
	TYPES
};

/* A file, as a PATH record has it. Each field is as written, or empty. */
struct item {
	struct span name, device, inode;
	int64_t number;
};

/* An event's lines. They are gone through when something is first asked of them. */
struct records {
	struct span text;
	bool indexed;
	struct span first[TYPES];	/* the body of each type's first record */
	/* Of the PATH records that name a file, and not its parent. */
	struct item lowest, highest;
	int named;
	bool starts_nameless;	/* item 0 has an empty name, as with AT_EMPTY_PATH */
};

struct buffer {
	char *at;
	size_t count, room;
};

/* Takes a line off @text. The body is without auditd's enrichment. */
enum type next_record(struct span *text, struct span *body);
/* Takes the next name=value off @body. The value is as written. */
bool next_field(struct span *body, struct span *name, struct span *value);
/* Empty if there is none. */
struct span field_of(struct span body, const char *name);
/* Returns whether it names a file, and not that file's parent. */
bool read_item(struct span body, struct item *item);

struct records *indexed(struct records *records);

static inline struct span record_field(struct records *records, enum type type, const char *name)
{
	return field_of(indexed(records)->first[type], name);
}

static inline bool has_record(struct records *records, enum type type)
{
	return indexed(records)->first[type].at;
}

/* These leave @number alone unless the whole word is one. */
bool to_number(struct span word, int base, int64_t *number);
bool to_id(struct span word, int64_t *number);

struct span unquoted(struct span word);
void put(struct buffer *buffer, struct span text);
void put_text(struct buffer *buffer, const char *text);
void put_number(struct buffer *buffer, int64_t number);
void put_decoded(struct buffer *buffer, struct span value);
void put_encoded(struct buffer *buffer, struct span text);

static inline struct span span_of(const char *text)
{
	return (struct span){ (char *)text, (char *)text + strlen(text) };
}

static inline struct span contents(const struct buffer *buffer)
{
	return buffer->at ? (struct span){ buffer->at, buffer->at + buffer->count } : span_of("");
}

static inline bool starts(struct span text, const char *start)
{
	return eat(&text, start);
}

#endif
