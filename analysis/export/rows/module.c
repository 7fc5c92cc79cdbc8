// SPDX-License-Identifier: GPL-2.0
/*
 * Joins Arrow's columns into the rows of a CSV file, in one pass over their text.
 * Their buffers are trusted, as Arrow's own writer trusts them.
 *
 * A quoted cell is made safe as harmless() and as_cell() of auditlog/strings.py
 * make it. Bytes beyond ASCII pass as they are, so the caller must judge those.
 */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#define EACH(byte)	(0x0101010101010101ULL * (byte))
/* A byte takes up to four. Beside them are two quotes, an apostrophe and a comma. */
#define ROOM_FOR(size)	(4 * (size) + 4)
#define MAX_DIGITS	20
/* Small enough that malloc() gives the memory of one to another. */
#define PIECE		(4 << 20)

enum form { SIGNED = 'q', UNSIGNED = 'Q', BARE = 'b', QUOTED = 't', DICTIONARY = 'd' };

/* As Arrow lays it out. */
struct column {
	int form;
	Py_ssize_t first;	/* the index of its first row in the next two */
	Py_buffer present;	/* a bit for each row, or empty if none is null */
	Py_buffer values;	/* the numbers, or which text of the dictionary each row has */
	Py_buffer offsets;	/* where each text begins in the data, and where the last ends */
	Py_buffer data;
};

PyMODINIT_FUNC PyInit__rows(void);

/* The top bit of each byte that needs an escape. Past the first of them, there can be others. */
static inline uint64_t escapes_in(uint64_t word)
{
	uint64_t quotes = word ^ EACH('"'), deletes = word ^ EACH(0x7f);

	return ((word - EACH(' ')) | (quotes - EACH(1)) | (deletes - EACH(1))) & ~word & EACH(0x80);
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
		*out++ = (char)(byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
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
	while (end - at >= (Py_ssize_t)sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		memcpy(out, at, sizeof(word));
		word = escapes_in(le64toh(word));
		if (word) {
			int plain = __builtin_ctzll(word) / 8;

			out = put_escaped(out + plain, at[plain]);
			at += plain + 1;
		} else {
			out += sizeof(word);
			at += sizeof(word);
		}
	}
	while (at < end)
		out = put_escaped(out, *at++);
	*out++ = '"';
	return out;
}

static char *put_number(char *out, uint64_t number, bool negative)
{
	char digits[2 * MAX_DIGITS] = { 0 }, *at = digits + MAX_DIGITS;

	*out = '-';
	out += negative;
	number = negative ? -number : number;
	do {
		*--at = (char)('0' + number % 10);
	} while (number /= 10);
	memcpy(out, at, MAX_DIGITS);
	return out + (digits + MAX_DIGITS - at);
}

static inline bool is_present(const struct column *column, Py_ssize_t row)
{
	const unsigned char *bits = column->present.buf;
	Py_ssize_t at = column->first + row;

	return !column->present.len || bits[at / 8] >> at % 8 & 1;
}

static inline Py_ssize_t pick_of(const struct column *column, Py_ssize_t row)
{
	const int32_t *picks = column->values.buf;

	return column->form == DICTIONARY ? picks[column->first + row] : row;
}

/* These return where it ends, or NULL if it may not fit. */
static inline char *put_cell(char *out, const char *limit, const struct column *column,
			     Py_ssize_t row)
{
	const int32_t *offsets = column->offsets.buf;
	const char *text = column->data.buf;
	Py_ssize_t size;

	if (limit - out < ROOM_FOR(MAX_DIGITS))
		return NULL;
	if (!is_present(column, row))
		return out;
	if (column->form == SIGNED || column->form == UNSIGNED) {
		int64_t number = ((const int64_t *)column->values.buf)[column->first + row];

		return put_number(out, number, column->form == SIGNED && number < 0);
	}
	offsets += pick_of(column, row);
	text += offsets[0];
	size = offsets[1] - offsets[0];
	if (limit - out < ROOM_FOR(size))
		return NULL;
	return column->form == BARE ? mempcpy(out, text, size) : put_quoted(out, text, text + size);
}

static char *put_row(char *out, const char *limit, const struct column *columns, Py_ssize_t count,
		     Py_ssize_t row)
{
	for (Py_ssize_t i = 0; i < count; i++) {
		out = put_cell(out, limit, &columns[i], row);
		if (!out)
			return NULL;
		*out++ = i + 1 < count ? ',' : '\n';
	}
	return out;
}

/* Spell as many rows as fit, from *@row on. Python runs meanwhile. */
static PyObject *next_piece(const struct column *columns, Py_ssize_t count, Py_ssize_t *row,
			    Py_ssize_t rows, Py_ssize_t room)
{
	PyObject *piece = PyBytes_FromStringAndSize(NULL, room);
	char *start, *end, *next;
	PyThreadState *state;

	if (!piece)
		return NULL;
	start = PyBytes_AS_STRING(piece);
	state = PyEval_SaveThread();
	for (end = start; *row < rows; ++*row, end = next) {
		next = put_row(end, start + room, columns, count, *row);
		if (!next)
			break;
	}
	PyEval_RestoreThread(state);
	_PyBytes_Resize(&piece, end - start);
	return piece;
}

static PyObject *pieces_of(const struct column *columns, Py_ssize_t count, Py_ssize_t rows)
{
	PyObject *pieces = PyList_New(0);
	Py_ssize_t room = PIECE;

	for (Py_ssize_t row = 0; pieces && row < rows;) {
		PyObject *piece = next_piece(columns, count, &row, rows, room);

		if (piece && !PyBytes_GET_SIZE(piece))
			room *= 2;
		else if (!piece || PyList_Append(pieces, piece))
			Py_CLEAR(pieces);
		Py_XDECREF(piece);
	}
	return pieces;
}

static PyObject *spell(PyObject *Py_UNUSED(self), PyObject *args)
{
	Py_ssize_t count, rows, held = 0;
	struct column *columns;
	PyObject *list, *pieces;

	if (!PyArg_ParseTuple(args, "O!n", &PyList_Type, &list, &rows))
		return NULL;
	count = PyList_GET_SIZE(list);
	columns = PyMem_New(struct column, count);
	if (!columns)
		return PyErr_NoMemory();
	for (; held < count; held++) {
		struct column *column = &columns[held];

		if (!PyArg_Parse(PyList_GET_ITEM(list, held), "(Cny*y*y*y*)", &column->form,
				 &column->first, &column->present, &column->values,
				 &column->offsets, &column->data))
			break;
	}
	pieces = held == count ? pieces_of(columns, count, count ? rows : 0) : NULL;
	while (held--) {
		PyBuffer_Release(&columns[held].present);
		PyBuffer_Release(&columns[held].values);
		PyBuffer_Release(&columns[held].offsets);
		PyBuffer_Release(&columns[held].data);
	}
	PyMem_Free(columns);
	return pieces;
}

static PyMethodDef functions[] = {
	{ "spell", spell, METH_VARARGS, NULL },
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
