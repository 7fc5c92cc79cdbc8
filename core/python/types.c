// SPDX-License-Identifier: GPL-2.0
/* What the core hands Python. They are struct sequences, so they index and unpack too. */

#include "binding.h"

#define MOST_FIELDS	13
#define PUBLIC(name)	("ellipsis_audit.core.native." name)

/* _native.pyi has the type and the meaning of each field. */
static const struct {
	const char *name;
	const char *fields[MOST_FIELDS + 1];
} layouts[NAMED_TYPES] = {
	[NAMED_ABI] = { PUBLIC("Abi"), { "name", "arch", "names", "classes" } },
	[NAMED_DECODED] = { PUBLIC("Decoded"), {
		"calls", "mode", "start", "span", "longest", "shortest_period", "longest_period",
	} },
	[NAMED_DESCRIPTION] = { PUBLIC("Description"), {
		"name", "exe", "thread", "arch", "duration", "period", "length", "boundaries",
		"steps", "version", "container", "conditions",
	} },
	[NAMED_DEVIATION] = { PUBLIC("Deviation"), { "event", "at", "time", "reason" } },
	[NAMED_FOLD] = { PUBLIC("Fold"), { "calls", "members" } },
	[NAMED_MEMORY] = { PUBLIC("Memory"), { "template", "thread" } },
	[NAMED_PACE] = { PUBLIC("Pace"), { "since", "events", "quiet" } },
	[NAMED_RECORD] = { PUBLIC("Record"), { "position", "begins", "time", "type", "text" } },
	[NAMED_REFUSAL] = { PUBLIC("Refusal"), { "line", "cause" } },
	[NAMED_REMEDY] = { PUBLIC("Remedy"), { "seen", "cause", "change" } },
	[NAMED_STEP] = { PUBLIC("Step"), {
		"label", "nr", "least", "most", "full", "any_address", "address", "values", "edges",
		"file", "descriptors", "replaceable", "host",
	} },
	[NAMED_UNPACKED] = { PUBLIC("Unpacked"), { "calls", "arch", "deviations" } },
	[NAMED_WINDOW] = { PUBLIC("Window"), { "least", "most" } },
};

static PyTypeObject *types[NAMED_TYPES];

int add_named_types(PyObject *module)
{
	for (int i = 0; i < NAMED_TYPES; i++) {
		PyStructSequence_Field fields[MOST_FIELDS + 1] = { 0 };
		PyStructSequence_Desc desc = { .name = layouts[i].name, .fields = fields };

		for (const char *const *name = layouts[i].fields; *name; name++)
			fields[desc.n_in_sequence++].name = *name;
		types[i] = PyStructSequence_NewType(&desc);
		if (!types[i] || PyModule_AddType(module, types[i]))
			return -1;
	}
	return 0;
}

PyObject *named(enum named_type type, const char *format, ...)
{
	PyObject *values, *result;
	va_list arguments;

	va_start(arguments, format);
	values = Py_VaBuildValue(format, arguments);
	va_end(arguments);
	if (!values)
		return NULL;
	result = PyStructSequence_New(types[type]);
	for (Py_ssize_t i = 0; result && i < PyTuple_GET_SIZE(values); i++)
		PyStructSequence_SET_ITEM(result, i, Py_NewRef(PyTuple_GET_ITEM(values, i)));
	Py_DECREF(values);
	return result;
}
