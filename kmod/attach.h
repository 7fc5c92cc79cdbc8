/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the module needs of audit. An attachment, in attach/, provides it,
 * and nothing outside that folder knows which one is in use.
 */
#ifndef ELLIPSIS_KMOD_ATTACH_H
#define ELLIPSIS_KMOD_ATTACH_H

#include <linux/bits.h>
#include <linux/types.h>
#include <linux/uidgid.h>

#include "../core/limits.h"

#define ELL_LINE_SIZE	128	/* of a command line, as audit keeps it */

/* An audited task's state. It is all zeros when the hooks first see it. */
struct ell_task {
	unsigned long reserved;		/* the attachment's */
	bool nowait;			/* it must never sleep on the backlog */
	bool logged;			/* the attachment has put @marks in a record */
	bool gated;			/* ell_hook_entry() asks for ell_hook_gate() */
	u8 marks_len;			/* cleared when the syscall is over */
	u16 credit;			/* records that it may still put in the reserve */
	u64 hook[12];			/* hook.c's */
	char marks[128];		/* fields to end the SYSCALL record with */
};

struct ell_call {
	int arch;
	int nr;
	const unsigned long *argv;	/* four of them */
	/* The rest is set at exit only, and after @selected only if true. */
	bool selected;			/* a SYSCALL record is due */
	bool plain;			/* at most SOCKADDR and PROCTITLE follow it */
	bool titled;			/* PROCTITLE is not excluded */
	long result;
	const char *key;
	const void *sockaddr;
	size_t sockaddr_len;
};

/* What a PATH record would say. */
struct ell_collected_name {
	const char *name;		/* or NULL */
	int name_len;			/* -1 for all of it, 0 for the working directory */
	bool found;			/* the fields from @mode on are set */
	u8 type;
	umode_t mode;
	u64 ino;
	dev_t dev, rdev;
	kuid_t uid;
	kgid_t gid;
};

/* What audit has collected for a call's auxiliary records, less those that are excluded. */
struct ell_collected {
	const int *mmap;		/* descriptor and flags, or NULL */
	const int *fds;			/* a pair, or NULL */
	const struct path *pwd;		/* or NULL */
	bool logs_cwd;
	u8 items;
	u8 names;
	struct ell_collected_name name[ELL_MAX_PATHS];
};

/* In records. */
struct ell_backlog {
	u32 length;		/* with those that are parked while auditd is stalled or gone */
	u32 limit;		/* 0 for none */
	u32 reserve;		/* lies past the limit */
	bool waits;		/* at the limit, audit makes a task wait and does not drop */
	bool deserted;		/* records are waiting for the next auditd */
};

struct ell_audit_stats {
	u64 boot;		/* random, and fixed until the next boot */
	unsigned long bytes;	/* of all records so far; wraps */
	u32 lost;
};

#define ELL_NEEDS_CALLS	BIT(0)
#define ELL_NEEDS_GATE	BIT(1)

/* The module is to stay loaded and do nothing, so that the attachment can say why. */
#define ELL_STAYS_OUT	1

/* The attachment calls these, in the audited task. */

/* A syscall begins. Return the wall clock for its stamp, or 0 for audit's own. It never sleeps. */
u64 ell_hook_entry(struct ell_task *task, const struct ell_call *call);
/* Whether to call the next for a task that has no state. It never sleeps. */
bool ell_hook_gates(const struct ell_call *call);
/* The syscall waits for this, and the module is pinned meanwhile. */
void ell_hook_gate(const struct ell_call *call);
/* Return true if audit is to log nothing of the event. It sleeps only for a selected one. */
bool ell_hook_exit(struct ell_task *task, const struct ell_call *call);
/* The task is exiting, or will call no more hooks. It never sleeps. */
void ell_hook_free(struct ell_task *task);
/* A request, from a task with CAP_AUDIT_CONTROL. Return the reply's length, or an error. */
int ell_control_request(const void *request, size_t len, void *reply, bool locked);

/* Which hooks have anything to do. It changes only with a request. */
unsigned int ell_hook_needs(void);

/* The attachment provides these. */

extern const char *const ell_attach_name;

/* The first makes the rest usable, and the second has the hooks called. Either may stay out. */
int ell_attach_open(void);
int ell_attach_start(void);
/* On return no hook is running, and the state of every task is void. */
void ell_attach_stop(void);
void ell_attach_close(void);

/*
 * Queue a record, whatever the backlog or the rate limit: the caller paces itself. A zero
 * *@serial gets a new one. Return 0, or a negative errno if the record is lost.
 */
int ell_attach_log(u64 wall, u32 *serial, int type, const char *text);
void ell_attach_backlog(struct ell_backlog *backlog);
/* Add to audit's count. It never panics. */
void ell_attach_count_loss(void);
void ell_attach_stats(struct ell_audit_stats *stats);

/* What audit would log of the current task. Return the length, or a negative errno. */
int ell_attach_render_task(char *text, size_t size);

/* These are for ell_hook_exit(), and none waits for memory. */

u32 ell_attach_serial(void);
/* Return false if the event has a record or a field that @collected cannot tell of. */
bool ell_attach_collected(struct ell_collected *collected);
/* The task's " subj=...", or nothing. Return the length, or a negative errno. */
int ell_attach_label(char *text, size_t size);
/* Audit keeps a task's first title for good. Return its length, or 0 if there is none yet. */
int ell_attach_title(const char **title);
/* Return 0 or -ENOMEM. */
int ell_attach_set_title(const char *title, int len);

#endif
