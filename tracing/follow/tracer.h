/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells each event's process, and the file, peer or process that it acted on.
 *
 * What is done for every event is here. What is done once for each distinct
 * syscall, address or name is asked of _callbacks.py, and remembered.
 */
#ifndef ELLIPSIS_FOLLOW_TRACER_H
#define ELLIPSIS_FOLLOW_TRACER_H

#include "calls.h"
#include "processes.h"

#define MAX_PATH_LENGTH	8192	/* past it a name is left relative, so no chain grows for ever */
#define MAX_TARGETS	1024	/* processes that one call is taken to reach */
#define MAX_FILES	64	/* that one event is taken to name */
#define MAX_SIGNAL	128
#define TOLD_CACHE	1021

struct positions {
	int64_t *at;
	size_t count, room;
};

struct boot {
	struct positions breaks;	/* before which records are missing */
	struct positions steps;	/* of the clock */
	uint64_t batch;	/* in which those were asked for */
	bool closes_audited;
};

/* What the kernel's marks made of a file that was followed. */
struct told {
	uint32_t marks;
	struct file followed, file;
};

struct tracer {
	PyObject_HEAD
	struct strings strings;
	PyObject *callbacks;
	PyObject *answer;	/* of the last callback */
	struct processes processes;
	struct map boots, tasks, calls, inner_calls, addresses, steps;
	VECTOR(struct descriptors *) bound;
	struct told told[TOLD_CACHE];
	struct buffer scratch;
	uint64_t batch;
};

/* What an event did, as its columns will have it. */
struct finding {
	struct file file;
	uint32_t other;	/* a second path, the candidates for the first, or all the targets */
	struct process *target;
	int64_t witness;	/* the same for two look-ups that had the same candidates */
	int action, signal;
};

/* Whose descriptors a call's arguments are. */
struct caller {
	struct process *process;
	struct descriptors *descriptors;
	struct boot *boot;
};

/* strings.c */
uint32_t intern(struct tracer *tracer, struct span text);
struct span string(struct tracer *tracer, uint32_t id);
/* The scratch buffer, emptied. */
struct buffer *scratch(struct tracer *tracer);
uint32_t intern_scratch(struct tracer *tracer);
uint32_t intern_decoded(struct tracer *tracer, struct span value);
const struct task *task_of(struct tracer *tracer, uint32_t id);

/* callbacks.c */
const struct call *call_by_number(struct tracer *tracer, uint32_t arch, uint32_t nr);
const struct call *call_within_socketcall(struct tracer *tracer, uint32_t arch, uint32_t number);
const struct call *call_of_ring(struct tracer *tracer, uint32_t operation);
struct boot *boot_of(struct tracer *tracer, uint32_t number);
bool step_pins_address(struct tracer *tracer, uint32_t step);
struct file address_file(struct tracer *tracer, uint32_t address, bool own);
struct file abstract_socket(struct tracer *tracer, uint32_t name);
uint32_t kind_made_by(struct tracer *tracer, const struct made *made);
/* Our kernel's word counts for more than what was followed from an open. */
void heed_kernel(struct tracer *tracer, uint32_t marks, struct finding *found);
/* It was one of these. Returns false, and does nothing, unless two of them differ. */
bool one_of(struct tracer *tracer, uint32_t *paths, size_t count, struct finding *found);
int file_from_python(PyObject *object, struct file *file);
PyObject *file_to_python(const struct file *file);

/* lookup.c */
struct finding look_up(struct tracer *tracer, const struct caller *caller, int64_t number,
		       const struct moment *at);
struct finding look_up_argument(struct tracer *tracer, const struct caller *caller,
				const struct made *made, int index);
void doubt(const struct boot *boot, const struct made *made, bool failed, struct finding *found);

/* paths.c */
/* The name is in @base, or if that is NULL in @cwd, which is as written. */
struct file resolve(struct tracer *tracer, const struct item *item, const struct file *base,
		    struct span cwd);
/* What a security module ruled on, or the barrier held a call for. It is as written, or empty. */
struct span judged_name(struct records *records);
struct file judged(struct tracer *tracer, struct records *records);
struct finding acted_on(struct tracer *tracer, const struct caller *caller, struct made *made);

/* effects.c: @file is what the call acted on. */
void affect_descriptors(struct tracer *tracer, struct process *process, struct made *made,
			struct file file);

/* targets.c */
struct process *first_object(struct tracer *tracer, uint32_t boot, struct made *made);
struct finding aimed_at(struct tracer *tracer, const struct caller *caller, struct made *made);
void through_proc(struct tracer *tracer, const struct caller *caller, struct made *made,
		  struct finding *found);

/* mappings.c */
void mapped(struct tracer *tracer, const struct caller *caller, struct made *made,
	    struct finding *found);
void reprotected(const struct process *process, struct made *made, struct finding *found);

/* rings.c */
struct finding done_by_ring(struct tracer *tracer, struct process *process, struct made *made);

/* others.c: for events that are no syscall. */
void put_task(struct buffer *buffer, struct span text);
struct finding follow_other(struct tracer *tracer, struct event *event, struct made *made);

/* tracer.c */
struct batch {
	struct event *events;
	const int64_t *positions;
	PyObject *texts;
	size_t count;
};

void tracer_trace(struct tracer *tracer, const struct batch *batch);
void tracer_look_up(struct tracer *tracer, const struct batch *batch, int64_t *witnesses);

/* module.c and released.c */
extern PyTypeObject tracer_type;
extern PyMethodDef released_functions[];
PyMODINIT_FUNC PyInit__follow(void);
struct process *process_numbered(struct tracer *tracer, size_t number);

static inline struct tracer *as_tracer(PyObject *self)
{
	return (struct tracer *)self;
}

#endif
