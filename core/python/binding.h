/* SPDX-License-Identifier: GPL-2.0 */
/* The core, as the Python module ellipsis_audit.core._native. */
#ifndef ELLIPSIS_PYTHON_BINDING_H
#define ELLIPSIS_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../hold.h"
#include "../reducer.h"

/* An event as an array element; _calls.py has the same layout as CALL. */
struct call {
	u64 seq;
	u64 time;
	u64 seen;	/* the log's clock when it reached this event */
	u64 position;	/* tags the records that this event causes */
	u64 value[ELL_FIELDS];
	u32 nr;
	u32 idle;
	u32 address;	/* index in a list of addresses, whose first is empty */
	u32 file;	/* likewise */
	u16 step;
	u8 flags;
	u8 key;
	u8 carried;
	u8 unused[3];
};

/* What is left of a call that is like another; MEMBER in _calls.py. */
struct member {
	u64 seq;
	u64 time;
	u32 idle;
	u32 row;	/* index of the first such call */
};

struct table_object {
	PyObject ob_base;
	struct ell_template *tpl;
	struct ell_run decoder;
};

extern PyTypeObject table_type, log_type, reducer_type;

enum named_type {
	NAMED_ABI,
	NAMED_DECODED,
	NAMED_DESCRIPTION,
	NAMED_DEVIATION,
	NAMED_FOLD,
	NAMED_MEMORY,
	NAMED_PACE,
	NAMED_RECORD,
	NAMED_REFUSAL,
	NAMED_REMEDY,
	NAMED_STEP,
	NAMED_UNPACKED,
	NAMED_WINDOW,
	NAMED_TYPES,
};

/* Where what the events of one record share is put. */
struct decoding {
	PyObject *addresses, *files;	/* lists; the second may be NULL */
	const struct ell_classes *classes;
	const struct ell_naming *naming;	/* or NULL */
	u32 count;
	u32 spelled;		/* how many addresses the record has added to the list */
	u32 index[ELL_NAMING_FILES + 1];	/* in the list, of each of the record's files */
	bool opened[ELL_NAMING_FILES + 1];
};

/* Return 0 or -1. */
int call_of(const struct ell_event *event, struct call *call, struct decoding *decoding);
/* @given is a native.File. @records is left with none unless it has an open. */
bool read_file(PyObject *given, struct ell_file *file, struct ell_auxiliary *records);
PyObject *name_matches(PyObject *self, PyObject *args);
PyObject *unpack(PyObject *self, PyObject *args);
PyObject *fold(PyObject *self, PyObject *args);
PyObject *find_remedy(PyObject *self, PyObject *args);
PyObject *keep_pace(PyObject *self, PyObject *args);

int add_named_types(PyObject *module);
/* As Py_BuildValue(), with one value for each field of the type. */
PyObject *named(enum named_type type, const char *format, ...);

/* Append @item, whose reference is taken over. NULL is an error passed on. */
static inline int append_new(PyObject *list, PyObject *item)
{
	int err = item ? PyList_Append(list, item) : -1;

	Py_XDECREF(item);
	return err;
}

#endif
