// SPDX-License-Identifier: GPL-2.0
/*
 * The other process that a call acted on. The kernel names it by the host's pid
 * in an OBJ_PID record or in Landlock's denial, and that counts for more than
 * the call's arguments.
 */

#include "tracer.h"

#define MAX_RECENT	4096	/* processes among which those are sought that -1 reached */
#define WHICH_USER	2	/* PRIO_USER; IOPRIO_WHO_USER is the next */

struct pids {
	uint32_t at[MAX_TARGETS];
	size_t count;
	bool guessed;
};

/* What a path in /proc leads to. */
struct proc_path {
	uint32_t pid;	/* 0 if it is no such path */
	int64_t descriptor;	/* or NO_ID */
	bool memory;
};

static void add_pid(struct pids *pids, uint32_t pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->at[i] == pid)
			return;
	if (pid && pids->count < MAX_TARGETS)
		pids->at[pids->count++] = pid;
}

static void read_objects(struct records *records, struct pids *pids)
{
	struct span text = records->text, body;
	int64_t pid;

	pids->count = 0;
	pids->guessed = false;
	if (!has_record(records, TYPE_OBJ_PID) && !has_record(records, TYPE_DENIAL))
		return;
	while (length(text)) {
		enum type type = next_record(&text, &body);

		if ((type == TYPE_OBJ_PID || type == TYPE_DENIAL) &&
		    to_id(field_of(body, "opid"), &pid))
			add_pid(pids, pid);
	}
}

struct process *first_object(struct tracer *tracer, uint32_t boot, struct made *made)
{
	struct pids pids;

	read_objects(&made->records, &pids);
	return pids.count ? processes_named(&tracer->processes, boot, pids.at[0], &made->at) : NULL;
}

static bool eat_id(struct span *path, int64_t *id)
{
	struct span part = { path->at, memchr(path->at, '/', length(*path)) ?: path->end };

	if (!length(part) || !Py_ISDIGIT(*part.at) || !to_id(part, id))
		return false;
	path->at = part.end;
	return true;
}

static bool skip_past_last(struct span *path, const char *text)
{
	size_t size = strlen(text);
	char *found, *from = path->at;

	for (; (found = memmem(from, path->end - from, text, size)); from = found + size - 1)
		path->at = found + size;
	return path->at == from + 1;
}

/* It can be reached in a roundabout way, or be mounted elsewhere as /host/proc is. */
static struct proc_path in_proc(struct tracer *tracer, const struct process *caller, uint32_t id)
{
	struct proc_path none = { .descriptor = NO_ID }, found = { caller->pid, NO_ID, false };
	struct span path = string(tracer, id);
	bool usual = starts(path, "/proc/");
	int64_t number;

	if (starts(path, "/dev/fd/")) {
		eat(&path, "/dev");
	} else if (skip_past_last(&path, "/proc/")) {
		skip_past_last(&path, "/../");
		if (eat_id(&path, &number))
			found.pid = processes_by_id(&tracer->processes, caller, number) ?:
				    usual ? 0 : number;
		else if (!eat(&path, "self") && !eat(&path, "thread-self"))
			return none;
	} else {
		return none;
	}
	if (eat(&path, "/task/") && !eat_id(&path, &number))
		return none;
	found.memory = eat(&path, "/mem");
	if (!found.memory && eat(&path, "/fd/") && !eat_id(&path, &found.descriptor))
		return none;
	return length(path) ? none : found;
}

static struct file current_file(struct descriptors *table, int64_t number)
{
	return descriptors_file(table, descriptors_current(table, number));
}

/* For an open, an exec or a write. */
void through_proc(struct tracer *tracer, const struct caller *caller, struct made *made,
		  struct finding *found)
{
	struct process *owner = caller->process;
	struct proc_path path = in_proc(tracer, owner, found->file.path);
	bool writes = made->call->action == ACTION_WRITE, own = path.pid == owner->pid;
	bool follows = path.descriptor != NO_ID && !writes;
	struct file file;

	if (!path.pid || !(follows || (path.memory && (writes || made_may_write(made)))))
		return;
	if (!own)
		found->target = owner = processes_named(&tracer->processes, owner->boot, path.pid,
							&made->at);
	if (!follows)
		return;
	file = current_file(own ? caller->descriptors : descriptors_of(owner), path.descriptor);
	if (file.path && (file.inode == found->file.inode || !file.inode || !found->file.inode)) {
		file.inode = found->file.inode ?: file.inode;
		file.read_only = false;
		found->file = file;
	}
}

static void by_pidfd(struct tracer *tracer, const struct caller *caller, struct made *made,
		     struct pids *pids)
{
	struct file pidfd = look_up_argument(tracer, caller, made, made->call->whom).file;
	const struct process *process = caller->process;

	if (pidfd.path) {
		add_pid(pids, pidfd.pid ?: in_proc(tracer, process, pidfd.path).pid);
	} else if (process->pidfd_child) {
		/* A clone leaves its pidfd in memory. */
		add_pid(pids, processes_by_id(&tracer->processes, process, process->pidfd_child));
		pids->guessed = true;
	}
}

static void everyone(struct processes *processes, const struct process *caller, int64_t uid,
		     struct pids *pids)
{
	const struct pid *entry = processes->newest;

	for (int i = 0; entry && i < MAX_RECENT && pids->count < MAX_TARGETS; i++) {
		const struct process *it = entry->live;

		if (is_running(it) && it->boot == caller->boot && it->pid > 1 && it != caller &&
		    (uid == NO_ID || it->uid == uid) &&
		    (!caller->namespace || it->namespace == caller->namespace))
			pids->at[pids->count++] = it->pid;
		entry = entry->older;
	}
}

/* Of a process group, only its leader can be told. */
static void by_arguments(struct tracer *tracer, const struct caller *caller, struct made *made,
			 struct pids *pids)
{
	const struct process *process = caller->process;
	const struct call *call = made->call;
	int64_t id, which;

	if (!made_int(made, call->whom, &id))
		return;
	if (call->aim == AIM_PIDFD)
		by_pidfd(tracer, caller, made, pids);
	else if (call->aim == AIM_GROUP && id == -1)
		everyone(&tracer->processes, process, process->uid ?: NO_ID, pids);
	else if (call->aim == AIM_WHICH && made_int(made, 0, &which) &&
		 which == WHICH_USER + (call->quirk == QUIRK_IOPRIO_SET))
		everyone(&tracer->processes, process, id ?: process->uid, pids);
	else if (id > 0 || (id && call->aim == AIM_GROUP))
		add_pid(pids, processes_by_id(&tracer->processes, process, llabs(id)));
}

/* Of ptrace's requests, only the first has an OBJ_PID record. */
static void learn_id(struct processes *processes, struct process *caller, const struct made *made,
		     uint32_t pid)
{
	int aim = made->call->aim;
	int64_t id;

	if ((aim != AIM_ID && aim != AIM_GROUP) || !made_int(made, made->call->whom, &id) ||
	    id <= 0)
		return;
	if (id == pid)
		processes_set_free(caller);
	if (processes_by_id(processes, caller, id) == pid)
		return;
	if (id != pid && is_running(processes_live(processes, caller->boot, id)))
		processes_contain(processes, caller);
	processes_learn_id(processes, caller->boot, caller->namespace, id, pid);
}

/* Whether it only asks, or changes no other process. */
static bool is_harmless(const struct process *caller, struct made *made, const struct pids *pids)
{
	const struct call *call = made->call;
	int64_t value;

	if (call->action == ACTION_SIGNAL)
		return made_int(made, call->signal, &value) && !value;
	if (call->action == ACTION_TRACE)
		return made_traces_itself(made);
	if (call->quirk == QUIRK_PRLIMIT && made_value(made, 2, &value) && !value)
		return true;
	if (pids->count)
		return pids->count == 1 && pids->at[0] == caller->pid;
	return call->aim != AIM_PIDFD && made_int(made, call->whom, &value) && !value;
}

static bool is_bound(const struct process *process)
{
	return process->descriptors && process->descriptors->bound;
}

/* An autopilot has a bound thread, or else is the busiest. */
static bool outranks(const struct process *a, const struct process *b, const struct process *caller)
{
	if (a == caller || b == caller)
		return b == caller;
	if (is_bound(a) != is_bound(b))
		return is_bound(a);
	return a->events != b->events ? a->events > b->events : a->number < b->number;
}

static int compare_numbers(const void *a, const void *b)
{
	const uint32_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static uint32_t as_json(struct tracer *tracer, uint32_t *numbers, size_t count)
{
	struct buffer *list = scratch(tracer);

	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 0; i < count; i++) {
		put_text(list, i ? "," : "[");
		put_number(list, numbers[i]);
	}
	put_text(list, "]");
	return intern_scratch(tracer);
}

static void choose_target(struct tracer *tracer, const struct process *caller, struct made *made,
			  struct pids *pids, bool they_exist, struct finding *found)
{
	size_t count = 0;

	for (size_t i = 0; i < pids->count; i++) {
		struct process *it = they_exist ?
			processes_named(&tracer->processes, caller->boot, pids->at[i], &made->at) :
			processes_live(&tracer->processes, caller->boot, pids->at[i]);

		if (!it)
			continue;
		pids->at[count++] = it->number;
		if (!found->target || outranks(it, found->target, caller))
			found->target = it;
	}
	if (count > 1 && found->action != ACTION_TRACE)
		found->other = as_json(tracer, pids->at, count);
}

struct finding aimed_at(struct tracer *tracer, const struct caller *caller, struct made *made)
{
	struct finding found = { .action = made->call->action };
	struct process *process = caller->process;
	struct pids pids;
	int64_t number;
	bool told;

	read_objects(&made->records, &pids);
	told = pids.count;
	if (pids.count == 1)
		learn_id(&tracer->processes, process, made, pids.at[0]);
	if (!told)
		by_arguments(tracer, caller, made, &pids);
	if (made->call->quirk == QUIRK_PIDFD_OPEN)
		return (struct finding){ .file.pid = pids.count ? pids.at[0] : 0 };
	if (is_harmless(process, made, &pids))
		return (struct finding){ 0 };

	/* Programs schedule their own threads, whose ids the log may not have. */
	choose_target(tracer, process, made, &pids,
		      told || (made->succeeded && found.action != ACTION_SCHEDULE), &found);
	if (made_int(made, made->call->signal, &number) && number > 0 && number <= MAX_SIGNAL)
		found.signal = (int)number;
	if (made->call->quirk == QUIRK_PIDFD_GETFD) {
		found.file = UNKNOWN_FILE;
		if (found.target && made_int(made, 1, &number))
			found.file = current_file(descriptors_of(found.target), number);
		found.file = pids.guessed ? doubted(found.file) : found.file;
	}
	return found;
}
