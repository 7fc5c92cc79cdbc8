// SPDX-License-Identifier: GPL-2.0
/*
 * Any text goes through each function of the log scanner, in an embedded
 * Python. No line may go uncounted, wherever a block is cut.
 */

#include "embedded.h"

struct totals {
	Py_ssize_t used, next_line, records_and_others;
};

static PyObject *module;

static Py_ssize_t number(PyObject *result, const char *name)
{
	return PyLong_AsSsize_t(field(result, name));
}

static Py_ssize_t size_of(PyObject *result, const char *name)
{
	return PyObject_Size(field(result, name));
}

/* The NUL that Python puts after bytes would hide a read of one too many. */
static PyObject *call(const char *function, const char *data, Py_ssize_t size)
{
	PyObject *text = PyBytes_FromStringAndSize(NULL, size), *result;

	require(text);
	memcpy(PyBytes_AS_STRING(text), data, size);
	ASAN_POISON_MEMORY_REGION(PyBytes_AS_STRING(text) + size, size > 0);
	result = PyObject_CallOneArg(field(module, function), text);
	ASAN_UNPOISON_MEMORY_REGION(PyBytes_AS_STRING(text) + size, size > 0);
	require(result);
	Py_DECREF(text);
	return result;
}

static void ask_about(const char *text, Py_ssize_t size)
{
	static const char *const functions[] = { "record_types", "plain_arguments", "title" };
	PyObject *result;

	for (size_t i = 0; i < Py_ARRAY_LENGTH(functions); i++)
		Py_DECREF(call(functions[i], text, size));
	result = PyObject_CallFunction(field(module, "read_tasks"), "[y#]{}[y]", text, size, "");
	require(result);
	Py_DECREF(result);
	result = PyObject_CallFunction(field(module, "tabulate"), "[Oy#]{}[y]", Py_None,
				       text, size, "");
	require(result);
	Py_DECREF(result);
	result = PyObject_CallFunction(field(module, "having"), "[y#O]s", text, size, Py_None,
				       "PATH");
	require(result && PyList_GET_SIZE(result) <= 1);
	Py_DECREF(result);
}

static void check_events(PyObject *scanned, Py_ssize_t first_line, Py_ssize_t next_line,
			 Py_ssize_t strings)
{
	const struct event *event = (void *)PyByteArray_AsString(field(scanned, "rows"));
	Py_ssize_t count = size_of(scanned, "texts");

	require(size_of(scanned, "rows") == count * (Py_ssize_t)sizeof(*event));
	for (Py_ssize_t i = 0; i < count; i++, event++) {
		PyObject *text = PyList_GET_ITEM(field(scanned, "texts"), i);

		require(event->line >= first_line && event->line <= next_line);
		require(event->time >= 0 && event->time <= event->latest);
		require(event->node < strings && event->task < strings && event->key < strings &&
			event->title < strings && event->address < strings);
		if (text == Py_None)
			require(event->flags & EVENT_PLAIN);
		else
			ask_about(PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text));
	}
}

/* Go on from where @totals left off. */
static void scan(char *block, Py_ssize_t size, bool final, struct totals *totals)
{
	PyObject *strings = Py_BuildValue("[y]", ""), *grouped, *scanned;
	Py_ssize_t left = size - totals->used, rest;

	grouped = PyObject_CallFunction(field(module, "group"), "Nnni",
					PyMemoryView_FromMemory(block + totals->used, left,
								PyBUF_READ),
					left, totals->next_line, final);
	require(grouped);
	scanned = PyObject_CallFunction(field(module, "scan"), "O{}O", field(grouped, "block"),
					strings);
	require(scanned);
	check_events(scanned, totals->next_line, number(grouped, "next_line"),
		     PyList_GET_SIZE(strings));
	rest = size_of(grouped, "rest");
	require(final ? !rest : rest <= left);
	totals->used = size - rest;
	memcpy(block + totals->used, PyByteArray_AsString(field(grouped, "rest")), rest);
	totals->next_line = number(grouped, "next_line");
	totals->records_and_others += number(scanned, "records") + size_of(scanned, "unparsed") +
				      size_of(scanned, "torn");
	Py_DECREF(grouped);
	Py_DECREF(scanned);
	Py_DECREF(strings);
}

static struct totals scan_copy(const char *text, Py_ssize_t size, bool in_two)
{
	struct totals totals = { .next_line = 1 };
	char *block = malloc(size);

	require(block);
	memcpy(block, text, size);
	if (in_two)
		scan(block, size, false, &totals);
	scan(block, size, true, &totals);
	free(block);
	return totals;
}

static void check_survey(const char *text, Py_ssize_t size, Py_ssize_t line_ends)
{
	PyObject *found = call("survey", text, size);
	Py_ssize_t foreign = size_of(found, "foreign"), lines = number(found, "lines"), end = 0;

	require(lines == line_ends + (size && text[size - 1] != '\n'));
	require(number(found, "blank") + number(found, "seals") + number(found, "nodeless") +
		foreign <= lines);
	for (Py_ssize_t i = 0; i < foreign; i++) {
		PyObject *line = PyList_GET_ITEM(field(found, "foreign"), i);

		require(number(line, "number") < lines && number(line, "start") >= end);
		end = number(line, "end");
		require(number(line, "start") < end && end <= size);
	}
	Py_DECREF(found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;
	struct totals whole, parts;

	if (!module) {
		start_python();
		module = PyInit__scan();
		require(module);
	}
	whole = scan_copy(text, (Py_ssize_t)size, false);
	parts = scan_copy(text, (Py_ssize_t)size, true);
	require(whole.next_line == parts.next_line);
	require(whole.records_and_others == parts.records_and_others);
	check_survey(text, (Py_ssize_t)size, whole.next_line - 1);
	ask_about(text, (Py_ssize_t)size);
	return 0;
}
