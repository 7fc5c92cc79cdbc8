// SPDX-License-Identifier: GPL-2.0

#include "binding.h"

#include "../compiler/remedy.h"

PyObject *find_remedy(PyObject *Py_UNUSED(self), PyObject *args)
{
	struct ell_remedy remedy;
	const char *fields;

	if (!PyArg_ParseTuple(args, "y", &fields))
		return NULL;
	ell_remedy_find(fields, &remedy);
	return named(NAMED_REMEDY, "sss", remedy.seen, remedy.cause, remedy.change);
}
