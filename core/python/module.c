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

/* Ask each call whether it waits if @of_waiting, and else whether it is harmless. */
static PyObject *classify(PyObject *args, bool of_waiting)
{
	Py_ssize_t classes_size, numbers_size, values_size = 0, count;
	const struct ell_classes *classes;
	const char *numbers, *values;
	u64 value[ELL_A3 + 1];
	PyObject *result;

	if (!PyArg_ParseTuple(args, of_waiting ? "y#y#y#" : "y#y#", &classes, &classes_size,
			      &numbers, &numbers_size, &values, &values_size))
		return NULL;
	count = numbers_size / (Py_ssize_t)sizeof(u32);
	if (classes_size != sizeof(*classes) ||
	    (of_waiting && (size_t)values_size != count * sizeof(value)))
		return PyErr_Format(PyExc_ValueError, "an array has the wrong size");

	result = PyBytes_FromStringAndSize(NULL, count);
	for (Py_ssize_t i = 0; result && i < count; i++) {
		bool answer;
		u8 class;
		u32 nr;

		memcpy(&nr, numbers + i * sizeof(nr), sizeof(nr));
		class = ell_class(classes, nr);
		if (of_waiting) {
			unsigned long argv[ARRAY_SIZE(value)];

			memcpy(value, values + i * sizeof(value), sizeof(value));
			for (int field = ELL_A0; field <= ELL_A3; field++)
				argv[field] = value[field];
			answer = ell_may_wait(class) && !ell_timeout_is_zero(class, argv);
		} else {
			answer = class & ELL_HARMLESS;
		}
		PyBytes_AS_STRING(result)[i] = (char)answer;
	}
	return result;
}

static PyObject *harmless(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, false);
}

static PyObject *waits(PyObject *Py_UNUSED(self), PyObject *args)
{
	return classify(args, true);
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
	{ "unpack", unpack, METH_VARARGS, NULL },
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
	CONSTANT(MAX_TEMPLATES),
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
