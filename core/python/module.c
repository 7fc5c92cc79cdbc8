// SPDX-License-Identifier: GPL-2.0

#include "binding.h"

#include "../compiler/parse.h"

static PyObject *compile(PyObject *Py_UNUSED(self), PyObject *args)
{
	struct ell_error error;
	PyObject *result;
	const char *text;
	Py_ssize_t size;
	u8 *table;

	if (!PyArg_ParseTuple(args, "y#", &text, &size))
		return NULL;
	table = ell_alloc(ELL_MAX_TABLE);
	if (!table)
		return PyErr_NoMemory();
	size = ell_template_compile((const u8 *)text, size, table, &error);
	if (size < 0)
		result = named(NAMED_REFUSAL, "Is", error.line, error.cause);
	else
		result = PyBytes_FromStringAndSize((char *)table, size);
	ell_free(table);
	return result;
}

static PyObject *describe_abi(enum ell_abi abi)
{
	struct ell_classes classes;
	PyObject *names = PyList_New(0);

	ell_classes_init(&classes, abi);
	for (u32 nr = 0; names && nr < ELL_SYSCALLS; nr++)
		if (append_new(names, Py_BuildValue("s", ell_syscall_name(abi, nr))))
			Py_CLEAR(names);
	return named(NAMED_ABI, "sINy#", ell_abi_name(abi), ell_abi_arch(abi), names,
		     classes.of, (Py_ssize_t)sizeof(classes.of));
}

static PyObject *abis(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
	PyObject *list = PyList_New(0);

	for (int abi = 0; list && abi < ELL_ABIS; abi++)
		if (append_new(list, describe_abi(abi)))
			Py_CLEAR(list);
	return list;
}

enum question { HARMLESS, ON_DESCRIPTOR, CLOSES, WAITS, ONLY_OPENS };

static bool answer(enum question question, u8 class, const unsigned long *argv)
{
	switch (question) {
	case HARMLESS:
		return class & ELL_HARMLESS;
	case ON_DESCRIPTOR:
		return class & ELL_ON_DESCRIPTOR;
	case CLOSES:
		return ELL_IS_CLOSE(class);
	case WAITS:
		return ell_may_wait(class) && !ell_timeout_is_zero(class, argv);
	default:
		return ell_only_opened(class, argv, 0);
	}
}

/* Ask it of each call. The questions from WAITS on need its arguments. */
static PyObject *classify(PyObject *args, enum question question)
{
	Py_ssize_t classes_size, numbers_size, values_size = 0, count;
	unsigned long argv[ELL_A3 + 1] = { 0 };
	const struct ell_classes *classes;
	const char *numbers, *values;
	PyObject *result;

	if (!PyArg_ParseTuple(args, question >= WAITS ? "y#y#y#" : "y#y#", &classes, &classes_size,
			      &numbers, &numbers_size, &values, &values_size))
		return NULL;
	count = numbers_size / (Py_ssize_t)sizeof(u32);
	if (classes_size != sizeof(*classes) ||
	    (question >= WAITS && (size_t)values_size != count * ARRAY_SIZE(argv) * sizeof(u64)))
		return PyErr_Format(PyExc_ValueError, "an array has the wrong size");

	result = PyBytes_FromStringAndSize(NULL, count);
	for (Py_ssize_t i = 0; result && i < count; i++) {
		u64 value;
		u32 nr;

		memcpy(&nr, numbers + i * sizeof(nr), sizeof(nr));
		for (size_t field = 0; question >= WAITS && field < ARRAY_SIZE(argv); field++) {
			memcpy(&value, values + (i * ARRAY_SIZE(argv) + field) * sizeof(value),
			       sizeof(value));
			argv[field] = value;
		}
		PyBytes_AS_STRING(result)[i] = (char)answer(question, ell_class(classes, nr), argv);
	}
	return result;
}

static PyObject *harmless(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, HARMLESS);
}

static PyObject *on_descriptor(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, ON_DESCRIPTOR);
}

static PyObject *closes(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, CLOSES);
}

static PyObject *waits(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, WAITS);
}

static PyObject *only_opens(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, ONLY_OPENS);
}

static PyObject *tick_ns(PyObject *Py_UNUSED(self), PyObject *args)
{
	u32 max_age_ms;

	if (!PyArg_ParseTuple(args, "I", &max_age_ms))
		return NULL;
	return PyLong_FromUnsignedLongLong(ell_tick_ns(max_age_ms));
}

static PyMethodDef functions[] = {
	{ "tick_ns", tick_ns, METH_VARARGS, NULL },
	{ "find_remedy", find_remedy, METH_VARARGS, NULL },
	{ "compile", compile, METH_VARARGS, NULL },
	{ "abis", abis, METH_NOARGS, NULL },
	{ "harmless", harmless, METH_VARARGS, NULL },
	{ "waits", waits, METH_VARARGS, NULL },
	{ "on_descriptor", on_descriptor, METH_VARARGS, NULL },
	{ "closes", closes, METH_VARARGS, NULL },
	{ "only_opens", only_opens, METH_VARARGS, NULL },
	{ "name_matches", name_matches, METH_VARARGS, NULL },
	{ "unpack", unpack, METH_VARARGS, NULL },
	{ "fold", fold, METH_VARARGS, NULL },
	{ "keep_pace", keep_pace, METH_VARARGS, NULL },
	{ 0 }
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "_native",
	.m_size = -1,
	.m_methods = functions,
};

#define CONSTANT(name)	{ #name, ELL_##name }

static const struct {
	const char *name;
	long value;
} constants[] = {
	CONSTANT(DEFAULT_AGE_MS), CONSTANT(FAILED), CONSTANT(FIRST), CONSTANT(HELD),
	CONSTANT(BOUNDARY), CONSTANT(HASH_SIZE), CONSTANT(LOG_VERSION),
	CONSTANT(MAX_ADDRESS), CONSTANT(MAX_AGE_MS), CONSTANT(MAX_BOUNDARIES),
	CONSTANT(MAX_CHOICES), CONSTANT(MAX_EDGES), CONSTANT(MAX_FAN_OUT),
	CONSTANT(MAX_KEYS), CONSTANT(MAX_LENGTH), CONSTANT(MAX_RUN), CONSTANT(MAX_STEPS),
	CONSTANT(MAX_TABLE), CONSTANT(MAX_TEXT), CONSTANT(MAX_THREADS),
	CONSTANT(MAX_TIME_US), CONSTANT(MIN_AGE_MS), CONSTANT(NAME_SIZE),
	CONSTANT(REPEAT_BYTES), CONSTANT(REPEAT_S), CONSTANT(RUN_VERSION),
	CONSTANT(TEXT_VERSION), CONSTANT(PACK_VERSION), CONSTANT(MAX_BUSY), CONSTANT(IDLE_S),
	CONSTANT(ENTRY_SIZE), CONSTANT(MIN_RING_KB), CONSTANT(MAX_RING_KB), CONSTANT(VERBATIM),
	CONSTANT(MAX_TEMPLATES), CONSTANT(MAX_DESCRIPTORS), CONSTANT(MAX_OPENS), CONSTANT(PATH_SIZE),
	{ "CALL_SIZE", sizeof(struct call) },
};

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = PyModule_Create(&definition);

	for (size_t i = 0; module && i < ARRAY_SIZE(constants); i++)
		if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value))
			Py_CLEAR(module);
	if (module && (add_named_types(module) ||
		       PyModule_AddType(module, &table_type) ||
		       PyModule_AddType(module, &log_type) ||
		       PyModule_AddType(module, &reducer_type)))
		Py_CLEAR(module);
	return module;
}
