// SPDX-License-Identifier: GPL-2.0
/* Asks _callbacks.py, and remembers its answers. */

#include "tracer.h"

/* The answer lasts until the next question. */
#define ask(tracer, ...) ({								\
	Py_XSETREF((tracer)->answer, PyObject_CallMethod((tracer)->callbacks, __VA_ARGS__));	\
	checked((tracer)->answer);							\
})

static uint32_t to_u32(PyObject *answer)
{
	uint32_t number = PyLong_AsUnsignedLong(answer);

	if (PyErr_Occurred())
		fail();
	return number;
}

static void *remember(struct map *map, uint64_t key, const void *value, size_t size)
{
	return memcpy(map_add(map, key, size), value, size);
}

static const struct call *remember_call(struct map *map, uint64_t key, PyObject *answer)
{
	struct call call;

	call_from_python(&call, answer);
	return remember(map, key, &call, sizeof(call));
}

const struct call *call_by_number(struct tracer *tracer, uint32_t arch, uint32_t nr)
{
	uint64_t key = pair(arch, nr);

	return map_find(&tracer->calls, key) ?:
	       remember_call(&tracer->calls, key, ask(tracer, "call", "II", arch, nr));
}

const struct call *call_within_socketcall(struct tracer *tracer, uint32_t arch, uint32_t number)
{
	uint64_t key = pair(arch, number);

	return map_find(&tracer->inner_calls, key) ?:
	       remember_call(&tracer->inner_calls, key,
			     ask(tracer, "socket_call", "II", arch, number));
}

/* No architecture is 0, and so none has a socketcall. */
const struct call *call_of_ring(struct tracer *tracer, uint32_t operation)
{
	return map_find(&tracer->inner_calls, operation) ?:
	       remember_call(&tracer->inner_calls, operation,
			     ask(tracer, "operation", "I", operation));
}

static void read_positions(struct positions *positions, PyObject *list)
{
	Py_ssize_t count = PyList_Size(list);

	positions->count = 0;
	for (Py_ssize_t i = 0; i < count; i++) {
		int64_t position = PyLong_AsLongLong(PyList_GET_ITEM(list, i));

		vector_add(positions, position);
	}
	if (PyErr_Occurred())
		fail();
}

struct boot *boot_of(struct tracer *tracer, uint32_t number)
{
	struct boot *boot = map_add(&tracer->boots, number, sizeof(*boot));

	if (boot->batch != tracer->batch) {
		read_positions(&boot->breaks, ask(tracer, "breaks", "I", number));
		read_positions(&boot->steps, ask(tracer, "clock_steps", "I", number));
		boot->batch = tracer->batch;
	}
	return boot;
}

bool step_pins_address(struct tracer *tracer, uint32_t step)
{
	const bool *known = map_find(&tracer->steps, step);
	bool pins = known ? *known : to_u32(ask(tracer, "pins_address", "I", step));

	if (!known)
		remember(&tracer->steps, step, &pins, sizeof(pins));
	return pins;
}

struct file address_file(struct tracer *tracer, uint32_t address, bool own)
{
	const uint32_t *known = map_find(&tracer->addresses, address);
	uint32_t path = known ? *known : to_u32(ask(tracer, "address", "I", address));

	if (!known)
		remember(&tracer->addresses, address, &path, sizeof(path));
	return (struct file){ .path = path, .kind = own ? KIND_SOCKET : KIND_PEER,
			      .mark = MARK_OBSERVED };
}

struct file abstract_socket(struct tracer *tracer, uint32_t name)
{
	uint32_t path = to_u32(ask(tracer, "abstract_socket", "I", name));

	return (struct file){ .path = path, .kind = KIND_PEER, .mark = MARK_OBSERVED };
}

uint32_t kind_made_by(struct tracer *tracer, const struct made *made)
{
	return to_u32(ask(tracer, "kind_made_by", "sKKi", made->call->name, made->value[0],
			  made->value[1], (made->known & 3) == 3));
}

int file_from_python(PyObject *object, struct file *file)
{
	int read_only;

	if (!PyArg_Parse(object, "(IbbILpII)", &file->path, &file->kind, &file->mark, &file->inode,
			 &file->opened, &read_only, &file->name, &file->pid))
		return false;
	file->read_only = read_only;
	file->since = file->opened;
	return true;
}

PyObject *file_to_python(const struct file *file)
{
	return Py_BuildValue("IbbILNII", file->path, file->kind, file->mark, file->inode,
			     file->opened, PyBool_FromLong(file->read_only), file->name, file->pid);
}

void heed_kernel(struct tracer *tracer, uint32_t marks, struct finding *found)
{
	/* How it was opened makes no difference, and a loop opens it anew each time. */
	struct file *file = &found->file, followed = {
		.path = file->path, .inode = file->inode, .name = file->name, .kind = file->kind,
		.mark = file->mark, .opened = 1,
	}, answer;
	uint32_t hash = ((marks * 61 + file->path) * 61 + file->name) * 61 + file->mark;
	struct told *told = &tracer->told[hash % TOLD_CACHE];

	if (told->marks != marks || told->followed.path != file->path ||
	    told->followed.inode != file->inode || told->followed.name != file->name ||
	    told->followed.kind != file->kind || told->followed.mark != file->mark) {
		if (!file_from_python(ask(tracer, "told", "NI", file_to_python(&followed), marks),
				      &answer))
			fail();
		*told = (struct told){ marks, followed, answer };
	}
	if (file->mark == MARK_AMBIGUOUS && told->file.mark != MARK_AMBIGUOUS)
		found->other = 0;
	if (!told->file.opened) {
		*file = told->file;
		return;
	}
	file->mark = told->file.mark;
	file->name = told->file.name;
}

bool one_of(struct tracer *tracer, uint32_t *paths, size_t count, struct finding *found)
{
	size_t same = 0;

	while (same < count && paths[same] == paths[0])
		same++;
	if (same == count)
		return false;
	found->file = (struct file){ .mark = MARK_AMBIGUOUS };
	found->other = to_u32(ask(tracer, "candidates", "y#", paths, count * sizeof(*paths)));
	return true;
}
