// SPDX-License-Identifier: GPL-2.0
/* The text that events share, as auditlog/strings.py keeps it: tasks and titles. */

#include "shared.h"

#define MAX_DIGITS	18

static inline bool is_of_a_name(char c)
{
	return Py_ISALNUM(c) || c == '_' || c == '-';
}

/* Take the next name=value, as fields() of strings.py finds them. */
static bool take_field(struct span *s, struct span *name, struct span *value)
{
	char *quote;

	do {
		while (length(*s) && !is_of_a_name(*s->at))
			s->at++;
		for (name->at = s->at; length(*s) && is_of_a_name(*s->at);)
			s->at++;
		name->end = s->at;
	} while (length(*s) && *s->at != '=');
	if (!eat(s, "="))
		return false;

	value->at = s->at;
	quote = length(*s) && *s->at == '"' ? memchr(s->at + 1, '"', length(*s) - 1) : NULL;
	if (quote)
		s->at = quote + 1;
	while (!quote && length(*s) && *s->at != ' ' && *s->at != ENRICHMENT)
		s->at++;
	value->end = s->at;
	return true;
}

static int64_t id_of(struct span value)
{
	int64_t id = 0;

	while (length(value) && *value.at == '"')
		value.at++;
	while (length(value) && value.end[-1] == '"')
		value.end--;
	if (!length(value) || length(value) > MAX_DIGITS)
		return -1;
	for (; length(value); value.at++) {
		if (!Py_ISDIGIT(*value.at))
			return -1;
		id = id * 10 + (*value.at - '0');
	}
	return id;
}

/* strings.py has the same layout as TASK. */
struct task {
	int64_t pid, ppid, uid, auid, comm, exe, thread;
};

/* @room has the text's size, and that of a pid. */
static struct task read_task(struct strings *strings, struct span text, char *room)
{
	struct span name, value, comm = { room, room }, exe = comm;
	struct task task = { .pid = -1, .ppid = -1, .uid = -1, .auid = -1 };

	while (take_field(&text, &name, &value)) {
		if (is(name, "pid"))
			task.pid = id_of(value);
		else if (is(name, "ppid"))
			task.ppid = id_of(value);
		else if (is(name, "uid"))
			task.uid = id_of(value);
		else if (is(name, "auid"))
			task.auid = id_of(value);
		else if (is(name, "comm"))
			comm = value;
		else if (is(name, "exe"))
			exe = value;
	}
	task.exe = number_of(strings, decoded(exe, room));
	comm = decoded(comm, room);
	task.comm = number_of(strings, comm);
	/* The pid and the name, side by side, stand for the thread. */
	memmove(room + sizeof(task.pid), comm.at, length(comm));
	memcpy(room, &task.pid, sizeof(task.pid));
	value = (struct span){ room, room + sizeof(task.pid) + length(comm) };
	task.thread = number_of(strings, value);
	return task;
}

PyObject *read_tasks(PyObject *Py_UNUSED(self), PyObject *args)
{
	struct strings strings = { 0 };
	PyObject *texts, *rows;
	Py_ssize_t count;

	if (!PyArg_ParseTuple(args, "O!O!O!", &PyList_Type, &texts, &PyDict_Type, &strings.ids,
			      &PyList_Type, &strings.texts))
		return NULL;
	count = PyList_GET_SIZE(texts);
	rows = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(struct task));
	for (Py_ssize_t i = 0; rows && i < count; i++) {
		struct span text;
		struct task task;
		char *room = text_with_room(PyList_GET_ITEM(texts, i), &text, 1, sizeof(task.pid));

		if (room) {
			task = read_task(&strings, text, room);
			memcpy(PyBytes_AS_STRING(rows) + i * sizeof(task), &task, sizeof(task));
		}
		PyMem_Free(room);
		if (PyErr_Occurred())
			Py_CLEAR(rows);
	}
	return rows;
}

PyObject *title(PyObject *Py_UNUSED(self), PyObject *argument)
{
	struct span text;
	char *room = text_with_room(argument, &text, 1, 0);
	PyObject *result;

	if (!room)
		return NULL;
	eat(&text, "proctitle=");
	text = decoded(text, room);
	while (length(text) && (!text.end[-1] || Py_ISSPACE(text.end[-1])))
		text.end--;
	for (size_t i = 0; i < length(text); i++)
		room[i] = (char)(text.at[i] ?: ' ');
	result = PyBytes_FromStringAndSize(room, (Py_ssize_t)length(text));
	PyMem_Free(room);
	return result;
}
