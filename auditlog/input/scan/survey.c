// SPDX-License-Identifier: GPL-2.0
/* Finds the lines that dialects.py must look at, so that auditd's own cost it nothing. */

#include "scan.h"

static bool may_matter(struct span line)
{
	return memchr(line.at, '=', length(line)) || memchr(line.at, '{', length(line)) ||
	       (length(line) > 3 && !memcmp(line.at, "-- ", 3));
}

static PyObject *describe(Py_ssize_t number, struct span line, const char *block)
{
	return new_result(RESULT_FOREIGN_LINE, (PyObject *[]){
		PyLong_FromSsize_t(number),
		PyLong_FromSsize_t(line.at - block),
		PyLong_FromSsize_t(line.end - block),
	});
}

PyObject *survey(PyObject *Py_UNUSED(self), PyObject *args)
{
	Py_ssize_t size, lines = 0, blank = 0, seals = 0, nodeless = 0;
	PyObject *foreign;
	char *block;

	if (!PyArg_ParseTuple(args, "y#", &block, &size))
		return NULL;
	foreign = PyList_New(0);
	for (char *at = block; foreign && at < block + size; lines++) {
		char *newline = memchr(at, '\n', block + size - at);
		char *end = newline ? newline : block + size;
		struct span line = trimmed((struct span){ at, end });

		if (is_decoration(line))
			blank++;
		else if (is_seal(line))
			seals++;
		else if (is_native(line))
			nodeless += *line.at == 't';
		else if (may_matter(line) && !append_new(foreign, describe(lines, line, block)))
			Py_CLEAR(foreign);
		at = end + 1;
	}
	return new_result(RESULT_SURVEY, (PyObject *[]){
		PyLong_FromSsize_t(lines),
		PyLong_FromSsize_t(blank),
		PyLong_FromSsize_t(seals),
		PyLong_FromSsize_t(nodeless),
		foreign,
	});
}
