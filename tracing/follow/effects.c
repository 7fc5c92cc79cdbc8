// SPDX-License-Identifier: GPL-2.0
/* Applies a call to the descriptors of its process. */

#include "tracer.h"

#define IN_PROGRESS		(-115)
#define BIT_FD_CLOEXEC		1	/* and MFD_CLOEXEC */
#define BIT_RANGE_CLOEXEC	4

static struct change change_to(const struct made *made, struct file file, enum answer close_on_exec)
{
	return (struct change){ .at = made->at, .file = file, .close_on_exec = close_on_exec };
}

static enum answer low_bit_of(const struct made *made, int index)
{
	int64_t flags;

	if (!made_value(made, index, &flags))
		return UNSURE;
	return flags & BIT_FD_CLOEXEC ? YES : NO;
}

/* The same file, as later calls on the descriptor will have it. */
static struct file through(struct made *made, struct file file)
{
	if (!file.path)
		return (struct file){ .mark = MARK_UNKNOWN, .name = file.name };
	file.mark = file.mark == MARK_OBSERVED ? MARK_FOLLOWED : file.mark;
	file.read_only = made->call->effect == EFFECT_OPEN && !made_may_write(made);
	file.opened = made->at.line;
	file.since = made->at.position;
	return file;
}

/* Its path is in the scratch buffer. */
static struct file pathless(struct tracer *tracer, const struct made *made, uint8_t kind)
{
	struct file file = {
		.path = intern_scratch(tracer), .kind = kind, .mark = MARK_FOLLOWED,
		.opened = made->at.line, .since = made->at.position,
	};

	file.name = kind_made_by(tracer, made);
	return file;
}

/* Data passes through it, perhaps to another process, so each has a name of its own. */
static struct file numbered(struct tracer *tracer, struct process *process, const struct made *made,
			    const char *prefix, uint8_t kind)
{
	struct buffer *name = scratch(tracer);

	put_text(name, prefix);
	put_number(name, process->pid);
	put_text(name, ".");
	put_number(name, ++process->unnamed_files);
	return pathless(tracer, made, kind);
}

/* epoll_create1 makes an [epoll], and eventfd2 an [eventfd]. */
static struct file named_after_call(struct tracer *tracer, const struct made *made)
{
	struct span call = span_of(made->call->name);
	struct buffer *name = scratch(tracer);

	call.end = strstr(call.at, "_create") ?: call.end;
	while (length(call) && Py_ISDIGIT(call.end[-1]))
		call.end--;
	put_text(name, "[");
	put(name, call);
	put_text(name, "]");
	return pathless(tracer, made, KIND_OTHER);
}

static struct change make(struct tracer *tracer, struct process *process, struct made *made,
			  struct file acted_on)
{
	struct file file;

	if (made->call->quirk == QUIRK_PIDFD_GETFD)
		return change_to(made, acted_on.path ? acted_on : UNKNOWN_FILE, YES);
	if (made->call->quirk == QUIRK_MEMFD)
		return change_to(made, numbered(tracer, process, made, "memfd:", KIND_OTHER),
				 low_bit_of(made, 1));
	file = named_after_call(tracer, made);
	file.pid = acted_on.pid;
	return change_to(made, file, made_closes_on_exec(made));
}

static void make_pair(struct tracer *tracer, struct process *process, struct made *made)
{
	struct file file = numbered(tracer, process, made, "pipe:", KIND_PIPE);
	struct change change = change_to(made, file, made_closes_on_exec(made));
	int64_t number;

	if (to_number(record_field(&made->records, TYPE_FD_PAIR, "fd0"), 10, &number))
		descriptors_open(process->descriptors, number, change);
	if (to_number(record_field(&made->records, TYPE_FD_PAIR, "fd1"), 10, &number))
		descriptors_open(process->descriptors, number, change);
}

static void control(struct descriptors *table, struct made *made, struct file file, int64_t result)
{
	int64_t command, own;

	if (!made_command(made, &command))
		return;
	if (command == COMMAND_DUPFD || command == COMMAND_DUPFD_CLOEXEC)
		descriptors_set(table, result,
				change_to(made, file, command == COMMAND_DUPFD ? NO : YES));
	else if (command == COMMAND_SETFD && made_int(made, 0, &own))
		descriptors_set(table, own, change_to(made, file, low_bit_of(made, 2)));
}

static void close_all_in_range(struct descriptors *table, const struct made *made)
{
	int64_t first = 0, last = -1, flags = 0, number;
	const struct change *now;
	size_t index = 0;

	made_value(made, 0, &first);
	made_value(made, 1, &last);
	made_value(made, 2, &flags);
	while ((now = descriptors_next(table, &index, &number))) {
		struct change change = change_to(made, now->file, YES);

		change.closes = !(flags & BIT_RANGE_CLOEXEC);
		if (number >= (uint32_t)first && number <= (uint32_t)last &&
		    (change.closes || now->close_on_exec != YES))
			descriptors_set(table, number, change);
	}
	table->misses_closes |= index < table->slots.entries.count;
}

static void give_address(struct descriptors *table, struct made *made, struct file file)
{
	int64_t own, result = 0;

	made_value(made, RESULT, &result);
	if (made_int(made, 0, &own) && file.mark == MARK_OBSERVED &&
	    (made->succeeded || result == IN_PROGRESS))
		descriptors_set(table, own,
				change_to(made, through(made, file),
					  descriptors_current(table, own)->close_on_exec));
}

void affect_descriptors(struct tracer *tracer, struct process *process, struct made *made,
			struct file file)
{
	struct descriptors *table = descriptors_of(process);
	int effect = made->call->effect;
	struct change change;
	int64_t number;

	/* Linux frees the number even when it reports an error. */
	if (effect == EFFECT_CLOSE && made_int(made, 0, &number))
		descriptors_close(table, number, &made->at, made->marks);
	if (effect == EFFECT_CONNECT || effect == EFFECT_BIND)
		give_address(table, made, file);
	if (!made->succeeded || !made_value(made, RESULT, &number))
		return;

	switch (effect) {
	case EFFECT_OPEN:
	case EFFECT_ACCEPT:
		change = change_to(made, through(made, file), made_closes_on_exec(made));
		change.held = effect == EFFECT_OPEN && made->marks;
		descriptors_open(table, number, change);
		break;
	case EFFECT_DUP:
		descriptors_set(table, number, change_to(made, file, made_closes_on_exec(made)));
		break;
	case EFFECT_FCNTL:
		control(table, made, file, number);
		break;
	case EFFECT_MAKE:
		descriptors_open(table, number, make(tracer, process, made, file));
		break;
	case EFFECT_PAIR:
		make_pair(tracer, process, made);
		break;
	case EFFECT_CLOSE_RANGE:
		close_all_in_range(table, made);
		break;
	default:
		break;
	}
}
