// SPDX-License-Identifier: GPL-2.0
/* The file or peer that a call acted on. Names are made absolute as far as the log allows. */

#include "tracer.h"

#define FDCWD	(-100)

/* A ".." stays: through a symbolic link, it does not undo the name before it. */
static void tidy(struct buffer *path)
{
	const char *from = path->at, *end = path->at + path->count;
	char *to = path->at;

	while (from < end) {
		const char *part = from + 1;

		from = memchr(part, '/', end - part) ?: end;
		if (from > part && !(from - part == 1 && *part == '.')) {
			memmove(to, part - 1, from - part + 1);
			to += from - part + 1;
		}
	}
	path->count = to > path->at ? to - path->at : 1;
}

struct file resolve(struct tracer *tracer, const struct item *item, const struct file *base,
		    struct span cwd)
{
	struct file file = { .kind = KIND_FILE, .mark = MARK_OBSERVED };
	struct buffer *path = scratch(tracer);

	if (length(item->device) && length(item->inode)) {
		put(path, item->device);
		put_text(path, "/");
		put(path, item->inode);
		file.inode = intern_scratch(tracer);
	}
	put_decoded(scratch(tracer), item->name);
	if (!starts(contents(path), "/")) {
		if (base)
			put(scratch(tracer), string(tracer, base->path));
		else
			put_decoded(scratch(tracer), cwd);
		if (!starts(contents(path), "/") || path->count > MAX_PATH_LENGTH) {
			file.path = intern_decoded(tracer, item->name);
			file.mark = MARK_PARTIAL;
			return file;
		}
		put_text(path, "/");
		put_decoded(path, item->name);
		if (base) {
			file.mark = base->mark;
			file.opened = base->opened;
			file.since = base->since;
		}
	}
	tidy(path);
	file.path = file.name = intern_scratch(tracer);
	return file;
}

struct span judged_name(struct records *records)
{
	struct span text = records->text, body, name;

	if (!has_record(records, TYPE_RULING) && !has_record(records, TYPE_DENIAL))
		return span_of("");
	while (length(text)) {
		enum type type = next_record(&text, &body);

		if (type != TYPE_RULING && type != TYPE_DENIAL)
			continue;
		name = field_of(body, "path");
		name = length(name) ? name : field_of(body, "name");
		if (length(name))
			return name;
	}
	return span_of("");
}

static bool is_host(struct span text)
{
	for (const char *c = text.at; c < text.end; c++)
		if (!Py_ISXDIGIT(*c) && *c != '.' && *c != ':')
			return false;
	return true;
}

/* Landlock leaves out a host or a port that is zero. */
static struct file denied_address(struct tracer *tracer, struct span body, bool own)
{
	struct span host = field_of(body, own ? "saddr" : "daddr");
	bool six = memchr(host.at, ':', length(host)) && is_host(host);
	struct buffer *name = scratch(tracer);
	int64_t port = 0;

	to_id(field_of(body, own ? "src" : "dest"), &port);
	put_text(name, six ? "[" : "");
	put(name, !length(host) ? span_of("0.0.0.0") : is_host(host) ? host : span_of("?"));
	put_text(name, six ? "]:" : ":");
	put_number(name, port);
	return (struct file){
		.path = intern_scratch(tracer), .kind = own ? KIND_SOCKET : KIND_PEER,
		.mark = MARK_OBSERVED,
	};
}

struct file judged(struct tracer *tracer, struct records *records)
{
	struct span blockers = record_field(records, TYPE_DENIAL, "blockers"), name;
	struct file file = { .kind = KIND_FILE };

	if (starts(blockers, "net."))
		return denied_address(tracer, records->first[TYPE_DENIAL],
				      starts(blockers, "net.bind"));
	name = judged_name(records);
	file.path = length(name) ? intern_decoded(tracer, name) : 0;
	if (!file.path)
		return NO_FILE;
	name = string(tracer, file.path);
	file.mark = *name.at == '/' ? MARK_OBSERVED : MARK_PARTIAL;
	return *name.at ? file : abstract_socket(tracer, file.path);
}

static struct file resolve_in(struct tracer *tracer, const struct caller *caller, struct made *made,
			      const struct item *item, int directory)
{
	struct span cwd = record_field(&made->records, TYPE_CWD, "cwd");
	struct finding base;
	int64_t number;

	if (directory == NO_ARGUMENT || (made_int(made, directory, &number) && number == FDCWD))
		return resolve(tracer, item, NULL, cwd);
	base = look_up_argument(tracer, caller, made, directory);
	return resolve(tracer, item, &base.file, cwd);
}

/* The file that a call named, and the path that it moved or linked there. */
static struct finding named(struct tracer *tracer, const struct caller *caller, struct made *made)
{
	const struct item *first = &made->records.lowest, *last = &made->records.highest;
	const struct call *call = made->call;
	bool mounts = call->quirk == QUIRK_MOUNT;
	/* After an exec's program come its interpreters. */
	const struct item *item = mounts || call->action == ACTION_EXEC ? first : last;
	struct finding found = { .file = resolve_in(tracer, caller, made, item, call->directory) };

	if (made->records.named < 2)
		return found;
	if (call->quirk == QUIRK_SYMLINK)
		found.other = intern_decoded(tracer, first->name);
	else if (mounts || call->moves)
		found.other = resolve_in(tracer, caller, made, mounts ? last : first,
					 call->old_directory).path;
	return found;
}

static struct finding addressed(struct tracer *tracer, const struct caller *caller,
				const struct made *made)
{
	struct file peer = address_file(tracer, made->address,
					made->call->quirk == QUIRK_OWN_ADDRESS);
	struct finding socket = look_up_argument(tracer, caller, made, 0);
	struct span name = string(tracer, socket.file.name);

	peer.name = socket.file.name;
	if (socket.file.kind == KIND_FILE || !length(name) || is(name, "anonymous"))
		peer.name = intern(tracer, span_of("socket"));
	/* Its client knows the connection by the listener's name. */
	if (made->call->action == ACTION_ACCEPT && socket.file.path &&
	    is(string(tracer, peer.path), "unix:unnamed"))
		peer = socket.file;
	return (struct finding){ .file = peer, .witness = socket.witness };
}

static struct finding by_descriptor(struct tracer *tracer, const struct caller *caller,
				    struct made *made)
{
	struct finding found = look_up_argument(tracer, caller, made, made->call->descriptor);

	if (!made->succeeded && has_record(&made->records, TYPE_DENIAL)) {
		struct file denied = judged(tracer, &made->records);

		if (denied.path && (denied.kind != KIND_FILE || !found.file.path))
			return (struct finding){ .file = denied };
	}
	if (made->call->source != NO_ARGUMENT && found.file.mark != MARK_AMBIGUOUS)
		found.other = look_up_argument(tracer, caller, made, made->call->source).file.path;
	return found;
}

struct finding acted_on(struct tracer *tracer, const struct caller *caller, struct made *made)
{
	const struct call *call = made->call;
	struct records *records = &made->records;
	struct finding found = { 0 };
	int64_t number;

	if (made->address)
		return addressed(tracer, caller, made);
	if (length(records->text) &&
	    (call->descriptor == NO_ARGUMENT || call->directory != NO_ARGUMENT)) {
		/* With AT_EMPTY_PATH, the file is the descriptor that would be its directory. */
		if (indexed(records)->starts_nameless && call->directory == 0 &&
		    (call->quirk == QUIRK_EXECVEAT ||
		     (call->action == ACTION_CHANGE && !records->named)) &&
		    made_int(made, 0, &number) && number != FDCWD)
			return look_up(tracer, caller, number, &made->at);
		if (records->named)
			return named(tracer, caller, made);
		if (to_number(record_field(records, TYPE_MMAP, "fd"), 10, &number))
			return look_up(tracer, caller, number, &made->at);
		found.file = judged(tracer, records);
		if (found.file.path)
			return found;
	}
	if (call->descriptor != NO_ARGUMENT)
		return by_descriptor(tracer, caller, made);
	if (call->action == ACTION_OPEN || call->action == ACTION_CHANGE ||
	    call->action == ACTION_EXEC)
		found.file = UNKNOWN_FILE;
	return found;
}
