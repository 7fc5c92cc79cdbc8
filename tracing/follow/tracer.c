// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through a batch of events three times:
 *
 * 1. For its forks and its bound threads, which must be known beforehand.
 * 2. To follow the events in order.
 * 3. To look up the descriptors of the events from runs and packs that change
 *    nothing. They were held, so a change before them may be logged after them.
 */

#include "tracer.h"

#define MAX_SOCKET_CALL	20
#define AHEAD		2
#define CACHE_LINE	64

/* One thread often makes many calls in a row, so this saves most searches. */
struct recent {
	const struct task *task;
	struct boot *boot;
	uint32_t task_id, boot_number;
};

static const struct task *recent_task(struct tracer *tracer, struct recent *recent, uint32_t id)
{
	if (!recent->task || recent->task_id != id)
		recent->task = task_of(tracer, id);
	recent->task_id = id;
	return recent->task;
}

static struct boot *recent_boot(struct tracer *tracer, struct recent *recent, uint32_t number)
{
	if (!recent->boot || recent->boot_number != number)
		recent->boot = boot_of(tracer, number);
	recent->boot_number = number;
	return recent->boot;
}

static void unwrap_socketcall(struct tracer *tracer, uint32_t arch, struct made *made)
{
	char name[] = "a0";
	int64_t value;

	if (!arch || !made_value(made, 0, &value) || value < 1 || value > MAX_SOCKET_CALL)
		return;
	made->call = call_within_socketcall(tracer, arch, value);
	made->known &= 1 << RESULT;
	for (int i = 0; i < RESULT; i++, name[1]++) {
		if (to_number(record_field(&made->records, TYPE_SOCKETCALL, name), 16, &value)) {
			made->value[i] = value;
			made->known |= 1 << i;
		}
	}
}

static void read_event(struct tracer *tracer, const struct batch *batch, size_t index,
		       struct made *made)
{
	const struct event *event = &batch->events[index];
	PyObject *text = PyList_GET_ITEM(batch->texts, (Py_ssize_t)index);

	memcpy(made->value, event->value, sizeof(made->value));
	made->known = event->known;
	made->succeeded = (event->flags & (EVENT_FINISHED | EVENT_FAILED)) == EVENT_FINISHED;
	made->address = event->address;
	made->marks = event->file;
	made->at = (struct moment){
		.line = event->line, .seq = (int64_t)event->seq, .time = event->time,
		.latest = event->latest, .position = batch->positions[index], .tid = event->tid,
		.bind = event->bind,
	};
	made->records.indexed = false;
	made->records.text = span_of("");
	if (PyBytes_Check(text)) {
		made->records.text.at = PyBytes_AS_STRING(text);
		made->records.text.end = made->records.text.at + PyBytes_GET_SIZE(text);
	}
	made->call = call_by_number(tracer, event->arch, event->nr);
	if (made->call->quirk == QUIRK_SOCKETCALL)
		unwrap_socketcall(tracer, event->arch, made);
}

/* The scanner wrote the texts long before, and waiting for memory would be most of the work. */
static void prefetch_text(const struct batch *batch, size_t index)
{
	PyObject *const *texts = PySequence_Fast_ITEMS(batch->texts);
	PyObject *text;

	if (index + 2 * AHEAD >= batch->count)
		return;
	__builtin_prefetch(texts[index + 2 * AHEAD]);
	text = texts[index + AHEAD];
	if (PyBytes_Check(text))
		for (Py_ssize_t at = 0; at < PyBytes_GET_SIZE(text); at += CACHE_LINE)
			__builtin_prefetch(PyBytes_AS_STRING(text) + at);
}

static void write_event(struct event *event, const struct finding *found)
{
	event->action = found->action;
	event->path = found->file.path;
	event->kind = found->file.kind;
	event->mark = found->file.mark;
	event->inode = found->file.inode;
	event->name = found->file.name;
	event->opened = found->file.opened;
	event->read_only = found->file.read_only;
	event->other = found->other;
	event->target = found->target ? found->target->number : 0;
	event->signal = found->signal;
}

static bool is_syscall(const struct event *event)
{
	return (event->flags & (EVENT_SYSCALL | EVENT_ELLIPSIS)) == EVENT_SYSCALL;
}

static bool child_of(const struct made *made, int64_t *child)
{
	return made->succeeded && made_value(made, RESULT, child) && *child > 0 &&
	       *child <= UINT32_MAX;
}

static void foresee_fork(struct tracer *tracer, const struct batch *batch, size_t index)
{
	const struct event *event = &batch->events[index];
	int64_t flags = 0, child;
	struct made made;
	bool known;

	read_event(tracer, batch, index, &made);
	known = made_flags(&made, &flags);
	if (child_of(&made, &child) && !(flags & BIT_CLONE_THREAD))
		processes_foresee(&tracer->processes, event->boot, (struct fork){
			.parent_pid = task_of(tracer, event->task)->pid,
			.line = event->line, .time = event->time, .result = child,
			.shares_descriptors = flags & BIT_CLONE_FILES,
			.new_namespace = flags & BIT_CLONE_NEWPID, .may_be_thread = !known,
		});
}

static void foresee(struct tracer *tracer, const struct batch *batch)
{
	const struct event *bound = NULL;

	for (size_t i = 0; i < batch->count; i++) {
		const struct event *event = &batch->events[i];

		if (!is_syscall(event))
			continue;
		if (event->bind &&
		    !(bound && bound->task == event->task && bound->boot == event->boot)) {
			uint32_t pid = pid_or_zero(task_of(tracer, event->task)->pid);

			processes_pid(&tracer->processes, event->boot, pid)->bound = true;
			bound = event;
		}
		if (call_by_number(tracer, event->arch, event->nr)->effect == EFFECT_FORK)
			foresee_fork(tracer, batch, i);
	}
}

static void forked(struct processes *processes, struct process *process, struct made *made)
{
	int64_t flags = -1, child;

	if (!child_of(made, &child))
		return;
	/* Those of clone3 are in memory, and may be any. */
	made_flags(made, &flags);
	processes_forked(processes, process, child, made->at.line);
	if (flags & BIT_CLONE_THREAD || !process->namespace)
		processes_learn_id(processes, process->boot, process->namespace, child,
				   flags & BIT_CLONE_THREAD ? process->pid : 0);
	if (flags & BIT_CLONE_PIDFD)
		process->pidfd_child = child;
}

static void affect(struct tracer *tracer, struct process *process, struct boot *boot,
		   struct made *made, struct file file)
{
	int64_t flags;

	switch (made->call->effect) {
	case EFFECT_EXIT:
		processes_ended(&tracer->processes, process, made->at.latest);
		break;
	case EFFECT_FORK:
		forked(&tracer->processes, process, made);
		break;
	case EFFECT_UNSHARE:
		if (made->succeeded && made_flags(made, &flags) && flags & BIT_CLONE_NEWPID)
			process->namespace_of_children = ++tracer->processes.namespaces;
		break;
	default:
		boot->closes_audited |= made->call->effect == EFFECT_CLOSE;
		affect_descriptors(tracer, process, made, file);
	}
}

/* Only a Unix socket passes descriptors. */
static bool may_pass_descriptors(struct tracer *tracer, const struct file *socket)
{
	struct span name = string(tracer, socket->name), path = string(tracer, socket->path);

	if (is(path, "netlink") || (socket->kind != KIND_OTHER && length(path) &&
				    (Py_ISDIGIT(*path.at) || *path.at == '[')))
		return false;
	return !length(name) || is(name, "unix") || is(name, "socket") || is(name, "anonymous");
}

/* It changes nothing, but may add the process that a path in /proc names. */
static struct finding examine(struct tracer *tracer, const struct caller *caller, struct made *made)
{
	struct finding found = acted_on(tracer, caller, made);
	int action = made->call->action;

	found.action = action;
	if (action == ACTION_OPEN || action == ACTION_EXEC || action == ACTION_WRITE)
		through_proc(tracer, caller, made, &found);
	if (action == ACTION_OPEN && made_may_write(made))
		found.action = ACTION_OPEN_TO_WRITE;
	if (!made->succeeded && !found.target)
		found.target = first_object(tracer, caller->process->boot, made);
	return found;
}

static struct finding follow_call(struct tracer *tracer, const struct caller *caller,
				  const struct task *task, struct made *made)
{
	const struct call *call = made->call;
	struct finding found;

	if (call->quirk == QUIRK_RING)
		return done_by_ring(tracer, caller->process, made);
	if (call->aim)
		return aimed_at(tracer, caller, made);
	found = examine(tracer, caller, made);
	if (call->action == ACTION_MAP)
		mapped(tracer, caller, made, &found);
	else if (call->quirk == QUIRK_PROTECT)
		reprotected(caller->process, made, &found);
	else if (call->quirk == QUIRK_RECEIVE && made->succeeded &&
		 may_pass_descriptors(tracer, &found.file))
		caller->descriptors->received = made->at.position;
	else if (call->effect == EFFECT_EXEC && made->succeeded && !found.file.path &&
		 starts(string(tracer, task->exe), "/"))
		found = (struct finding){
			.file = { .path = task->exe, .kind = KIND_FILE, .mark = MARK_OBSERVED },
			.action = ACTION_EXEC,
		};
	return found;
}

static void conclude(struct tracer *tracer, const struct boot *boot, struct event *event,
		     const struct made *made, struct finding *found)
{
	doubt(boot, made, event->flags & EVENT_FAILED, found);
	if (made->marks)
		heed_kernel(tracer, made->marks, found);
	write_event(event, found);
}

static bool is_only_looked_up(const struct event *event, const struct call *call)
{
	return event->step && !call->effect && !call->aim && call->action != ACTION_MAP &&
	       call->quirk != QUIRK_PROTECT && call->quirk != QUIRK_SOCKETCALL;
}

static struct process *process_of(struct tracer *tracer, struct event *event,
				  const struct task *task, const struct made *made)
{
	bool execs = made->call->effect == EFFECT_EXEC && made->succeeded;
	struct process *process = processes_find(&tracer->processes, event->boot, task, &made->at,
						 execs);
	struct descriptors *table = descriptors_of(process);

	if (process->entry->bound && !table->bound) {
		vector_add(&tracer->bound, table);
		descriptors_get(table)->bound = true;
	}
	if (event->tid && event->tid != process->pid && event->tid != process->last_tid)
		processes_learn_id(&tracer->processes, event->boot, 0, event->tid, process->pid);
	process->last_tid = event->tid;
	process->arch = event->arch;
	process->events++;
	event->process = process->number;
	return process;
}

static void follow_syscall(struct tracer *tracer, struct recent *recent, struct event *event,
			   struct made *made)
{
	const struct task *task = recent_task(tracer, recent, event->task);
	struct process *process = process_of(tracer, event, task, made);
	struct caller caller = { process, process->descriptors, NULL };
	struct finding found;

	if (is_only_looked_up(event, made->call))
		return;
	caller.boot = recent_boot(tracer, recent, event->boot);
	/* An exec's own descriptors may be among those that it closes. */
	if (process->origin == ORIGIN_EXEC && tracer->processes.before_exec)
		caller.descriptors = tracer->processes.before_exec;
	found = follow_call(tracer, &caller, task, made);
	if (made->call->effect) {
		if (made->marks)
			heed_kernel(tracer, made->marks, &found);
		affect(tracer, process, caller.boot, made, found.file);
	}
	conclude(tracer, caller.boot, event, made, &found);
}

void tracer_look_up(struct tracer *tracer, const struct batch *batch, int64_t *witnesses)
{
	struct recent recent = { 0 };

	for (size_t i = 0; i < batch->count; i++) {
		struct event *event = &batch->events[i];
		struct finding found;
		struct caller caller;
		struct made made;

		if (!event->step || !event->process || event->process > tracer->processes.all.count)
			continue;
		read_event(tracer, batch, i, &made);
		if (!is_only_looked_up(event, made.call))
			continue;
		caller.process = tracer->processes.all.at[event->process - 1];
		caller.descriptors = descriptors_of(caller.process);
		caller.boot = recent_boot(tracer, &recent, event->boot);
		found = examine(tracer, &caller, &made);
		if (event->address)
			found.file.mark = step_pins_address(tracer, event->step) ?
					  MARK_PINNED : MARK_CARRIED;
		conclude(tracer, caller.boot, event, &made, &found);
		if (witnesses)
			witnesses[i] = found.witness;
	}
}

void tracer_trace(struct tracer *tracer, const struct batch *batch)
{
	struct recent recent = { 0 };

	tracer->batch++;
	foresee(tracer, batch);
	for (size_t i = 0; i < batch->count; i++) {
		struct event *event = &batch->events[i];
		struct finding found;
		struct made made;

		if (event->flags & EVENT_ELLIPSIS)
			continue;
		prefetch_text(batch, i);
		read_event(tracer, batch, i, &made);
		if (event->flags & EVENT_SYSCALL) {
			follow_syscall(tracer, &recent, event, &made);
		} else {
			found = follow_other(tracer, event, &made);
			write_event(event, &found);
		}
	}
	processes_caught_up(&tracer->processes);
	tracer_look_up(tracer, batch, NULL);
}
