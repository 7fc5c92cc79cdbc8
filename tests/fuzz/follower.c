// SPDX-License-Identifier: GPL-2.0
/*
 * Any text is scanned, and its events are followed in two batches. Each must
 * get a process and strings that exist. run.py writes the callbacks.
 */

#include "embedded.h"

#include "../../tracing/follow/tracer.h"

static PyObject *scanner, *callbacks;

static void start(void)
{
	FILE *file = fopen(getenv("CALLBACKS"), "r");

	start_python();
	scanner = PyInit__scan();
	require(scanner && PyInit__follow() && file &&
		!PyRun_SimpleFileEx(file, "callbacks", true));
	callbacks = field(PyImport_AddModule("__main__"), "Callbacks");
}

static void check(const struct tracer *tracer, const struct event *event)
{
	uint32_t strings = PyList_GET_SIZE(tracer->strings.texts);

	require(event->path < strings && event->other < strings && event->inode < strings &&
		event->name < strings && event->task < strings && event->key < strings);
	require(event->process <= tracer->processes.all.count &&
		event->target <= tracer->processes.all.count);
	require(event->process || !(event->flags & EVENT_SYSCALL));
	require(event->action <= ACTION_SCHEDULE && event->signal <= MAX_SIGNAL);
}

static void follow(PyObject *tracer, PyObject *scanned, Py_ssize_t first, Py_ssize_t end)
{
	struct event *events = (struct event *)PyByteArray_AsString(field(scanned, "rows"));
	int64_t *positions = calloc(end - first + 1, sizeof(*positions));
	PyObject *done;

	require(positions);
	for (Py_ssize_t i = first; i < end; i++) {
		positions[i - first] = events[i].line;
		/* As if from a run. */
		events[i].step = events[i].bind && events[i].seq % 2;
	}
	done = PyObject_CallFunction(field((PyObject *)&tracer_type, "trace"), "ONNN", tracer,
		PyList_GetSlice(field(scanned, "texts"), first, end),
		PyMemoryView_FromMemory((char *)(events + first),
					(end - first) * (Py_ssize_t)sizeof(*events), PyBUF_WRITE),
		PyMemoryView_FromMemory((char *)positions,
					(end - first) * (Py_ssize_t)sizeof(*positions),
					PyBUF_WRITE));
	require(done);
	for (Py_ssize_t i = first; i < end; i++)
		check(as_tracer(tracer), &events[i]);
	for (size_t i = 0; i < as_tracer(tracer)->bound.count; i++)
		descriptors_forget(as_tracer(tracer)->bound.at[i], positions[(end - first) / 2]);
	Py_DECREF(done);
	free(positions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PyObject *ids, *strings, *grouped, *scanned, *tracer;
	Py_ssize_t count;

	if (!scanner)
		start();
	ids = Py_BuildValue("{yi}", "", 0);
	strings = Py_BuildValue("[y]", "");
	grouped = PyObject_CallFunction(field(scanner, "group"), "y#nii", data, (Py_ssize_t)size,
					(Py_ssize_t)size, 1, true);
	require(grouped);
	scanned = PyObject_CallFunction(field(scanner, "scan"), "OOO", field(grouped, "block"), ids,
					strings);
	Py_DECREF(grouped);
	tracer = PyObject_CallFunction((PyObject *)&tracer_type, "NNO", ids, strings, callbacks);
	require(scanned && tracer);
	count = PyList_GET_SIZE(field(scanned, "texts"));
	if (count) {
		follow(tracer, scanned, 0, count * 3 / 4);
		follow(tracer, scanned, count * 3 / 4, count);
	}
	Py_DECREF(tracer);
	Py_DECREF(scanned);
	return 0;
}
