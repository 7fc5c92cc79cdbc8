/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An identity is text, rendered once by audit's own helpers. A watch tells
 * cheaply whether that text would still come out the same.
 */
#ifndef ELLIPSIS_KMOD_WATCH_H
#define ELLIPSIS_KMOD_WATCH_H

#include <linux/audit_reducer.h>

#include "../core/event.h"

struct ell_facts {
	const struct cred *cred;
	struct file *exe;
	struct tty_struct *tty;
	const struct dentry *root;
	u64 exe_path;
	u64 comm[2];
	u32 ppid, auid, session, secid, personality, arch;
	bool titled;
};

/* Only the watched task touches it, until that task can call no more hooks. */
struct ell_watch {
	/* Holds references to cred, exe and tty, so no address is reused. */
	struct ell_facts facts;
	struct ell_identity identity;
};

/* Return the index of the call's key, or -1 if the identity is another. */
int ell_watch_check(const struct ell_watch *watch, const struct audit_call *call);

/* Whether the task still has the name, and runs the file, that it was bound for. */
bool ell_watch_same_program(const struct ell_watch *watch, const struct audit_call *call);

/* Watch what is true now. Return a copy of it to kfree(), or NULL on failure. */
struct ell_identity *ell_watch_renew(struct ell_watch *watch,
				     const struct audit_call *call);
void ell_watch_release(struct ell_watch *watch);

#endif
