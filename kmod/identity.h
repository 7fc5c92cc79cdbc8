/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An identity is the text that a thread's records share. The task captures it in
 * binary, and the worker renders it. The task's cache tells cheaply whether it
 * would still come out the same.
 */
#ifndef ELLIPSIS_KMOD_IDENTITY_H
#define ELLIPSIS_KMOD_IDENTITY_H

#include "../core/event.h"
#include "../core/text.h"
#include "attach.h"
#include "compat.h"

struct ell_facts {
	const struct cred *cred;
	struct file *exe;
	struct tty_struct *tty;
	const struct dentry *root;
	u64 exe_path;
	u64 comm[2];
	u32 ppid, auid, session, personality, arch;
	struct ell_subject_id subject;
	bool titled;
};

/* Only its own task touches it, until that task can call no more hooks. */
struct ell_identity_cache {
	/* Holds references to cred, exe and tty, so no address is reused. */
	struct ell_facts facts;
	struct ell_identity identity;	/* only its keys, in step with the worker's */
};

struct ell_captured_identity {
	u32 ppid, pid, tid, auid, session, personality;
	u32 uid, gid, euid, suid, fsuid, egid, sgid, fsgid;
	int title_len;			/* -1 if PROCTITLE is excluded */
	bool keyed;
	char comm[ELL_COMM_SIZE];
	char tty[64];
	char exe[ELL_LIVE_EXE_SIZE];
	char label[256];
	char container[ELL_PATH_SIZE];
	char title[ELL_LINE_SIZE];
	char key[ELL_KEY_SIZE];
} __aligned(8);

/* Under RCU. Return the index of the call's key, or -1 if the identity is another. */
int ell_identity_check(const struct ell_identity_cache *cache, const struct ell_call *call);

/* Whether the task still has the name, and runs the file, that it was bound for. */
bool ell_identity_same_program(const struct ell_identity_cache *cache,
			       const struct ell_call *call);

/* Capture and cache what is true now. After false, the cache is as it was. It never sleeps. */
bool ell_identity_renew(struct ell_identity_cache *cache, const struct ell_call *call,
			struct ell_captured_identity *captured);
void ell_identity_release(struct ell_identity_cache *cache);

/* @identity is the thread's last, since the keys carry over. */
void ell_identity_render(struct ell_identity *identity,
			 const struct ell_captured_identity *captured);
void ell_identity_render_title(struct ell_text *text, const char *title, size_t len);

/* Whether audit describes the current task, which must have an executable, just as we do. */
bool ell_identity_is_as_audits(void);

#endif
