// SPDX-License-Identifier: GPL-2.0

#include "processes.h"

#define SOON	1000000000	/* ns, within which most children make their first call */

struct coming {
	struct fork fork;
	struct pid *child, *parent;
	uint32_t next_of_child, next_of_parent;
	bool claimed;	/* by the pid that it returns */
	bool matched;	/* by that or by another */
};

/* A fork whose child has not been seen. */
struct birth {
	struct fork fork;
	struct process *parent;
	struct descriptors *descriptors;	/* as they were then; NULL once it is claimed */
	uint32_t serial;
	bool matched;
};

void processes_free(struct processes *processes)
{
	for (size_t i = 0; i < processes->all.count; i++) {
		struct process *process = processes->all.at[i];

		if (process) {
			descriptors_put(process->descriptors);
			free(process->mappings);
			free(process);
		}
	}
	for (size_t i = 0; i < processes->births.count; i++)
		descriptors_put(processes->births.at[i].descriptors);
	descriptors_put(processes->inherited);
	free(processes->all.at);
	free(processes->coming.at);
	free(processes->births.at);
	map_free(&processes->pids);
	map_free(&processes->ids);
}

struct pid *processes_pid(struct processes *processes, uint32_t boot, uint32_t pid)
{
	return map_add(&processes->pids, pair(boot, pid), sizeof(struct pid));
}

struct process *processes_live(struct processes *processes, uint32_t boot, int64_t pid)
{
	struct pid *entry = pid == NO_ID ? NULL : map_find(&processes->pids, pair(boot, pid));

	return entry ? entry->live : NULL;
}

struct descriptors *descriptors_of(struct process *process)
{
	if (!process->descriptors)
		process->descriptors = descriptors_new();
	return process->descriptors;
}

/* Its other threads may still be logged for a while, and a bound one's much later. */
static void retire(struct processes *processes, struct process *process)
{
	struct process **place = &processes->dead[processes->death_count++ % MAX_DEAD];
	struct process *old = *place;

	*place = process;
	if (old && old->descriptors && !old->descriptors->bound) {
		descriptors_put(old->descriptors);
		old->descriptors = NULL;
	}
}

void processes_ended(struct processes *processes, struct process *process, int64_t time)
{
	process->has_ended = true;
	process->ended = time;
	retire(processes, process);
}

static struct process *add(struct processes *processes, uint32_t boot, uint32_t pid,
			   enum origin origin, const struct moment *at)
{
	struct pid *entry = processes_pid(processes, boot, pid);
	struct process *process = NULL;

	vector_add(&processes->all, process);
	process = allocate(sizeof(*process));
	processes->all.at[processes->all.count - 1] = process;
	*process = (struct process){
		.number = processes->all.count, .boot = boot, .pid = pid, .entry = entry,
		.origin = origin, .line = at->line, .time = at->time, .ppid = NO_ID, .uid = NO_ID,
	};
	if (entry->live && !entry->live->has_ended)
		retire(processes, entry->live);
	entry->live = process;
	return process;
}

struct process *processes_named(struct processes *processes, uint32_t boot, uint32_t pid,
				const struct moment *at)
{
	return processes_live(processes, boot, pid) ?: add(processes, boot, pid, ORIGIN_NAMED, at);
}

static uint64_t id_key(uint32_t boot, uint32_t namespace, uint32_t id)
{
	return pair(namespace ? ~namespace : boot, id);
}

void processes_learn_id(struct processes *processes, uint32_t boot, uint32_t namespace,
			uint32_t id, uint32_t pid)
{
	uint64_t key = id_key(boot, namespace, id);

	if (pid || map_find(&processes->ids, key))
		*(uint32_t *)map_add(&processes->ids, key, sizeof(pid)) = pid;
}

uint32_t processes_by_id(struct processes *processes, const struct process *caller, uint32_t id)
{
	const uint32_t *pid = map_find(&processes->ids,
				       id_key(caller->boot, caller->namespace, id));
	const struct process *known = processes_live(processes, caller->boot, id);

	if (caller->namespace)
		return pid ? *pid : 0;
	return pid && *pid && !is_running(known) ? *pid : id;
}

void processes_contain(struct processes *processes, struct process *process)
{
	if (!process->namespace)
		process->namespace = process->namespace_of_children = ++processes->namespaces;
}

void processes_set_free(struct process *process)
{
	if (process->namespace_of_children == process->namespace)
		process->namespace_of_children = 0;
	process->namespace = 0;
}

void processes_foresee(struct processes *processes, uint32_t boot, struct fork fork)
{
	struct coming coming = {
		.fork = fork,
		.child = processes_pid(processes, boot, fork.result),
		.parent = processes_pid(processes, boot, pid_or_zero(fork.parent_pid)),
	}, *all;
	struct queue *children = &coming.child->coming, *siblings = &coming.parent->forking;

	vector_add(&processes->coming, coming);
	all = processes->coming.at;
	*(children->first ? &all[children->last - 1].next_of_child : &children->first) =
	*(siblings->first ? &all[siblings->last - 1].next_of_parent : &siblings->first) =
		processes->coming.count;
	children->last = siblings->last = processes->coming.count;
}

void processes_caught_up(struct processes *processes)
{
	for (size_t i = 0; i < processes->coming.count; i++) {
		processes->coming.at[i].child->coming.first = 0;
		processes->coming.at[i].parent->forking.first = 0;
	}
	processes->coming.count = 0;
}

/* The next fork that returns this pid. */
static struct coming *next_coming(struct processes *processes, struct pid *child)
{
	uint32_t *first = &child->coming.first;

	while (*first && processes->coming.at[*first - 1].claimed)
		*first = processes->coming.at[*first - 1].next_of_child;
	return *first ? &processes->coming.at[*first - 1] : NULL;
}

/* The next that this pid makes. */
static struct coming *next_forking(struct processes *processes, struct pid *parent)
{
	uint32_t *first = &parent->forking.first;

	while (*first && processes->coming.at[*first - 1].matched)
		*first = processes->coming.at[*first - 1].next_of_parent;
	return *first ? &processes->coming.at[*first - 1] : NULL;
}

static struct birth *birth_of(struct processes *processes, uint32_t serial)
{
	struct birth *birth = serial ? &processes->births.at[(serial - 1) % MAX_BIRTHS] : NULL;

	return birth && birth->serial == serial && birth->descriptors ? birth : NULL;
}

static void hand_down(struct descriptors **to, struct descriptors *from, const struct fork *fork)
{
	descriptors_put(*to);
	*to = NULL;
	*to = fork->shares_descriptors ? descriptors_get(from) : descriptors_new();
	if (!fork->shares_descriptors)
		descriptors_copy(*to, from, false);
}

static void note_birth(struct processes *processes, struct process *parent, uint32_t serial)
{
	int kept = 0;

	for (int i = 0; i < MAX_SIBLINGS; i++) {
		const struct birth *birth = birth_of(processes, parent->births[i]);

		parent->births[i] = 0;
		if (birth && !birth->matched)
			parent->births[kept++] = birth->serial;
	}
	if (kept == MAX_SIBLINGS)
		memmove(parent->births, parent->births + 1, --kept * sizeof(serial));
	parent->births[kept] = serial;
}

void processes_forked(struct processes *processes, struct process *parent, uint32_t result,
		      int64_t line)
{
	struct pid *child = map_find(&processes->pids, pair(parent->boot, result));
	struct coming *coming = child ? next_coming(processes, child) : NULL;
	struct birth blank = { 0 }, *birth;

	if (!coming || coming->fork.line != line)
		return;
	if (processes->births.count < MAX_BIRTHS)
		vector_add(&processes->births, blank);
	birth = &processes->births.at[processes->birth_count++ % MAX_BIRTHS];
	birth->fork = coming->fork;
	birth->parent = parent;
	birth->matched = coming->matched;
	child->birth = birth->serial = processes->birth_count;
	coming->claimed = coming->matched = true;
	hand_down(&birth->descriptors, descriptors_of(parent), &birth->fork);
	note_birth(processes, parent, birth->serial);
}

/*
 * These two find the fork that made a task, and return its parent. They leave
 * the descriptors that it was born with in processes->inherited.
 */
static struct process *claim(struct processes *processes, uint32_t boot, struct pid *entry,
			     const struct task *task, const struct moment *at, struct fork *fork)
{
	struct birth *birth = birth_of(processes, entry->birth);
	struct process *parent;
	struct coming *coming;

	entry->birth = 0;
	/* An orphan has another ppid. So has whoever has that id on the host. */
	if (birth && (birth->parent->pid == task->ppid ||
		      (birth->parent->exe == task->exe && !entry->live))) {
		descriptors_put(processes->inherited);
		processes->inherited = birth->descriptors;
		birth->descriptors = NULL;
		*fork = birth->fork;
		return birth->parent;
	}
	coming = next_coming(processes, entry);
	parent = coming ? processes_live(processes, boot, task->ppid) : NULL;
	if (!parent || coming->fork.parent_pid != task->ppid || coming->fork.time > at->latest)
		return NULL;
	coming->claimed = coming->matched = true;
	*fork = coming->fork;
	hand_down(&processes->inherited, descriptors_of(parent), fork);
	return parent;
}

/* The host's ids rise, and do so faster than those of any namespace. */
static bool skips_back(const struct process *parent, const struct fork *fork, uint32_t pid)
{
	return fork->result < parent->pid && parent->pid < pid;
}

static bool is_recent(const struct fork *fork, const struct moment *at)
{
	return fork->time >= at->time - SOON;
}

static bool may_have_made(const struct process *parent, const struct fork *fork, uint32_t pid,
			  const struct moment *at)
{
	return parent->namespace || skips_back(parent, fork, pid) ||
	       (is_recent(fork, at) && !fork->may_be_thread && fork->result < pid);
}

/* No fork returned its pid, but in a namespace one returns another id. */
static struct process *adopt(struct processes *processes, uint32_t boot, uint32_t pid,
			     const struct task *task, const struct moment *at, struct fork *fork)
{
	struct process *parent = processes_live(processes, boot, task->ppid);
	struct birth *chosen = NULL;
	struct coming *coming;

	if (!parent)
		return NULL;
	/* The oldest of the recent ones, or else the newest. */
	for (int i = 0; i < MAX_SIBLINGS && !(chosen && is_recent(&chosen->fork, at)); i++) {
		struct birth *birth = birth_of(processes, parent->births[i]);

		if (birth && !birth->matched && may_have_made(parent, &birth->fork, pid, at))
			chosen = birth;
	}
	coming = chosen && is_recent(&chosen->fork, at) ? NULL :
		next_forking(processes, parent->entry);
	if (coming && coming->fork.time <= at->latest &&
	    may_have_made(parent, &coming->fork, pid, at)) {
		coming->matched = true;
		*fork = coming->fork;
		hand_down(&processes->inherited, descriptors_of(parent), fork);
	} else if (chosen) {
		chosen->matched = true;
		*fork = chosen->fork;
		hand_down(&processes->inherited, chosen->descriptors, fork);
	} else {
		return NULL;
	}
	if (skips_back(parent, fork, pid))
		processes_contain(processes, parent);
	if (parent->namespace)
		processes_learn_id(processes, boot, parent->namespace, fork->result, pid);
	return parent;
}

static void enter_namespace(struct processes *processes, struct process *process,
			    const struct fork *fork)
{
	const struct process *parent = process->parent;
	uint32_t within;

	if (!fork && process->previous) {
		process->namespace = process->previous->namespace;
		process->namespace_of_children = process->previous->namespace_of_children;
	} else if (parent) {
		within = fork && fork->new_namespace ? ++processes->namespaces :
			 parent->namespace_of_children;
		process->namespace = process->namespace_of_children = within;
		if (within != parent->namespace && !map_find(&processes->ids, id_key(0, within, 1)))
			processes_learn_id(processes, process->boot, within, 1, process->pid);
	}
}

static void touch(struct processes *processes, struct pid *entry)
{
	if (processes->newest == entry)
		return;
	if (entry->newer)
		entry->newer->older = entry->older;
	if (entry->older)
		entry->older->newer = entry->newer;
	entry->newer = NULL;
	entry->older = processes->newest;
	if (entry->older)
		entry->older->newer = entry;
	processes->newest = entry;
}

static bool runs(const struct process *process, const struct task *task)
{
	return process && process->origin != ORIGIN_NAMED && process->exe == task->program;
}

/* @fork made it, and it has run no other program since. */
static struct process *begin_child(struct processes *processes, uint32_t boot, uint32_t pid,
				   struct process *named, const struct fork *fork,
				   const struct moment *at)
{
	struct process *process = named ?: add(processes, boot, pid, ORIGIN_FORK, at);

	process->origin = ORIGIN_FORK;
	process->line = fork->line;
	process->time = fork->time;
	descriptors_put(process->descriptors);
	process->descriptors = processes->inherited;
	processes->inherited = NULL;
	return process;
}

struct process *processes_find(struct processes *processes, uint32_t boot, const struct task *task,
			       const struct moment *at, bool execs)
{
	uint32_t pid = pid_or_zero(task->pid);
	struct pid *entry = processes_pid(processes, boot, pid);
	struct process *parent, *known, *named = NULL, *process;
	struct fork fork = { 0 };

	touch(processes, entry);
	processes->before_exec = NULL;
	parent = claim(processes, boot, entry, task, at, &fork);
	if (parent)
		processes_set_free(parent);
	known = parent ? NULL : entry->live;
	if (known && known->has_ended && at->time > known->ended)
		known = NULL;
	if (!execs && runs(known, task))
		return known;
	if (!execs && known && at->bind && runs(known->previous, task))
		return known->previous;

	if (!parent && (!known || known->origin == ORIGIN_NAMED))
		parent = adopt(processes, boot, pid, task, at, &fork);
	/* Something named it between its fork and its first event. */
	if (parent && entry->live && entry->live->origin == ORIGIN_NAMED &&
	    entry->live->line >= fork.line)
		named = entry->live;

	if (!execs && parent) {
		process = begin_child(processes, boot, pid, named, &fork, at);
	} else if (!execs && known && known->origin == ORIGIN_NAMED) {
		process = known;
		process->origin = ORIGIN_SEEN;
	} else {
		process = add(processes, boot, pid, execs ? ORIGIN_EXEC : ORIGIN_SEEN, at);
		process->previous = named;
		if (known &&
		    (task->ppid == known->ppid || task->ppid == 1 || known->ppid == NO_ID)) {
			process->previous = known;
			process->parent = known->parent;
		}
		if (parent || process->previous)
			processes->before_exec = parent ? processes->inherited :
						 process->previous->descriptors;
		if (processes->before_exec)
			descriptors_copy(descriptors_of(process), processes->before_exec, true);
	}

	/* A clone3 that returned this id made no thread. */
	processes_learn_id(processes, boot, 0, pid, 0);
	process->exe = task->program;
	process->comm = task->comm;
	process->ppid = task->ppid;
	process->uid = task->uid;
	if (parent)
		process->parent = parent;
	else if (task->ppid > 0 && task->ppid != pid && !process->parent)
		process->parent = processes_named(processes, boot, task->ppid, at);
	enter_namespace(processes, process, parent ? &fork : NULL);
	return process;
}
