// SPDX-License-Identifier: GPL-2.0

#include <linux/audit.h>
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/sched/signal.h>
#include <linux/tty.h>
#include <linux/uaccess.h>

#include "../core/hold.h"
#include "container.h"
#include "identity.h"
#include "task.h"

/* Renames are noticed this many levels up, within the executable's filesystem. */
#define PATH_DEPTH	16
/* The most that an identity's text has besides its executable and its label. */
#define OTHER_FIELDS	320

static u64 path_digest(const struct file *exe)
{
	const struct dentry *dentry = exe->f_path.dentry;
	u64 digest = d_unlinked(dentry);

	for (int depth = 0; depth < PATH_DEPTH && !IS_ROOT(dentry); depth++) {
		digest = digest * 31 + READ_ONCE(dentry->d_name.hash_len);
		dentry = READ_ONCE(dentry->d_parent);
	}
	return digest;
}

/* Under RCU. @exe is a file that we hold; facts->exe says whether it is still the one. */
static __always_inline void gather(struct ell_facts *facts, const struct file *exe,
				   const struct ell_call *call)
{
	struct task_struct *task = current;

	BUILD_BUG_ON(sizeof(facts->comm) != sizeof(task->comm));

	facts->cred = current_cred();
	facts->exe = rcu_access_pointer(task->mm->exe_file);
	facts->tty = READ_ONCE(task->signal->tty);
	facts->root = READ_ONCE(task->fs->root.dentry);
	memcpy(facts->comm, task->comm, sizeof(facts->comm));
	facts->auid = __kuid_val(audit_get_loginuid(task));
	facts->session = audit_get_sessionid(task);
	ell_current_subject(&facts->subject);
	facts->personality = task->personality;
	facts->arch = call->arch;
	facts->titled = call->titled;
	facts->ppid = task_tgid_nr(rcu_dereference(task->real_parent));
	facts->exe_path = path_digest(exe);
}

static __always_inline bool still_true(const struct ell_facts *facts,
				       const struct ell_call *call)
{
	struct ell_facts now;

	gather(&now, facts->exe, call);
	return now.cred == facts->cred && now.exe == facts->exe &&
	       now.tty == facts->tty && now.root == facts->root &&
	       now.exe_path == facts->exe_path && now.comm[0] == facts->comm[0] &&
	       now.comm[1] == facts->comm[1] && now.ppid == facts->ppid &&
	       now.auid == facts->auid && now.session == facts->session &&
	       !memcmp(&now.subject, &facts->subject, sizeof(now.subject)) &&
	       now.personality == facts->personality &&
	       now.arch == facts->arch && now.titled == facts->titled;
}

int ell_identity_check(const struct ell_identity_cache *cache, const struct ell_call *call)
{
	if (!still_true(&cache->facts, call))
		return -1;
	return ell_key_find(&cache->identity, call->key);
}

bool ell_identity_same_program(const struct ell_identity_cache *cache,
			       const struct ell_call *call)
{
	const struct ell_facts *facts = &cache->facts;

	return facts->arch == call->arch &&
	       facts->exe == rcu_access_pointer(current->mm->exe_file) &&
	       !memcmp(facts->comm, current->comm, sizeof(facts->comm));
}

static void put_facts(struct ell_facts *facts)
{
	put_cred(facts->cred);
	if (facts->exe)
		fput(facts->exe);
	tty_kref_put(facts->tty);
}

/* It must not fault, so a page that is not there is left to audit. So is a rewritten title. */
static int read_command_line(char *line)
{
	unsigned long start = READ_ONCE(current->mm->arg_start);
	int len = min_t(unsigned long, READ_ONCE(current->mm->arg_end) - start, ELL_LINE_SIZE);

	if (copy_from_user_nofault(line, (void __user *)start, len) ||
	    (len && len < ELL_LINE_SIZE && line[len - 1]))
		return -EAGAIN;
	while (len && !isprint(line[len - 1]))
		len--;
	return len;
}

/* After an error, audit has its own by the task's next event. */
static int capture_title(char *title)
{
	const char *kept;
	int len = ell_attach_title(&kept);

	if (len > ELL_LINE_SIZE)
		return -E2BIG;
	if (len) {
		memcpy(title, kept, len);
		return len;
	}
	len = read_command_line(title);
	return len <= 0 ? len : ell_attach_set_title(title, len) ?: len;
}

static bool capture(struct ell_captured_identity *to, const struct ell_facts *facts,
		    const struct ell_call *call)
{
	const struct cred *cred = facts->cred;
	int label_len = ell_attach_label(to->label, sizeof(to->label));

	to->ppid = facts->ppid;
	to->pid = task_tgid_nr(current);
	to->tid = task_pid_nr(current);
	to->auid = facts->auid;
	to->session = facts->session;
	to->personality = facts->personality;
	to->uid = __kuid_val(cred->uid);
	to->gid = __kgid_val(cred->gid);
	to->euid = __kuid_val(cred->euid);
	to->suid = __kuid_val(cred->suid);
	to->fsuid = __kuid_val(cred->fsuid);
	to->egid = __kgid_val(cred->egid);
	to->sgid = __kgid_val(cred->sgid);
	to->fsgid = __kgid_val(cred->fsgid);
	strscpy(to->comm, (const char *)facts->comm, sizeof(to->comm));
	strscpy(to->tty, facts->tty ? tty_name(facts->tty) : "(none)", sizeof(to->tty));
	ell_container_name(to->container);

	to->keyed = call->key;
	if (call->key && strscpy(to->key, call->key, sizeof(to->key)) < 0)
		return false;
	to->title_len = call->titled ? capture_title(to->title) : -1;
	return (!call->titled || to->title_len >= 0) && label_len >= 0 &&
	       ell_task_exe_path(to->exe, sizeof(to->exe)) &&
	       OTHER_FIELDS + 2 * strlen(to->exe) + label_len < ELL_TASK_SIZE;
}

bool ell_identity_renew(struct ell_identity_cache *cache, const struct ell_call *call,
			struct ell_captured_identity *captured)
{
	struct file *exe = ell_current_exe();
	struct ell_facts facts;
	bool sound;

	if (!exe)
		return false;
	rcu_read_lock();
	gather(&facts, exe, call);
	rcu_read_unlock();
	facts.cred = get_current_cred();
	facts.exe = exe;
	/* That takes a lock, which most real-time threads can be spared. */
	facts.tty = facts.tty ? get_current_tty() : NULL;

	/* Other tasks can change the facts, so they must hold on both sides. */
	sound = capture(captured, &facts, call);
	rcu_read_lock();
	sound = sound && still_true(&facts, call);
	rcu_read_unlock();
	if (!sound) {
		put_facts(&facts);
		return false;
	}
	put_facts(&cache->facts);
	cache->facts = facts;
	return ell_key_add(&cache->identity, call->key);
}

void ell_identity_release(struct ell_identity_cache *cache)
{
	put_facts(&cache->facts);
	memset(&cache->facts, 0, sizeof(cache->facts));
}

void ell_identity_render_title(struct ell_text *text, const char *title, size_t len)
{
	ell_text_add(text, "proctitle=");
	if (len)
		ell_text_untrusted_bytes(text, title, len);
	else
		ell_text_untrusted(text, "(null)");
}

/* This is audit_log_task_info() to the letter. */
void ell_identity_render(struct ell_identity *identity, const struct ell_captured_identity *from)
{
	struct ell_text title = ell_text_begin(identity->title, sizeof(identity->title));
	struct ell_text text = ell_text_begin(identity->task, sizeof(identity->task));

	identity->tid = from->tid;
	identity->personality = from->personality;
	identity->placed = true;
	strscpy(identity->container, from->container, sizeof(identity->container));
	ell_key_add(identity, from->keyed ? from->key : NULL);
	if (from->title_len >= 0)
		ell_identity_render_title(&title, from->title, from->title_len);

	ell_text_format(&text, " ppid=%u pid=%u auid=%u uid=%u gid=%u euid=%u suid=%u fsuid=%u",
			from->ppid, from->pid, from->auid, from->uid, from->gid, from->euid,
			from->suid, from->fsuid);
	ell_text_format(&text, " egid=%u sgid=%u fsgid=%u tty=%s ses=%u comm=", from->egid,
			from->sgid, from->fsgid, from->tty, from->session);
	ell_text_untrusted(&text, from->comm);
	ell_text_add(&text, " exe=");
	ell_text_untrusted(&text, from->exe);
	ell_text_add(&text, from->label);
}

bool ell_identity_is_as_audits(void)
{
	struct {
		struct ell_identity_cache cache;
		struct ell_captured_identity captured;
		char audits[ELL_TASK_SIZE];
	} *it = kzalloc(sizeof(*it), GFP_KERNEL);
	bool same = it && ell_identity_renew(&it->cache, &(struct ell_call){}, &it->captured);

	if (same) {
		ell_identity_render(&it->cache.identity, &it->captured);
		ell_identity_release(&it->cache);
		same = ell_attach_render_task(it->audits, sizeof(it->audits)) > 0 &&
		       !strcmp(it->audits, it->cache.identity.task);
	}
	kfree(it);
	return same;
}
