// SPDX-License-Identifier: GPL-2.0
/* Events that are no syscall: logins, denials, crashes, and what io_uring's workers do. */

#include "tracer.h"

static const char *const who[] = { "ppid", "pid", "auid", "uid", "comm", "exe" };

/* Who caused the event, spelled as a SYSCALL record would. */
void put_task(struct buffer *buffer, struct span text)
{
	struct span values[Py_ARRAY_LENGTH(who)] = { 0 }, body, name, value;

	while (length(text)) {
		/* A Landlock domain's record names who made the sandbox, and not who is in it. */
		if (next_record(&text, &body) == TYPE_DOMAIN)
			continue;
		while (next_field(&body, &name, &value))
			for (size_t i = 0; i < Py_ARRAY_LENGTH(who); i++)
				if (length(name) && *name.at == *who[i] && !length(values[i]) &&
				    is(name, who[i]))
					values[i] = value;
	}
	for (size_t i = 0; i < Py_ARRAY_LENGTH(who); i++) {
		if (!length(values[i]))
			continue;
		put_text(buffer, " ");
		put_text(buffer, who[i]);
		put_text(buffer, "=");
		put(buffer, values[i]);
	}
}

/* The scanner takes these columns only from a SYSCALL record. */
static void describe_worker(struct tracer *tracer, struct event *event, struct records *records,
			    const struct process *process)
{
	struct span success = unquoted(record_field(records, TYPE_URINGOP, "success"));
	struct buffer *task = scratch(tracer);

	if (process->exe) {
		put(task, string(tracer, event->task));
		put_text(task, " comm=");
		put_encoded(task, string(tracer, process->comm));
		put_text(task, " exe=");
		put_encoded(task, string(tracer, process->exe));
		event->task = intern_scratch(tracer);
	}
	event->key = intern(tracer, record_field(records, TYPE_URINGOP, "key"));
	if (is(success, "yes") || is(success, "no"))
		event->flags |= EVENT_FINISHED | (is(success, "no") ? EVENT_FAILED : 0);
}

struct finding follow_other(struct tracer *tracer, struct event *event, struct made *made)
{
	struct records *records = &made->records;
	bool of_ring = has_record(records, TYPE_URINGOP);
	struct finding found = { 0 };
	struct process *process = NULL;
	int64_t signal = 0, pid;

	put_task(scratch(tracer), records->text);
	event->task = intern_scratch(tracer);
	to_id(record_field(records, TYPE_DEATH, "sig"), &signal);
	pid = of_ring || (signal && signal <= MAX_SIGNAL) ? task_of(tracer, event->task)->pid : 0;
	if (pid > 0)
		process = processes_named(&tracer->processes, event->boot, pid, &made->at);

	if (process && of_ring) {
		event->process = process->number;
		describe_worker(tracer, event, records, process);
		return done_by_ring(tracer, process, made);
	}
	found.file = judged(tracer, records);
	found.target = process ?: first_object(tracer, event->boot, made);
	if (process) {
		found.signal = (int)signal;
		event->arch = process->arch;
	}
	return found;
}
