// SPDX-License-Identifier: GPL-2.0
/* Hands single steps of the following to _released.py. The project itself needs none of this. */

#include "tracer.h"

#define TABLE	"descriptors"

#define parse(...) do {					\
	if (!PyArg_ParseTuple(args, __VA_ARGS__))	\
		fail();					\
} while (0)

static void drop_table(PyObject *capsule)
{
	descriptors_put(PyCapsule_GetPointer(capsule, TABLE));
}

/* Takes over a reference. */
static PyObject *table_to_python(struct descriptors *table)
{
	PyObject *capsule = PyCapsule_New(table, TABLE, drop_table);

	if (!capsule)
		descriptors_put(table);
	return checked(capsule);
}

static int to_table(PyObject *object, struct descriptors **table)
{
	*table = PyCapsule_GetPointer(object, TABLE);
	return !!*table;
}

static int to_moment(PyObject *object, struct moment *at)
{
	if (!PyArg_Parse(object, "(LIILLLL)", &at->line, &at->tid, &at->bind, &at->seq, &at->time,
			 &at->latest, &at->position))
		return false;
	at->position = at->position ?: at->line;
	return true;
}

static int to_change(PyObject *object, struct change *change)
{
	PyObject *file, *close_on_exec;
	int held;

	*change = (struct change){ 0 };
	if (!PyArg_Parse(object, "(O&OOp)", to_moment, &change->at, &file, &close_on_exec, &held))
		return false;
	change->close_on_exec = (int8_t)(close_on_exec == Py_None ? UNSURE :
					 close_on_exec == Py_True);
	change->held = held;
	change->closes = file == Py_None;
	return change->closes || file_from_python(file, &change->file);
}

static PyObject *answer_to_python(int answer)
{
	return answer == UNSURE ? Py_NewRef(Py_None) : PyBool_FromLong(answer);
}

static PyObject *change_to_python(const struct change *change)
{
	const struct moment *at = &change->at;

	return Py_BuildValue("(LIILLLL)NNN", at->line, at->tid, at->bind, at->seq, at->time,
			     at->latest, at->position == at->line ? 0 : at->position,
			     change->closes ? Py_NewRef(Py_None) : file_to_python(&change->file),
			     answer_to_python(change->close_on_exec),
			     PyBool_FromLong(change->held));
}

METHOD(new_table)
{
	struct descriptors *table = NULL;
	PyObject *capsule;
	int for_exec = false;

	parse("|O&p", to_table, &table, &for_exec);
	capsule = table_to_python(descriptors_new());
	if (table)
		descriptors_copy(PyCapsule_GetPointer(capsule, TABLE), table, for_exec);
	return capsule;
}

METHOD(is_bound)
{
	struct descriptors *table;
	int bound = UNSURE;

	parse("O&|p", to_table, &table, &bound);
	table->bound = bound == UNSURE ? table->bound : bound;
	return PyBool_FromLong(table->bound);
}

METHOD(current)
{
	struct descriptors *table;
	int64_t number;

	parse("O&L", to_table, &table, &number);
	return change_to_python(descriptors_current(table, number));
}

METHOD(numbers)
{
	struct descriptors *table;
	size_t index = 0;
	int64_t number;
	PyObject *list;

	parse("O&", to_table, &table);
	for (list = PyList_New(0); list && descriptors_next(table, &index, &number);)
		if (!append_new(list, PyLong_FromLongLong(number)))
			Py_CLEAR(list);
	return list;
}

METHOD(file_after)
{
	struct descriptors *table;
	struct change change;
	struct file file;

	parse("O&O&", to_table, &table, to_change, &change);
	file = descriptors_file(table, &change);
	return file_to_python(&file);
}

METHOD(change)
{
	struct descriptors *table;
	struct change made;
	const char *verb;
	int64_t number;

	parse("O&sLO&", to_table, &table, &verb, &number, to_change, &made);
	if (!strcmp(verb, "open"))
		descriptors_open(table, number, made);
	else if (!strcmp(verb, "close"))
		descriptors_close(table, number, &made.at, made.held);
	else
		descriptors_set(table, number, made);
	Py_RETURN_NONE;
}

METHOD(held)
{
	struct descriptors *table;
	struct candidates found;
	int64_t number, stepped;
	struct moment at;
	PyObject *list;

	parse("O&LO&L", to_table, &table, &number, to_moment, &at, &stepped);
	descriptors_held(table, number, &at, stepped, &found);
	list = PyList_New(0);
	for (int i = 0; list && i < found.count; i++)
		if (!append_new(list, change_to_python(found.change[i])))
			Py_CLEAR(list);
	return list;
}

METHOD(forget_before)
{
	struct descriptors *table;
	int64_t position;

	parse("O&L", to_table, &table, &position);
	descriptors_forget(table, position);
	Py_RETURN_NONE;
}

static int to_span(PyObject *object, struct span *span)
{
	return text_of_argument(object, span);
}

static void read_made(PyObject *object, struct call *call, struct made *made)
{
	uint64_t *value = made->value;
	PyObject *described;

	*made = (struct made){ .call = call };
	if (!PyArg_Parse(object, "(O(KKKKK)bO&O&I)", &described, value, value + 1, value + 2,
			 value + 3, value + 4, &made->known, to_span, &made->records.text,
			 to_moment, &made->at, &made->marks))
		fail();
	call_from_python(call, described);
}

METHOD(read_call)
{
	int64_t flags, command;
	PyObject *object;
	struct made made;
	struct call call;

	parse("O", &object);
	read_made(object, &call, &made);
	return Py_BuildValue("NNNN",
			     made_flags(&made, &flags) ?
				PyLong_FromUnsignedLongLong(flags) : Py_NewRef(Py_None),
			     answer_to_python(made_closes_on_exec(&made)),
			     PyBool_FromLong(made_may_write(&made)),
			     made_command(&made, &command) ?
				PyLong_FromLongLong(command) : Py_NewRef(Py_None));
}

METHOD(apply)
{
	struct process process = { 0 };
	PyObject *tracer, *object;
	struct made made;
	struct call call;
	struct file file;
	int succeeded;

	parse("O!OpO&IIO&", &tracer_type, &tracer, &object, &succeeded, to_table,
	      &process.descriptors, &process.pid, &process.unnamed_files, file_from_python, &file);
	read_made(object, &call, &made);
	made.succeeded = succeeded;
	affect_descriptors(as_tracer(tracer), &process, &made, file);
	return PyLong_FromUnsignedLong(process.unnamed_files);
}

METHOD(resolve_name)
{
	PyObject *tracer, *base;
	struct file file, directory;
	struct span cwd = span_of("");
	struct item item;

	parse("O!O&O&O&O", &tracer_type, &tracer, to_span, &item.name, to_span, &item.device,
	      to_span, &item.inode, &base);
	if (!(PyBytes_Check(base) ? to_span(base, &cwd) : file_from_python(base, &directory)))
		return NULL;
	file = resolve(as_tracer(tracer), &item, PyBytes_Check(base) ? NULL : &directory, cwd);
	return file_to_python(&file);
}

METHOD(foresee)
{
	struct fork fork = { 0 };
	PyObject *tracer;
	uint32_t boot;
	int shares;

	parse("O!IILLLp", &tracer_type, &tracer, &boot, &fork.result, &fork.parent_pid, &fork.line,
	      &fork.time, &shares);
	fork.shares_descriptors = shares;
	processes_foresee(&as_tracer(tracer)->processes, boot, fork);
	Py_RETURN_NONE;
}

METHOD(forked)
{
	uint32_t parent, pid;
	PyObject *tracer;
	int64_t line;

	parse("O!IIL", &tracer_type, &tracer, &parent, &pid, &line);
	processes_forked(&as_tracer(tracer)->processes, process_numbered(as_tracer(tracer), parent),
			 pid, line);
	Py_RETURN_NONE;
}

METHOD(ended)
{
	PyObject *tracer;
	uint32_t number;
	int64_t time;

	parse("O!IL", &tracer_type, &tracer, &number, &time);
	processes_ended(&as_tracer(tracer)->processes, process_numbered(as_tracer(tracer), number),
			time);
	Py_RETURN_NONE;
}

METHOD(find)
{
	struct process *process;
	uint32_t boot, task;
	PyObject *tracer;
	struct moment at;
	int execs;

	parse("O!IIO&p", &tracer_type, &tracer, &boot, &task, to_moment, &at, &execs);
	process = processes_find(&as_tracer(tracer)->processes, boot,
				 task_of(as_tracer(tracer), task), &at, execs);
	return Py_BuildValue("IN", process->number,
			     table_to_python(descriptors_get(descriptors_of(process))));
}

static PyObject *bytes_of(struct span span)
{
	return PyBytes_FromStringAndSize(span.at, (Py_ssize_t)length(span));
}

METHOD(task_in)
{
	PyObject *tracer;
	struct span text;

	parse("O!O&", &tracer_type, &tracer, to_span, &text);
	put_task(scratch(as_tracer(tracer)), text);
	return bytes_of(contents(&as_tracer(tracer)->scratch));
}

METHOD(judged_in)
{
	struct records records = { 0 };

	parse("O&", to_span, &records.text);
	return bytes_of(judged_name(&records));
}

#define FUNCTION(name)	{ #name, name, METH_VARARGS, NULL }

PyMethodDef released_functions[] = {
	FUNCTION(new_table), FUNCTION(is_bound), FUNCTION(current), FUNCTION(numbers),
	FUNCTION(file_after), FUNCTION(change), FUNCTION(held), FUNCTION(forget_before),
	FUNCTION(read_call), FUNCTION(apply), FUNCTION(resolve_name), FUNCTION(foresee),
	FUNCTION(forked), FUNCTION(ended), FUNCTION(find), FUNCTION(task_in), FUNCTION(judged_in),
	{ 0 }
};
