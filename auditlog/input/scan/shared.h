/* SPDX-License-Identifier: GPL-2.0 */
/* What the scanner's files share. tracing/follow/ uses the inline functions too. */
#ifndef ELLIPSIS_SCAN_SHARED_H
#define ELLIPSIS_SCAN_SHARED_H

#include "scan.h"

/* Each distinct text has a number. This finds either by the other. */
struct strings {
	PyObject *ids, *texts;
	uint32_t recent[256];	/* by a weak hash: most texts come again soon */
};

PyObject *read_tasks(PyObject *self, PyObject *args);
PyObject *title(PyObject *self, PyObject *argument);
PyObject *plain_arguments(PyObject *self, PyObject *argument);
PyObject *tabulate(PyObject *self, PyObject *args);
PyObject *having(PyObject *self, PyObject *args);

static inline uint32_t look_up_text(struct strings *strings, struct span span)
{
	PyObject *text, *id;
	uint32_t result = 0;

	if (PyErr_Occurred())
		return 0;
	text = PyBytes_FromStringAndSize(span.at, (Py_ssize_t)length(span));
	id = text ? PyDict_GetItemWithError(strings->ids, text) : NULL;
	if (id) {
		result = PyLong_AsUnsignedLong(id);
	} else if (!PyErr_Occurred()) {
		result = PyList_GET_SIZE(strings->texts);
		id = PyLong_FromUnsignedLong(result);
		if (id && !PyDict_SetItem(strings->ids, text, id))
			PyList_Append(strings->texts, text);
		Py_XDECREF(id);
	}
	Py_XDECREF(text);
	return result;
}

/* Errors are left for the caller to find, when all its work is done. */
static inline uint32_t number_of(struct strings *strings, struct span span)
{
	size_t size = length(span);
	uint32_t *recent;
	PyObject *text;

	if (!size)
		return 0;
	recent = strings->recent;
	recent += (uint8_t)(size * 37 + span.at[size / 2] * 11UL + span.at[size * 3 / 4]);
	text = *recent ? PyList_GetItem(strings->texts, *recent) : NULL;
	if (!text || !PyBytes_Check(text) || (size_t)PyBytes_GET_SIZE(text) != size ||
	    memcmp(PyBytes_AS_STRING(text), span.at, size) != 0)
		*recent = look_up_text(strings, span);
	return *recent;
}

static inline int upper_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

/* Audit writes a string in quotes or, if that is not safe, in hex. @room has the value's size. */
static inline struct span decoded(struct span value, char *room)
{
	struct span text = { room, room };

	if (eat(&value, "\"")) {
		value.end -= length(value) > 0;
		return value;
	}
	if (length(value) % 2)
		return value;
	for (const char *at = value.at; at < value.end; at += 2) {
		int high = upper_digit(at[0]), low = upper_digit(at[1]);

		if (high < 0 || low < 0)
			return value;
		*text.end++ = (char)(high << 4 | low);
	}
	return text;
}

static inline bool text_of_argument(PyObject *argument, struct span *text)
{
	Py_ssize_t size;

	if (PyBytes_AsStringAndSize(argument, &text->at, &size))
		return false;
	text->end = text->at + size;
	return true;
}

/* Also return memory for PyMem_Free(), of @times its size and @more. */
static inline char *text_with_room(PyObject *argument, struct span *text, size_t times, size_t more)
{
	char *room;

	if (!text_of_argument(argument, text))
		return NULL;
	room = PyMem_Malloc(times * length(*text) + more);
	if (!room)
		PyErr_NoMemory();
	return room;
}

/* Take the next line of an event's text, and return its type. */
static inline struct span take_record(struct span *text, struct span *body)
{
	char *newline = memchr(text->at, '\n', length(*text));
	struct span line = { text->at, newline ? newline : text->end }, type;

	text->at = newline ? newline + 1 : text->end;
	eat_node(&line);
	eat(&line, "type=");
	type = eat_word(&line);
	eat(&line, " ");
	eat_word(&line);
	*body = line;
	return type;
}

#endif
