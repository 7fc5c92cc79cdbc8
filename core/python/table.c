// SPDX-License-Identifier: GPL-2.0
/* Table: a compiled template, which describes itself and decodes its runs. */

#include "binding.h"

static PyObject *table_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
	Py_ssize_t size, hash_size;
	struct table_object *self;
	const u8 *table, *hash;
	int err;

	if (!PyArg_ParseTuple(args, "y#y#", &table, &size, &hash, &hash_size))
		return NULL;
	if (hash_size != ELL_HASH_SIZE)
		return PyErr_Format(PyExc_ValueError, "the hash has the wrong size");
	self = (struct table_object *)type->tp_alloc(type, 0);
	if (!self)
		return NULL;

	err = ell_template_unpack(table, size, &self->tpl);
	if (!err)
		err = ell_run_init(&self->decoder, self->tpl, self->tpl->version, NULL);
	if (!err) {
		memcpy(self->tpl->hash, hash, ELL_HASH_SIZE);
		return (PyObject *)self;
	}
	Py_DECREF(self);
	if (err == -ENOMEM)
		return PyErr_NoMemory();
	return PyErr_Format(PyExc_ValueError, err == -EPROTO ?
			    "its table is of a later version of Ellipsis" :
			    "its table is not valid");
}

static void table_dealloc(PyObject *object)
{
	struct table_object *self = (struct table_object *)object;

	ell_run_destroy(&self->decoder);
	ell_free(self->tpl);
	Py_TYPE(object)->tp_free(object);
}

static PyObject *bytes_of(const void *array, struct ell_slice slice, size_t size)
{
	return PyBytes_FromStringAndSize((const char *)array + slice.first * size,
					 (Py_ssize_t)(slice.count * size));
}

static PyObject *describe_step(const struct ell_template *tpl, const struct ell_step *step)
{
	PyObject *values = PyList_New(0);

	for (int field = 0; values && field < ELL_FIELDS; field++)
		if (append_new(values, bytes_of(tpl->ranges, step->value[field],
						sizeof(*tpl->ranges))))
			Py_CLEAR(values);
	return named(NAMED_STEP, "sIHHNNNNNyBNN", step->label, step->nr, step->least, step->most,
		     PyBool_FromLong(step->flags & ELL_STEP_FULL),
		     PyBool_FromLong(step->flags & ELL_STEP_ANY_ADDRESS),
		     bytes_of(tpl->pool, step->address, 1), values,
		     bytes_of(tpl->edges, step->edges, sizeof(*tpl->edges)),
		     ell_step_file(tpl, step) ?: "", step->descriptors,
		     PyBool_FromLong(step->flags & ELL_STEP_REPLACEABLE),
		     PyBool_FromLong(step->flags & ELL_STEP_HOST));
}

static PyObject *describe_steps(const struct ell_template *tpl, const struct ell_step *steps,
				u32 count)
{
	PyObject *list = PyList_New(0);

	for (u32 i = 0; list && i < count; i++)
		if (append_new(list, describe_step(tpl, &steps[i])))
			Py_CLEAR(list);
	return list;
}

static PyObject *describe_window(struct ell_window window)
{
	return named(NAMED_WINDOW, "KK", window.least, window.most);
}

static PyObject *describe(PyObject *object, PyObject *Py_UNUSED(unused))
{
	const struct ell_template *tpl = ((struct table_object *)object)->tpl;
	const struct ell_slice boundaries = { 0, tpl->boundary_count };

	return named(NAMED_DESCRIPTION, "syyINNINNIyN", tpl->name, tpl->exe, tpl->comm,
		     ell_abi_arch(tpl->abi), describe_window(tpl->duration),
		     describe_window(tpl->period), tpl->length,
		     bytes_of(tpl->boundaries, boundaries, sizeof(*tpl->boundaries)),
		     describe_steps(tpl, tpl->steps, tpl->step_count), tpl->version,
		     tpl->version > 1 ? ell_template_container(tpl) : "",
		     describe_steps(tpl, tpl->conditions, tpl->condition_count));
}

static PyObject *memory(PyObject *object, PyObject *Py_UNUSED(unused))
{
	const struct ell_template *tpl = ((struct table_object *)object)->tpl;

	return named(NAMED_MEMORY, "In", tpl->bytes, (Py_ssize_t)ell_reducer_bytes(tpl));
}

static int decode_event(struct ell_run *run, struct call *call, struct decoding *decoding)
{
	struct ell_event event;

	if (ell_run_next(run, &event)) {
		PyErr_SetString(PyExc_ValueError, "its events do not decode");
		return -1;
	}
	return call_of(&event, call, decoding);
}

static PyObject *decode(PyObject *object, PyObject *args)
{
	const struct ell_run_header *header;
	struct decoding decoding = { 0 };
	struct ell_run_label label;
	struct ell_run *run;
	const u8 *packed;
	Py_ssize_t size;
	PyObject *calls;
	u32 version = 1;

	if (!PyArg_ParseTuple(args, "IIKIy#O!|IO!", &label.bind, &label.ident, &label.first,
			      &label.events, &packed, &size, &PyList_Type, &decoding.addresses,
			      &version, &PyList_Type, &decoding.files))
		return NULL;
	run = &((struct table_object *)object)->decoder;
	if (version < 1 || version > ELL_RUN_VERSION)
		return PyErr_Format(PyExc_ValueError, "it has no known version");
	if (version != run->tpl->version)
		return PyErr_Format(PyExc_ValueError, "it is not of its template's version");
	decoding.classes = &run->tpl->classes;
	decoding.naming = run->naming;
	header = &run->header;
	if (ell_run_open(run, &label, packed, size))
		return PyErr_Format(PyExc_ValueError, "its checksum does not match");

	calls = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(label.events * sizeof(struct call)));
	for (u32 i = 0; calls && i < label.events; i++)
		if (decode_event(run, (struct call *)PyBytes_AS_STRING(calls) + i, &decoding))
			Py_CLEAR(calls);
	return named(NAMED_DECODED, "NiKKKKK", calls, header->mode, header->start, header->span,
		     header->longest, header->period.least, header->period.most);
}

static PyMethodDef methods[] = {
	{ "describe", describe, METH_NOARGS, NULL },
	{ "memory", memory, METH_NOARGS, NULL },
	{ "decode", decode, METH_VARARGS, NULL },
	{ 0 }
};

PyTypeObject table_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_native.Table",
	.tp_basicsize = sizeof(struct table_object),
	.tp_new = table_new,
	.tp_dealloc = table_dealloc,
	.tp_methods = methods,
};
