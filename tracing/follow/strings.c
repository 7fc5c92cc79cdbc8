// SPDX-License-Identifier: GPL-2.0
/* The text that events share, in the Strings of auditlog/strings.py. */

#include "tracer.h"

#define DELETED	" (deleted)"

uint32_t intern(struct tracer *tracer, struct span text)
{
	uint32_t id = number_of(&tracer->strings, text);

	if (PyErr_Occurred())
		fail();
	return id;
}

struct span string(struct tracer *tracer, uint32_t id)
{
	struct span text;

	if (!text_of_argument(checked(PyList_GetItem(tracer->strings.texts, id)), &text))
		fail();
	return text;
}

struct buffer *scratch(struct tracer *tracer)
{
	tracer->scratch.count = 0;
	return &tracer->scratch;
}

uint32_t intern_scratch(struct tracer *tracer)
{
	return intern(tracer, contents(&tracer->scratch));
}

uint32_t intern_decoded(struct tracer *tracer, struct span value)
{
	put_decoded(scratch(tracer), value);
	return intern_scratch(tracer);
}

static void read_task(struct tracer *tracer, struct span text, struct task *task)
{
	char *comm = memmem(text.at, length(text), " comm=", strlen(" comm="));
	struct span name, value, exe;

	*task = (struct task){ .pid = NO_ID, .ppid = NO_ID, .uid = NO_ID };
	while (next_field(&text, &name, &value)) {
		if (is(name, "pid"))
			to_id(value, &task->pid);
		else if (is(name, "ppid"))
			to_id(value, &task->ppid);
		else if (is(name, "uid"))
			to_id(value, &task->uid);
		else if (is(name, "gid") && comm && comm > text.at)	/* and more of no use */
			text.at = comm;
		else if (is(name, "comm"))
			task->comm = intern_decoded(tracer, value);
		else if (is(name, "exe"))
			task->exe = intern_decoded(tracer, value);
	}
	exe = string(tracer, task->exe);
	task->program = task->exe;
	if (length(exe) >= strlen(DELETED) &&
	    is((struct span){ exe.end - strlen(DELETED), exe.end }, DELETED))
		task->program = intern(tracer, (struct span){ exe.at, exe.end - strlen(DELETED) });
}

const struct task *task_of(struct tracer *tracer, uint32_t id)
{
	struct task *known = map_find(&tracer->tasks, id), task;

	if (known)
		return known;
	read_task(tracer, string(tracer, id), &task);
	return memcpy(map_add(&tracer->tasks, id, sizeof(task)), &task, sizeof(task));
}
