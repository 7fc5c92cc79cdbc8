// SPDX-License-Identifier: GPL-2.0
/* What is asked of nearly every event of a server's log, and is too slow in Python. */

#include "scan.h"

#define MAX_TYPES	32
#define MAX_TYPE	40

/* Take the next line of an event's text, and return its type. */
static struct span next_record(struct span *text, struct span *body)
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

static bool text_of_argument(PyObject *argument, struct span *text)
{
	Py_ssize_t size;

	if (PyBytes_AsStringAndSize(argument, &text->at, &size))
		return false;
	text->end = text->at + size;
	return true;
}

PyObject *record_types(PyObject *Py_UNUSED(self), PyObject *argument)
{
	char list[MAX_TYPES * (MAX_TYPE + 1) + 1] = " ";
	struct span text, body;
	size_t size = 1;

	if (!text_of_argument(argument, &text))
		return NULL;
	while (length(text) && size + MAX_TYPE < sizeof(list)) {
		struct span type = next_record(&text, &body);
		size_t more = length(type) < MAX_TYPE ? length(type) : MAX_TYPE;

		memcpy(list + size, type.at, more);
		list[size + more] = ' ';
		if (!memmem(list, size, list + size - 1, more + 2))
			size += more + 1;
	}
	return PyUnicode_DecodeUTF8(list + 1, size > 1 ? (Py_ssize_t)size - 2 : 0, "backslashreplace");
}
