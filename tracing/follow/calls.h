/* SPDX-License-Identifier: GPL-2.0 */
/* A call as it was made. _calls.py says what each syscall does, and has the same numbers. */
#ifndef ELLIPSIS_FOLLOW_CALLS_H
#define ELLIPSIS_FOLLOW_CALLS_H

#include "descriptors.h"
#include "records.h"

enum {
	ACTION_NONE,
	ACTION_READ,
	ACTION_WRITE,
	ACTION_CONTROL,
	ACTION_OPEN,
	ACTION_OPEN_TO_WRITE,
	ACTION_MAP,
	ACTION_CHANGE,
	ACTION_CONNECT,
	ACTION_ACCEPT,
	ACTION_EXEC,
	ACTION_FORK,
	ACTION_SIGNAL,
	ACTION_TRACE,
	ACTION_MAP_TO_WRITE,
	ACTION_SCHEDULE,
};

enum {
	EFFECT_NONE,
	EFFECT_OPEN,
	EFFECT_CLOSE,
	EFFECT_CLOSE_RANGE,
	EFFECT_DUP,
	EFFECT_FCNTL,
	EFFECT_MAKE,
	EFFECT_PAIR,
	EFFECT_BIND,
	EFFECT_CONNECT,
	EFFECT_ACCEPT,
	EFFECT_FORK,
	EFFECT_EXEC,
	EFFECT_EXIT,
	EFFECT_UNSHARE,
};

enum { AIM_NONE, AIM_ID, AIM_GROUP, AIM_PIDFD, AIM_WHICH };

/* The calls that have a rule of their own. */
enum quirk {
	QUIRK_NONE,
	QUIRK_CREAT,
	QUIRK_EXECVEAT,
	QUIRK_IOPRIO_SET,
	QUIRK_MEMFD,
	QUIRK_MOUNT,
	QUIRK_OWN_ADDRESS,
	QUIRK_PIDFD_GETFD,
	QUIRK_PIDFD_OPEN,
	QUIRK_PRLIMIT,
	QUIRK_PROTECT,
	QUIRK_PTRACE,
	QUIRK_RECEIVE,
	QUIRK_RING,
	QUIRK_SOCKETCALL,
	QUIRK_SYMLINK,
};

#define NO_ARGUMENT	(-1)
#define RESULT		4

/* The same on every architecture. */
#define BIT_CLONE_FILES		0x400
#define BIT_CLONE_PIDFD		0x1000
#define BIT_CLONE_THREAD	0x10000
#define BIT_CLONE_NEWPID	0x20000000
#define BIT_MAP_SHARED		1
#define BIT_PROT_WRITE		2

enum { COMMAND_DUPFD = 0, COMMAND_SETFD = 2, COMMAND_DUPFD_CLOEXEC = 1030 };

struct call {
	char name[32];
	int action, effect, aim;
	enum quirk quirk;
	int descriptor, source, directory, old_directory, flags, whom, signal, protection;
	int moves, has_flags;
	int close_on_exec, anonymous;
};

struct made {
	const struct call *call;
	uint64_t value[5];
	uint8_t known;	/* a bit for each value */
	bool succeeded;
	uint32_t address, marks;
	struct moment at;
	struct records records;
};

/* From a Call of _calls.py. */
void call_from_python(struct call *call, PyObject *object);

/* These return whether the log tells. */
bool made_value(const struct made *made, int index, int64_t *value);
/* An argument that the kernel takes as an int. */
bool made_int(const struct made *made, int index, int64_t *value);
/* Flags, which 'ausearch -i' may have turned into words. */
bool made_bits(struct made *made, int index, int64_t *bits);
bool made_recorded_bits(struct made *made, enum type type, const char *name, int base,
			int64_t *bits);
bool made_flags(struct made *made, int64_t *flags);
bool made_command(struct made *made, int64_t *command);

enum answer made_closes_on_exec(struct made *made);
bool made_may_write(struct made *made);
bool made_traces_itself(struct made *made);

#endif
