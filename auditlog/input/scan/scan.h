/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the text of an audit log into an array of events, at the speed of
 * reading it. events.py has the same layout as EVENT, and explains its fields.
 */
#ifndef ELLIPSIS_SCAN_SCAN_H
#define ELLIPSIS_SCAN_SCAN_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>

#define ENRICHMENT	0x1d

enum {
	EVENT_SYSCALL = 1 << 0,
	EVENT_PLAIN = 1 << 1,
	EVENT_PRECISE = 1 << 2,
	EVENT_FIRST = 1 << 3,
	EVENT_IDLE = 1 << 4,
	EVENT_SHADOW = 1 << 5,
	EVENT_FINISHED = 1 << 6,
	EVENT_FAILED = 1 << 7,
	EVENT_RECONSTRUCTED = 1 << 8,
	EVENT_ELLIPSIS = 1 << 9,
	EVENT_ATTACHED = 1 << 10,
	EVENT_DAEMON = 1 << 11,
	EVENT_BOUNDED = 1 << 12,
	EVENT_ASSUMED = 1 << 13,
	EVENT_UNNUMBERED = 1 << 14,
	EVENT_REPEATED = 1 << 15,
};

struct event {
	int64_t time, latest, line;
	uint64_t seq, value[5];
	uint32_t serial, arch, nr, personality, tid, bind, idle;
	uint32_t node, task, key, title, address, file;
	uint32_t boot, step;
	uint16_t flags;
	uint8_t known, action, kind, mark, read_only, expected;
	uint32_t process, path, other, inode, name;
	int64_t opened;
	uint32_t target, signal;
};

/* Text from @at up to @end. */
struct span {
	char *at, *end;
};

enum kind { OTHER, SYSCALL, SOCKADDR, PROCTITLE, ELLIPSIS, DAEMON, EOE };

struct record {
	struct span line;	/* without its line end */
	struct span node, body;	/* the body is without auditd's enrichment */
	int64_t number, time;
	uint32_t serial;
	uint16_t flags;	/* what its header says of the event */
	enum kind kind;
};

/* What of a SYSCALL record does not go straight into an event. */
struct syscall_text {
	struct span task, key;
	struct span file;	/* the marks that name it */
	bool usual;	/* the event's fields give back the whole record */
};

enum result {
	RESULT_GROUPED,
	RESULT_SCAN,
	RESULT_SURVEY,
	RESULT_FOREIGN_LINE,
	RESULT_TYPES
};

bool add_result_types(PyObject *module);
PyObject *new_result(enum result type, PyObject *const values[]);

struct span trimmed(struct span line);
bool is_decoration(struct span line);
bool is_seal(struct span line);
bool is_native(struct span line);
bool parse_record(struct record *record);
bool parse_syscall(struct span body, struct event *event, struct syscall_text *text);
bool parse_hex_field(struct span *body, const char *name);
bool parse_title(struct span body);

PyMODINIT_FUNC PyInit__scan(void);
PyObject *survey(PyObject *self, PyObject *args);
PyObject *record_types(PyObject *self, PyObject *argument);

static inline bool append_new(PyObject *list, PyObject *item)
{
	bool done = item && !PyList_Append(list, item);

	Py_XDECREF(item);
	return done;
}

static inline size_t length(struct span span)
{
	return span.end - span.at;
}

/* These consume text only if it fits. */
static __always_inline bool eat(struct span *s, const char *word)
{
	size_t size = strlen(word);

	if (length(*s) < size || memcmp(s->at, word, size) != 0)
		return false;
	s->at += size;
	return true;
}

static inline struct span eat_word(struct span *s)
{
	char *space = memchr(s->at, ' ', length(*s));
	struct span word = { s->at, space ? space : s->end };

	s->at = word.end;
	return word;
}

/* auditd does not quote a node's name, which can have spaces. NODE in strings.py agrees. */
static inline struct span eat_node(struct span *s)
{
	struct span node = { s->at, s->at };
	char *equals;

	if (!eat(s, "node="))
		return node;
	node = eat_word(s);
	equals = memchr(s->at, '=', length(*s));
	if (equals && equals - s->at >= 5 && !memcmp(equals - 5, " type", 5)) {
		node.end = equals - 5;
		s->at = node.end + 1;
	}
	return node;
}

static __always_inline bool is(struct span word, const char *text)
{
	return eat(&word, text) && !length(word);
}

#endif
