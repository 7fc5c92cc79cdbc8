// SPDX-License-Identifier: GPL-2.0
/*
 * Groups the records of a block of text into events.
 *
 * The records of two events can interleave, so events that begin near the end
 * of a block are left for the next one: the caller keeps the text from the cut
 * onwards, in which the records that were taken have been blanked out.
 */

#include "shared.h"

/* The fuzzer's blocks are small, and must be cut too. */
#ifndef KEEP_RECORDS
#define KEEP_RECORDS	16384
#define KEEP_BYTES	(8 << 20)
#endif
#define NONE		UINT32_MAX
#define SEPARATOR	0x1e

struct entry {
	struct record record;
	uint32_t next;	/* of its event */
	uint32_t last;	/* in an event's first entry; NONE in the others */
	bool has_syscall, valid, attached, torn, reused;
};

struct scan {
	struct strings strings;
	PyObject *texts, *unparsed, *torn;
	struct entry *entries;
	size_t count, room;
	struct event *events;
	size_t event_count, record_count;
};

static bool add_line(struct scan *scan, struct span line, int64_t number, bool whole)
{
	struct entry *entry;

	line = trimmed(line);
	if (is_decoration(line) || is_seal(line))
		return true;

	if (scan->count == scan->room) {
		scan->room = scan->room * 2 + 1024;
		entry = realloc(scan->entries, scan->room * sizeof(*entry));
		if (!entry)
			return false;
		scan->entries = entry;
	}
	entry = &scan->entries[scan->count];
	*entry = (struct entry){
		.record = { .line = line, .number = number },
		.next = NONE,
		.last = scan->count++,
		.torn = !whole,
	};
	entry->valid = whole && parse_record(&entry->record);
	return true;
}

/*
 * After a power cut, a torn record can run into NULs, and those into a record.
 * dialects.py parts two whole records on one line with a NUL and a SEPARATOR.
 */
static bool add_lines(struct scan *scan, struct span text, int64_t *number)
{
	for (; length(text); ++*number) {
		char *newline = memchr(text.at, '\n', length(text));
		struct span line = { text.at, newline ? newline : text.end };
		char *nul;

		while ((nul = memchr(line.at, '\0', length(line)))) {
			bool whole = nul + 1 < line.end && nul[1] == SEPARATOR;

			if (!add_line(scan, (struct span){ line.at, nul }, *number, whole))
				return false;
			for (line.at = nul + 1 + whole; length(line) && !*line.at;)
				line.at++;
		}
		if (!add_line(scan, line, *number, true))
			return false;
		if (!newline)
			break;
		text.at = newline + 1;
	}
	return true;
}

static bool same_event(const struct record *a, const struct record *b)
{
	return a->serial == b->serial && a->time == b->time &&
	       length(a->node) == length(b->node) &&
	       (!length(a->node) || !memcmp(a->node.at, b->node.at, length(a->node)));
}

/* Our own records stay apart, even from the event that they are attached to. */
static void join(struct scan *scan, uint32_t *slot, uint32_t index)
{
	struct entry *entry = &scan->entries[index];
	struct entry *first = *slot ? &scan->entries[*slot - 1] : NULL;

	if (entry->record.kind == ELLIPSIS) {
		entry->attached = first;
		return;
	}
	if (!first || (first->has_syscall && entry->record.kind == SYSCALL)) {
		if (first) {
			first->reused = true;
			entry->reused = true;
			entry->record.flags |= EVENT_REPEATED;
		}
		*slot = index + 1;
		first = entry;
	} else {
		scan->entries[first->last].next = index;
		first->last = index;
		entry->last = NONE;
	}
	first->has_syscall |= entry->record.kind == SYSCALL;
}

static bool group(struct scan *scan)
{
	/* The seed keeps a crafted log from piling its events on one slot. */
	uint64_t seed = (uintptr_t)scan * 0x9e3779b97f4a7c15 | 1;
	size_t size = 1024;
	uint32_t *slots;

	while (size < scan->count * 2)
		size *= 2;
	slots = calloc(size, sizeof(*slots));
	for (size_t i = 0; slots && i < scan->count; i++) {
		const struct record *record = &scan->entries[i].record;
		uint64_t hash;

		if (!scan->entries[i].valid)
			continue;
		hash = (record->time * seed + record->serial) * seed;
		for (const char *c = record->node.at; c < record->node.end; c++)
			hash = (hash + *c) * seed;
		for (hash = (hash ^ hash >> 29) * seed >> 32; slots[hash &= size - 1]; hash++)
			if (same_event(record, &scan->entries[slots[hash] - 1].record))
				break;
		join(scan, &slots[hash], i);
	}
	free(slots);
	return slots;
}

static struct entry *next_of(struct scan *scan, const struct entry *entry)
{
	return entry->next == NONE ? NULL : &scan->entries[entry->next];
}

static bool is_kept(const struct entry *entry)
{
	return entry->valid && entry->record.kind != EOE;
}

static PyObject *text_of(struct scan *scan, struct entry *first)
{
	Py_ssize_t size = 0;
	PyObject *text;
	char *at;

	for (struct entry *entry = first; entry; entry = next_of(scan, entry))
		size += is_kept(entry) ? (Py_ssize_t)length(entry->record.line) + 1 : 0;
	text = PyBytes_FromStringAndSize(NULL, size);
	at = text ? PyBytes_AS_STRING(text) : NULL;
	for (struct entry *entry = first; at && entry; entry = next_of(scan, entry)) {
		if (!is_kept(entry))
			continue;
		memcpy(at, entry->record.line.at, length(entry->record.line));
		at += length(entry->record.line);
		*at++ = '\n';
	}
	return text;
}

/* Return true if the event's fields say all that this record does. */
static bool take_record(struct scan *scan, struct entry *entry, struct event *event)
{
	struct span body = entry->record.body;
	struct event parsed = *event;
	struct syscall_text text;

	switch (entry->record.kind) {
	case SYSCALL:
		entry->valid = parse_syscall(body, &parsed, &text);
		if (!entry->valid)
			return false;
		*event = parsed;
		event->flags |= EVENT_SYSCALL;
		event->task = number_of(&scan->strings, text.task);
		event->key = number_of(&scan->strings, text.key);
		event->file = number_of(&scan->strings, text.file);
		return text.usual;
	case SOCKADDR:
		if (event->address || !parse_hex_field(&body, "saddr="))
			return false;
		event->address = number_of(&scan->strings, body);
		return true;
	case PROCTITLE:
		entry->valid = parse_title(body);
		if (event->title || !entry->valid)
			return false;
		event->title = number_of(&scan->strings, body);
		return true;
	case ELLIPSIS:
		event->flags |= EVENT_ELLIPSIS | (entry->attached ? EVENT_ATTACHED : 0);
		return false;
	case DAEMON:
		event->flags |= EVENT_DAEMON;
		return false;
	default:
		return entry->record.kind == EOE;
	}
}

/* A torn line was a record once. Any other may be some program's message. */
static bool report_unparsed(struct scan *scan, const struct entry *entry)
{
	struct span line = entry->record.line;
	bool torn = entry->torn || memmem(line.at, length(line), "audit(", 6) ||
		    memmem(line.at, length(line), "{\"ID\":", 6) ||
		    !memcmp(line.at, "type=", length(line) < 5 ? length(line) : 5);

	return append_new(torn ? scan->torn : scan->unparsed,
			  PyLong_FromLongLong(entry->record.number));
}

static bool take_event(struct scan *scan, struct entry *first)
{
	struct event *event = &scan->events[scan->event_count];
	bool plain = true, verbatim = first->reused, empty = true;

	*event = (struct event){
		.time = first->record.time,
		.line = first->record.number,
		.serial = first->record.serial,
		.node = number_of(&scan->strings, first->record.node),
		.flags = first->record.flags,
	};
	for (struct entry *entry = first; entry; entry = next_of(scan, entry)) {
		plain &= entry->valid && take_record(scan, entry, event);
		verbatim |= entry->record.body.end != entry->record.line.end;
		empty &= !is_kept(entry);
		scan->record_count += entry->valid;
		if (!entry->valid && !report_unparsed(scan, entry))
			return false;
	}
	if (empty)
		return true;

	if (event->latest < event->time)
		event->latest = event->time;
	if (plain && event->flags & EVENT_SYSCALL)
		event->flags |= EVENT_PLAIN;
	scan->event_count++;
	if (event->flags & EVENT_PLAIN && !verbatim)
		return !PyList_Append(scan->texts, Py_None);
	return append_new(scan->texts, text_of(scan, first));
}

static bool take_events(struct scan *scan, size_t cut)
{
	scan->events = malloc((cut + 1) * sizeof(*scan->events));
	for (size_t i = 0; scan->events && i < cut; i++) {
		struct entry *first = &scan->entries[i];

		if (first->last == NONE)
			continue;
		if (!take_event(scan, first) || PyErr_Occurred())
			return false;
		for (uint32_t at = first->next; at != NONE; at = scan->entries[at].next)
			if (at >= cut)
				memset(scan->entries[at].record.line.at, ' ',
				       length(scan->entries[at].record.line));
	}
	return scan->events;
}

/* Return how many entries to take events from. */
static size_t find_cut(const struct scan *scan, const char *end)
{
	size_t cut = scan->count > KEEP_RECORDS ? scan->count - KEEP_RECORDS : 0;

	while (cut < scan->count && end - scan->entries[cut].record.line.at > KEEP_BYTES)
		cut++;
	return cut;
}

static PyObject *scan_block(struct scan *scan, struct span block, int64_t number, bool final)
{
	char *newline = memrchr(block.at, '\n', length(block));
	char *rest = newline ? newline + 1 : block.at;
	size_t cut;

	if (final || block.end - rest > KEEP_BYTES)
		rest = block.end;
	if (!add_lines(scan, (struct span){ block.at, rest }, &number) || !group(scan))
		return PyErr_NoMemory();
	cut = final ? scan->count : find_cut(scan, rest);
	if (!take_events(scan, cut))
		return PyErr_Occurred() ? NULL : PyErr_NoMemory();
	if (cut < scan->count) {
		rest = scan->entries[cut].record.line.at;
		number = scan->entries[cut].record.number;
	}
	return new_result(RESULT_SCAN, (PyObject *[]){
		PyByteArray_FromStringAndSize((char *)scan->events,
			(Py_ssize_t)(scan->event_count * sizeof(struct event))),
		Py_NewRef(scan->texts),
		PyLong_FromSize_t(scan->record_count),
		Py_NewRef(scan->unparsed),
		Py_NewRef(scan->torn),
		PyLong_FromSsize_t(rest - block.at),
		PyLong_FromLongLong(number),
	});
}

static PyObject *scan_function(PyObject *Py_UNUSED(self), PyObject *args)
{
	struct scan scan = { 0 };
	PyObject *result = NULL;
	long long number;
	Py_buffer block;
	int final;

	if (!PyArg_ParseTuple(args, "w*LpO!O!", &block, &number, &final, &PyDict_Type,
			      &scan.strings.ids, &PyList_Type, &scan.strings.texts))
		return NULL;
	scan.texts = PyList_New(0);
	scan.unparsed = PyList_New(0);
	scan.torn = PyList_New(0);
	if (scan.texts && scan.unparsed && scan.torn)
		result = scan_block(&scan, (struct span){ block.buf, (char *)block.buf + block.len },
				    number, final);
	Py_XDECREF(scan.texts);
	Py_XDECREF(scan.unparsed);
	Py_XDECREF(scan.torn);
	free(scan.entries);
	free(scan.events);
	PyBuffer_Release(&block);
	return result;
}

static PyMethodDef functions[] = {
	{ "scan", scan_function, METH_VARARGS, NULL },
	{ "survey", survey, METH_VARARGS, NULL },
	{ "record_types", record_types, METH_O, NULL },
	{ "plain_arguments", plain_arguments, METH_O, NULL },
	{ "tabulate", tabulate, METH_VARARGS, NULL },
	{ "having", having, METH_VARARGS, NULL },
	{ "read_tasks", read_tasks, METH_VARARGS, NULL },
	{ "title", title, METH_O, NULL },
	{ 0 }
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "_scan",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__scan(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && (!add_result_types(module) ||
		       PyModule_AddIntConstant(module, "EVENT_SIZE", sizeof(struct event))))
		Py_CLEAR(module);
	return module;
}
