/* SPDX-License-Identifier: GPL-2.0 */
/* What the scanner's files share, and tracing/ has no use for. */
#ifndef ELLIPSIS_SCAN_SHARED_H
#define ELLIPSIS_SCAN_SHARED_H

#include "scan.h"

/* Each distinct text has a number. This finds either by the other. */
struct strings {
	PyObject *ids, *texts;
};

uint32_t number_of(struct strings *strings, struct span span);
struct span decoded(struct span value, char *room);

PyObject *read_tasks(PyObject *self, PyObject *args);
PyObject *title(PyObject *self, PyObject *argument);
PyObject *plain_arguments(PyObject *self, PyObject *argument);
PyObject *enrichment(PyObject *self, PyObject *argument);
PyObject *having(PyObject *self, PyObject *args);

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

#endif
