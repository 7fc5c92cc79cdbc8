// SPDX-License-Identifier: GPL-2.0
/*
 * Joins columns of text into the rows of a CSV file, in one pass over the text.
 *
 * A quoted cell is made safe as harmless() and as_cell() of auditlog/strings.py
 * make it. Bytes beyond ASCII pass as they are, so the caller must judge those.
 */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>

#define EACH(byte)	(0x0101010101010101ULL * (byte))
/* A byte takes up to four. Beside them are two quotes, an apostrophe and a comma. */
#define ROOM_FOR(size)	(4 * (size) + 4)

struct column {
	Py_buffer picks;	/* for each row, which text it has, or -1 for none */
	Py_buffer offsets;	/* where each text begins in the data, and where the last ends */
	Py_buffer data;
	int quoted;
};

PyMODINIT_FUNC PyInit__rows(void);

/* It can be wrong only by saying yes. */
static inline bool may_need_escape(uint64_t word)
{
	uint64_t quotes = word ^ EACH('"'), deletes = word ^ EACH(0x7f);

	return ((word - EACH(' ')) | (quotes - EACH(1)) | (deletes - EACH(1))) & EACH(0x80);
}

static inline char *put_escaped(char *out, unsigned char byte)
{
	static const char digits[] = "0123456789abcdef";

	if (byte >= ' ' && byte != 0x7f) {
		out[0] = (char)byte;
		out[1] = '"';
		return out + 1 + (byte == '"');
	}
	*out++ = '\\';
	if (byte == '\n' || byte == '\r' || byte == '\t') {
		*out++ = byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't';
		return out;
	}
	*out++ = 'x';
	*out++ = digits[byte >> 4];
	*out++ = digits[byte & 15];
	return out;
}

static inline bool is_formula(const char *at, const char *end)
{
	while (at < end && *at == ' ')
		at++;
	return at < end && (*at == '=' || *at == '+' || *at == '-' || *at == '@');
}

static char *put_quoted(char *out, const char *at, const char *end)
{
	uint64_t word;

	*out++ = '"';
	if (is_formula(at, end))
		*out++ = '\'';
	for (; end - at >= (Py_ssize_t)sizeof(word); at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		if (may_need_escape(word)) {
			for (size_t i = 0; i < sizeof(word); i++)
				out = put_escaped(out, at[i]);
		} else {
			memcpy(out, &word, sizeof(word));
			out += sizeof(word);
		}
	}
	while (at < end)
		out = put_escaped(out, *at++);
	*out++ = '"';
	return out;
}

/* Return where it ends, or NULL if it may not fit. */
static char *put_row(char *out, const char *limit, const struct column *columns, Py_ssize_t count,
		     Py_ssize_t row)
{
	for (const struct column *column = columns; column < columns + count; column++) {
		const int32_t *offsets = column->offsets.buf;
		int32_t pick = ((const int32_t *)column->picks.buf)[row];
		Py_ssize_t size = pick < 0 ? 0 : (Py_ssize_t)offsets[pick + 1] - offsets[pick];

		if (limit - out < ROOM_FOR(size))
			return NULL;
		if (pick >= 0) {
			const char *text = (const char *)column->data.buf + offsets[pick];

			out = column->quoted ? put_quoted(out, text, text + size) :
					       mempcpy(out, text, size);
		}
		*out++ = ',';
	}
	out[-1] = '\n';
	return out;
}

static bool is_sound(const struct column *column, Py_ssize_t rows)
{
	const int32_t *picks = column->picks.buf, *offsets = column->offsets.buf;
	Py_ssize_t texts = column->offsets.len / (Py_ssize_t)sizeof(*offsets) - 1;
	bool sound = column->picks.len == rows * (Py_ssize_t)sizeof(*picks) && texts >= 0 &&
		     offsets[0] >= 0 && offsets[texts] <= column->data.len;

	for (Py_ssize_t i = 0; sound && i < texts; i++)
		sound = offsets[i] <= offsets[i + 1];
	for (Py_ssize_t i = 0; sound && i < rows; i++)
		sound = picks[i] < texts;
	if (!sound)
		PyErr_SetString(PyExc_ValueError, "a column points outside its text");
	return sound;
}

/* The pieces are small, so that the memory of one serves the next. */
static bool write_rows(const struct column *columns, Py_ssize_t count, Py_ssize_t rows,
		       PyObject *write)
{
	Py_ssize_t room = 1 << 18;

	for (Py_ssize_t row = 0; row < rows;) {
		PyObject *piece = PyBytes_FromStringAndSize(NULL, room), *result;
		char *start, *end, *next;

		if (!piece)
			return false;
		start = PyBytes_AS_STRING(piece);
		for (end = start; row < rows; row++, end = next) {
			next = put_row(end, start + room, columns, count, row);
			if (!next)
				break;
		}
		if (end == start) {
			Py_DECREF(piece);
			room *= 2;
			continue;
		}
		if (_PyBytes_Resize(&piece, end - start))
			return false;
		result = PyObject_CallOneArg(write, piece);
		Py_DECREF(piece);
		if (!result)
			return false;
		Py_DECREF(result);
	}
	return true;
}

static PyObject *write_function(PyObject *Py_UNUSED(self), PyObject *args)
{
	Py_ssize_t count, rows, held = 0;
	struct column *columns;
	PyObject *list, *write;
	bool done = true;

	if (!PyArg_ParseTuple(args, "O!nO", &PyList_Type, &list, &rows, &write))
		return NULL;
	count = PyList_GET_SIZE(list);
	columns = PyMem_New(struct column, count);
	if (!columns)
		return PyErr_NoMemory();
	while (done && held < count) {
		struct column *column = &columns[held];

		done = PyArg_Parse(PyList_GET_ITEM(list, held), "(y*y*y*p)", &column->picks,
				   &column->offsets, &column->data, &column->quoted);
		held += done;
		done = done && is_sound(column, rows);
	}
	done = done && (!count || write_rows(columns, count, rows, write));
	while (held--) {
		PyBuffer_Release(&columns[held].picks);
		PyBuffer_Release(&columns[held].offsets);
		PyBuffer_Release(&columns[held].data);
	}
	PyMem_Free(columns);
	return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
	{ "write_rows", write_function, METH_VARARGS, NULL },
	{ 0 }
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "_rows",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__rows(void)
{
	return PyModule_Create(&definition);
}
