// SPDX-License-Identifier: GPL-2.0

#include "calls.h"

#define BITS_O_ACCMODE	3
#define BIT_O_TRUNC	01000

static const struct {
	const char *name;
	enum quirk quirk;
} quirks[] = {
	{ "bind", QUIRK_OWN_ADDRESS },
	{ "creat", QUIRK_CREAT },
	{ "execveat", QUIRK_EXECVEAT },
	{ "getsockname", QUIRK_OWN_ADDRESS },
	{ "io_uring_enter", QUIRK_RING },
	{ "ioprio_set", QUIRK_IOPRIO_SET },
	{ "memfd_create", QUIRK_MEMFD },
	{ "mount", QUIRK_MOUNT },
	{ "mprotect", QUIRK_PROTECT },
	{ "pidfd_getfd", QUIRK_PIDFD_GETFD },
	{ "pidfd_open", QUIRK_PIDFD_OPEN },
	{ "pkey_mprotect", QUIRK_PROTECT },
	{ "prlimit64", QUIRK_PRLIMIT },
	{ "ptrace", QUIRK_PTRACE },
	{ "recvmmsg", QUIRK_RECEIVE },
	{ "recvmmsg_time64", QUIRK_RECEIVE },
	{ "recvmsg", QUIRK_RECEIVE },
	{ "socketcall", QUIRK_SOCKETCALL },
	{ "symlink", QUIRK_SYMLINK },
	{ "symlinkat", QUIRK_SYMLINK },
};

/* Of the words that 'ausearch -i' has for bits, those that matter here. */
static const struct {
	const char *word;
	int64_t bits;
} words[] = {
	{ "O_WRONLY", 1 },
	{ "O_RDWR", 2 },
	{ "O_TRUNC", BIT_O_TRUNC },
	{ "CLONE_FILES", BIT_CLONE_FILES },
	{ "CLONE_PIDFD", BIT_CLONE_PIDFD },
	{ "CLONE_THREAD", BIT_CLONE_THREAD },
	{ "CLONE_NEWPID", BIT_CLONE_NEWPID },
	{ "PROT_WRITE", BIT_PROT_WRITE },
	{ "MAP_SHARED", BIT_MAP_SHARED },
	{ "MAP_SHARED_VALIDATE", BIT_MAP_SHARED },
	{ "MAP_ANONYMOUS", 0x20 },
};

static int to_argument(PyObject *object, int *index)
{
	long value = object == Py_None ? NO_ARGUMENT : PyLong_AsLong(object);

	if (value < NO_ARGUMENT || value >= RESULT)
		PyErr_SetString(PyExc_ValueError, "a call has four arguments");
	*index = (int)value;
	return !PyErr_Occurred();
}

static int to_effect(PyObject *object, int *effect)
{
	*effect = object == Py_None ? EFFECT_NONE : (int)PyLong_AsLong(object);
	return !PyErr_Occurred();
}

void call_from_python(struct call *call, PyObject *object)
{
	const char *name;

	if (!PyArg_Parse(object, "(siO&O&O&(O&O&)pO&piiO&O&O&i)", &name, &call->action,
			 to_effect, &call->effect, to_argument, &call->descriptor,
			 to_argument, &call->source, to_argument, &call->directory,
			 to_argument, &call->old_directory, &call->moves, to_argument, &call->flags,
			 &call->has_flags, &call->close_on_exec, &call->aim,
			 to_argument, &call->whom, to_argument, &call->signal,
			 to_argument, &call->protection, &call->anonymous))
		fail();
	snprintf(call->name, sizeof(call->name), "%s", *name ? name : "?");
	call->quirk = QUIRK_NONE;
	for (size_t i = 0; i < Py_ARRAY_LENGTH(quirks); i++)
		if (!strcmp(name, quirks[i].name))
			call->quirk = quirks[i].quirk;
}

bool made_value(const struct made *made, int index, int64_t *value)
{
	if (index == NO_ARGUMENT || !(made->known >> index & 1))
		return false;
	*value = (int64_t)made->value[index];
	return true;
}

bool made_int(const struct made *made, int index, int64_t *value)
{
	if (!made_value(made, index, value))
		return false;
	*value = (int32_t)*value;
	return true;
}

/* What 'ausearch -i' printed for an argument. */
static struct span printed(struct made *made, int index)
{
	char name[] = "a0_was";

	name[1] = (char)('0' + index);
	return unquoted(record_field(&made->records, TYPE_SYSCALL, name));
}

/* It prints a socket's type without the flags that are beside it. */
static bool from_words(const struct call *call, struct span text, int64_t *bits)
{
	if (!length(text) || starts(text, "SOCK_"))
		return false;
	for (*bits = 0; length(text); eat(&text, "|")) {
		struct span word = { text.at, memchr(text.at, '|', length(text)) ?: text.end };

		text.at = word.end;
		*bits |= is(word, "O_CLOEXEC") ? call->close_on_exec : 0;
		for (size_t i = 0; i < Py_ARRAY_LENGTH(words); i++)
			*bits |= is(word, words[i].word) ? words[i].bits : 0;
	}
	return true;
}

bool made_bits(struct made *made, int index, int64_t *bits)
{
	return index != NO_ARGUMENT &&
	       (made_value(made, index, bits) ||
		from_words(made->call, printed(made, index), bits));
}

bool made_recorded_bits(struct made *made, enum type type, const char *name, int base,
			int64_t *bits)
{
	struct span value = record_field(&made->records, type, name);

	if (length(value) && Py_ISUPPER(*value.at))
		return from_words(made->call, value, bits);
	return to_number(value, base, bits);
}

bool made_flags(struct made *made, int64_t *flags)
{
	if (made->call->flags != NO_ARGUMENT)
		return made_bits(made, made->call->flags, flags);
	if (made->call->has_flags)
		return made_recorded_bits(made, TYPE_OPENAT2, "oflag", 8, flags);
	*flags = made->call->quirk == QUIRK_CREAT;
	return true;
}

bool made_command(struct made *made, int64_t *command)
{
	struct span word;

	if (made_value(made, 1, command))
		return true;
	word = printed(made, 1);
	if (is(word, "F_DUPFD"))
		*command = COMMAND_DUPFD;
	else if (is(word, "F_DUPFD_CLOEXEC"))
		*command = COMMAND_DUPFD_CLOEXEC;
	else if (is(word, "F_SETFD"))
		*command = COMMAND_SETFD;
	else
		return false;
	return true;
}

enum answer made_closes_on_exec(struct made *made)
{
	int64_t flags;

	if (!made_flags(made, &flags))
		return UNSURE;
	return flags & made->call->close_on_exec ? YES : NO;
}

bool made_may_write(struct made *made)
{
	int64_t flags;

	return !made_flags(made, &flags) || flags & (BITS_O_ACCMODE | BIT_O_TRUNC);
}

bool made_traces_itself(struct made *made)
{
	int64_t request;

	if (made->call->quirk != QUIRK_PTRACE)
		return false;
	return made_value(made, 0, &request) ? !request : is(printed(made, 0), "PTRACE_TRACEME");
}
