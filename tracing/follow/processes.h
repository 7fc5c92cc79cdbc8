/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells processes apart, through forks, execs, PID namespaces and the reuse of their ids.
 *
 * Audit's pid= and ppid= are the host's. A fork's result and a call's arguments
 * are ids in the caller's namespace, which the log does not name.
 */
#ifndef ELLIPSIS_FOLLOW_PROCESSES_H
#define ELLIPSIS_FOLLOW_PROCESSES_H

#include "descriptors.h"

#define NO_ID		(-1)
#define MAX_BIRTHS	16384	/* so many later forks, and an unseen child inherits nothing */
#define MAX_SIBLINGS	8	/* unseen children of one parent, among which one is looked for */
#define MAX_DEAD	1024	/* so many later deaths, and a process's descriptors are freed */
#define MAX_MAPPINGS	4

/* _processes.py has the same. */
enum origin { ORIGIN_FORK, ORIGIN_EXEC, ORIGIN_SEEN, ORIGIN_NAMED };

struct task {
	int64_t pid, ppid, uid;	/* or NO_ID */
	uint32_t comm, exe;
	uint32_t program;	/* the exe without " (deleted)" */
};

/* One program in one process: an exec begins another. */
struct process {
	struct process *parent, *previous;
	struct descriptors *descriptors;	/* ask descriptors_of() */
	struct pid *entry;
	int64_t line, time, ended, ppid, uid;
	uint64_t events;
	uint32_t number, boot, pid, exe, comm, arch, last_tid;
	uint32_t unnamed_files;	/* how many pipes and memfds it has made */
	uint32_t namespace;	/* of its pids: 0 is the host's, as far as the log shows */
	uint32_t namespace_of_children;
	uint32_t pidfd_child;	/* the latest whose clone may have made a pidfd */
	uint32_t births[MAX_SIBLINGS];	/* the serials of its latest, oldest first */
	struct mappings *mappings;
	enum origin origin;
	bool has_ended;
};

/* The latest shared ones that cannot be written yet, of descriptors that are not known. */
struct mappings {
	uint64_t start[MAX_MAPPINGS], end[MAX_MAPPINGS];
	unsigned int count;
};

struct fork {
	int64_t parent_pid, line, time;
	uint32_t result;
	bool shares_descriptors, new_namespace, may_be_thread;
};

/* What is known of one of the host's ids, in one boot. */
struct pid {
	struct process *live;
	struct pid *newer, *older;	/* by their last events */
	uint32_t birth;	/* the serial of a fork that returned it */
	/* Forks yet to be logged, by index and 1: those that return it, and those that it makes. */
	struct queue {
		uint32_t first, last;
	} coming, forking;
	bool bound;
};

struct processes {
	VECTOR(struct process *) all;	/* by their numbers, which count from 1 */
	struct map pids;
	struct map ids;	/* the host's pid for a thread's id, or for an id in a namespace */
	struct pid *newest;
	VECTOR(struct coming) coming;
	VECTOR(struct birth) births;	/* a ring */
	struct process *dead[MAX_DEAD];	/* and another */
	uint32_t birth_count, death_count, namespaces;
	/* What the process that was last found had before its exec, or NULL. */
	struct descriptors *before_exec;
	struct descriptors *inherited;
};

void processes_free(struct processes *processes);
struct pid *processes_pid(struct processes *processes, uint32_t boot, uint32_t pid);
struct descriptors *descriptors_of(struct process *process);

/* A child can be logged before the call that made it, and after vfork always is. */
void processes_foresee(struct processes *processes, uint32_t boot, struct fork fork);
void processes_forked(struct processes *processes, struct process *parent, uint32_t result,
		      int64_t line);
/* Every fork that was foreseen has been passed. */
void processes_caught_up(struct processes *processes);
void processes_ended(struct processes *processes, struct process *process, int64_t time);

/* The process of an event. An exec's is the one that it begins. */
struct process *processes_find(struct processes *processes, uint32_t boot, const struct task *task,
			       const struct moment *at, bool execs);
struct process *processes_live(struct processes *processes, uint32_t boot, int64_t pid);
/* The live one, or else a new one of which only the pid is known. */
struct process *processes_named(struct processes *processes, uint32_t boot, uint32_t pid,
				const struct moment *at);

/* The host's pid for an id that @caller gave as an argument, or 0. */
uint32_t processes_by_id(struct processes *processes, const struct process *caller, uint32_t id);
/* With a @pid of 0, the id stands for nothing else any more. */
void processes_learn_id(struct processes *processes, uint32_t boot, uint32_t namespace,
			uint32_t id, uint32_t pid);
/* It has shown that its ids are not the host's. */
void processes_contain(struct processes *processes, struct process *process);
/* It has shown that they are, whatever was concluded before. */
void processes_set_free(struct process *process);

/* Events that lack a pid count as one process. */
static inline uint32_t pid_or_zero(int64_t pid)
{
	return pid == NO_ID ? 0 : pid;
}

static inline bool is_running(const struct process *process)
{
	return process && process->origin != ORIGIN_NAMED && !process->has_ended;
}

#endif
