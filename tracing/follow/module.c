// SPDX-License-Identifier: GPL-2.0
/* The extension, whose interface _follow.pyi describes. */

#include "tracer.h"

/* The caller's arguments keep the array alive, and NumPy never moves one that is in use. */
static void *array_of(PyObject *object, size_t item_size, size_t *count)
{
	Py_buffer view;
	void *items;

	if (PyObject_GetBuffer(object, &view, PyBUF_WRITABLE))
		fail();
	items = view.buf;
	*count = view.len / item_size;
	PyBuffer_Release(&view);
	return items;
}

static void *array_for(const struct batch *batch, PyObject *object, size_t item_size)
{
	size_t count;
	void *items = array_of(object, item_size, &count);

	if (count != batch->count)
		checked(PyErr_Format(PyExc_ValueError, "%zu values for %zu events", count,
				     batch->count));
	return items;
}

/* Returns the argument that follows the batch, if there is one. */
static PyObject *read_batch(PyObject *args, const char *format, struct batch *batch)
{
	PyObject *rows, *positions, *more = NULL;

	if (!PyArg_ParseTuple(args, format, &PyList_Type, &batch->texts, &rows, &positions, &more))
		fail();
	batch->count = PyList_GET_SIZE(batch->texts);
	batch->events = array_for(batch, rows, sizeof(struct event));
	batch->positions = array_for(batch, positions, sizeof(int64_t));
	return more;
}

METHOD(trace)
{
	struct batch batch;

	read_batch(args, "O!OO", &batch);
	tracer_trace(as_tracer(self), &batch);
	Py_RETURN_NONE;
}

METHOD(look_up_again)
{
	struct batch batch;
	PyObject *witnesses = read_batch(args, "O!OOO", &batch);

	tracer_look_up(as_tracer(self), &batch, array_for(&batch, witnesses, sizeof(int64_t)));
	Py_RETURN_NONE;
}

METHOD(forget)
{
	struct tracer *tracer = as_tracer(self);
	long long position;

	if (!PyArg_ParseTuple(args, "L", &position))
		return NULL;
	for (size_t i = 0; i < tracer->bound.count; i++)
		descriptors_forget(tracer->bound.at[i], position);
	Py_RETURN_NONE;
}

struct process *process_numbered(struct tracer *tracer, size_t number)
{
	if (!number || number > tracer->processes.all.count)
		checked(PyErr_Format(PyExc_IndexError, "there is no process %zu", number));
	return tracer->processes.all.at[number - 1];
}

METHOD(to_pids)
{
	uint32_t *numbers;
	PyObject *array;
	size_t count;

	if (!PyArg_ParseTuple(args, "O", &array))
		return NULL;
	numbers = array_of(array, sizeof(*numbers), &count);
	for (size_t i = 0; i < count; i++)
		numbers[i] = numbers[i] ? process_numbered(as_tracer(self), numbers[i])->pid : 0;
	Py_RETURN_NONE;
}

METHOD(describe_process)
{
	const struct process *it;
	Py_ssize_t number;

	if (!PyArg_ParseTuple(args, "n", &number))
		return NULL;
	it = process_numbered(as_tracer(self), number);
	return Py_BuildValue("IIiLLLIIII", it->boot, it->pid, it->origin, it->line, it->time,
			     it->ppid, it->exe, it->comm, it->parent ? it->parent->number : 0,
			     it->previous ? it->previous->number : 0);
}

static PyObject *count_processes(PyObject *self, PyObject *Py_UNUSED(args))
{
	return PyLong_FromSize_t(as_tracer(self)->processes.all.count);
}

static PyObject *new_tracer(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
	PyObject *ids, *texts, *callbacks, *self;

	if (!PyArg_ParseTuple(args, "O!O!O", &PyDict_Type, &ids, &PyList_Type, &texts, &callbacks))
		return NULL;
	self = type->tp_alloc(type, 0);
	if (self) {
		as_tracer(self)->strings.ids = Py_NewRef(ids);
		as_tracer(self)->strings.texts = Py_NewRef(texts);
		as_tracer(self)->callbacks = Py_NewRef(callbacks);
	}
	return self;
}

static void free_tracer(PyObject *self)
{
	struct tracer *tracer = as_tracer(self);
	struct boot *boot;

	map_for_each(boot, &tracer->boots) {
		free(boot->breaks.at);
		free(boot->steps.at);
	}
	for (size_t i = 0; i < tracer->bound.count; i++)
		descriptors_put(tracer->bound.at[i]);
	processes_free(&tracer->processes);
	map_free(&tracer->boots);
	map_free(&tracer->tasks);
	map_free(&tracer->calls);
	map_free(&tracer->inner_calls);
	map_free(&tracer->addresses);
	map_free(&tracer->steps);
	free(tracer->bound.at);
	free(tracer->scratch.at);
	Py_XDECREF(tracer->answer);
	Py_DECREF(tracer->strings.ids);
	Py_DECREF(tracer->strings.texts);
	Py_DECREF(tracer->callbacks);
	Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
	{ "trace", trace, METH_VARARGS, NULL },
	{ "look_up", look_up_again, METH_VARARGS, NULL },
	{ "forget", forget, METH_VARARGS, NULL },
	{ "to_pids", to_pids, METH_VARARGS, NULL },
	{ "describe_process", describe_process, METH_VARARGS, NULL },
	{ "count_processes", count_processes, METH_NOARGS, NULL },
	{ 0 }
};

PyTypeObject tracer_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "ellipsis_audit.tracing._follow.Follower",
	.tp_basicsize = sizeof(struct tracer),
	.tp_new = new_tracer,
	.tp_dealloc = free_tracer,
	.tp_methods = methods,
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "_follow",
	.m_size = -1,
	.m_methods = released_functions,
};

PyMODINIT_FUNC PyInit__follow(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && PyModule_AddType(module, &tracer_type))
		Py_CLEAR(module);
	return module;
}
