// SPDX-License-Identifier: GPL-2.0
/* What is asked of nearly every event of a server's log, and is too slow in Python. */

#include "shared.h"

#define MAX_TYPES	32
#define MAX_TYPE	40
#define TYPES_ROOM	(MAX_TYPES * (MAX_TYPE + 1))
#define MAX_ARGUMENTS	10000

/* Each once, with spaces between them. @list has TYPES_ROOM. */
static struct span list_types(struct span text, char *list)
{
	struct span body, seen[MAX_TYPES];
	char *end = list;
	int count = 0;

	while (length(text) && count < MAX_TYPES) {
		struct span type = take_record(&text, &body);
		size_t size = Py_MIN(length(type), MAX_TYPE);
		int i = 0;

		while (i < count &&
		       (length(seen[i]) != size || memcmp(seen[i].at, type.at, size) != 0))
			i++;
		if (i < count)
			continue;
		if (count)
			*end++ = ' ';
		seen[count++] = (struct span){ end, end + size };
		end = mempcpy(end, type.at, size);
	}
	return (struct span){ list, end };
}

PyObject *record_types(PyObject *Py_UNUSED(self), PyObject *argument)
{
	char list[TYPES_ROOM];
	struct span text;

	if (!text_of_argument(argument, &text))
		return NULL;
	text = list_types(text, list);
	return PyUnicode_DecodeUTF8(text.at, (Py_ssize_t)length(text), "backslashreplace");
}

static struct span first_enrichment(struct span text)
{
	text.at = memchr(text.at, ENRICHMENT, length(text)) ?: text.end;
	text.end = memchr(text.at, '\n', length(text)) ?: text.end;
	return text;
}

/* _events.py has the same layout as _TOLD. */
struct told {
	int64_t end;
	uint32_t types, enrichment;
};

static bool tell(PyObject *texts, struct strings *strings, struct told *rows, char *joined)
{
	char list[TYPES_ROOM], *at = joined;

	for (Py_ssize_t i = 0; i < PyList_GET_SIZE(texts); i++) {
		struct span text = { list, list };

		if (PyList_GET_ITEM(texts, i) != Py_None &&
		    !text_of_argument(PyList_GET_ITEM(texts, i), &text))
			return false;
		text.end -= length(text) && text.end[-1] == '\n';
		at = mempcpy(at, text.at, length(text));
		rows[i] = (struct told){
			.end = at - joined,
			.types = number_of(strings, list_types(text, list)),
			.enrichment = number_of(strings, first_enrichment(text)),
		};
	}
	return !PyErr_Occurred();
}

PyObject *tabulate(PyObject *Py_UNUSED(self), PyObject *args)
{
	PyObject *texts, *rows, *joined, *result = NULL;
	struct strings strings = { 0 };
	Py_ssize_t size = 0, row_size = sizeof(struct told);

	if (!PyArg_ParseTuple(args, "O!O!O!", &PyList_Type, &texts, &PyDict_Type, &strings.ids,
			      &PyList_Type, &strings.texts))
		return NULL;
	for (Py_ssize_t i = 0; i < PyList_GET_SIZE(texts); i++) {
		PyObject *text = PyList_GET_ITEM(texts, i);

		size += PyBytes_Check(text) ? PyBytes_GET_SIZE(text) : 0;
	}
	rows = PyBytes_FromStringAndSize(NULL, PyList_GET_SIZE(texts) * row_size);
	joined = rows ? PyBytes_FromStringAndSize(NULL, size) : NULL;
	if (joined &&
	    tell(texts, &strings, (void *)PyBytes_AS_STRING(rows), PyBytes_AS_STRING(joined)))
		result = PyTuple_Pack(2, rows, joined);
	Py_XDECREF(rows);
	Py_XDECREF(joined);
	return result;
}

PyObject *having(PyObject *Py_UNUSED(self), PyObject *args)
{
	PyObject *texts, *found;
	const char *wanted;

	if (!PyArg_ParseTuple(args, "O!s", &PyList_Type, &texts, &wanted))
		return NULL;
	found = PyList_New(0);
	for (Py_ssize_t i = 0; found && i < PyList_GET_SIZE(texts); i++) {
		struct span text, body;
		bool has = false;

		if (PyList_GET_ITEM(texts, i) == Py_None)
			continue;
		if (!text_of_argument(PyList_GET_ITEM(texts, i), &text)) {
			Py_DECREF(found);
			return NULL;
		}
		while (length(text) && !has)
			has = is(take_record(&text, &body), wanted);
		if (has && !append_new(found, PyLong_FromSsize_t(i)))
			Py_CLEAR(found);
	}
	return found;
}

static bool eat_decimal(struct span *s, long *number)
{
	const char *start = s->at;

	for (*number = 0; length(*s) && Py_ISDIGIT(*s->at) && *number < MAX_ARGUMENTS; s->at++)
		*number = *number * 10 + (*s->at - '0');
	return s->at != start;
}

/* Return where the JSON ends, or NULL. @out has twice the body's size, and @room has that size. */
static char *put_arguments(char *out, struct span body, char *room)
{
	long count, index;

	if (!eat(&body, " argc=") || !eat_decimal(&body, &count) || !count)
		return NULL;
	for (long i = 0; i < count; i++) {
		struct span word, text;

		if (!eat(&body, " a") || !eat_decimal(&body, &index) || index != i ||
		    !eat(&body, "="))
			return NULL;
		word = eat_word(&body);
		text = decoded(word, room);
		if (text.at == room ? !length(word) :
		    length(word) < 2 || *word.at != '"' ||
		    memchr(text.at, '"', length(text) + 1) != text.end)
			return NULL;
		*out++ = i ? ',' : '[';
		*out++ = '"';
		for (const unsigned char *c = (void *)text.at; c < (unsigned char *)text.end; c++) {
			if (*c < ' ' || *c > '~')
				return NULL;
			if (*c == '"' || *c == '\\')
				*out++ = '\\';
			*out++ = (char)*c;
		}
		*out++ = '"';
	}
	*out++ = ']';
	return length(body) ? NULL : out;
}

PyObject *plain_arguments(PyObject *Py_UNUSED(self), PyObject *argument)
{
	struct span text, body, execve = { 0 };
	char *room = text_with_room(argument, &text, 3, 0), *json, *end = NULL;
	PyObject *result;
	int count = 0;

	if (!room)
		return NULL;
	json = room + length(text);
	while (length(text)) {
		if (is(take_record(&text, &body), "EXECVE") && !count++)
			execve = body;
	}
	if (count == 1)
		end = put_arguments(json, execve, room);
	result = end ? PyUnicode_DecodeASCII(json, end - json, NULL) : Py_NewRef(Py_None);
	PyMem_Free(room);
	return result;
}
