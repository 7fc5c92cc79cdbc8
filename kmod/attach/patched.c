// SPDX-License-Identifier: GPL-2.0
/* The attachment through the hooks of patches/. */

#include <linux/audit.h>
#include <linux/audit_reducer.h>
#include <linux/module.h>
#include <linux/security.h>

#include "../../core/abi.h"
#include "../attach.h"

static_assert(ELL_MESSAGE == AUDIT_REDUCER);
static_assert(ELL_REPLY_SIZE <= AUDIT_REDUCER_REPLY_MAX);
static_assert(ELL_LINE_SIZE == AUDIT_REDUCER_TITLE_MAX);

/* Our structures are laid out as the patch's, so that a held call copies neither. */
#define SAME_PLACE(ours, a, theirs, b)							\
	static_assert(offsetof(struct ours, a) == offsetof(struct theirs, b) &&		\
		      offsetofend(struct ours, a) == offsetofend(struct theirs, b))

SAME_PLACE(ell_task, nowait, audit_reducer_task, nowait);
SAME_PLACE(ell_task, logged, audit_reducer_task, logged);
SAME_PLACE(ell_task, gated, audit_reducer_task, gated);
SAME_PLACE(ell_task, marks_len, audit_reducer_task, marks_len);
SAME_PLACE(ell_task, credit, audit_reducer_task, credit);
SAME_PLACE(ell_task, hook, audit_reducer_task, cb);
SAME_PLACE(ell_task, marks, audit_reducer_task, marks);
SAME_PLACE(ell_call, arch, audit_call, arch);
SAME_PLACE(ell_call, nr, audit_call, major);
SAME_PLACE(ell_call, argv, audit_call, argv);
SAME_PLACE(ell_call, selected, audit_call, selected);
SAME_PLACE(ell_call, plain, audit_call, plain);
SAME_PLACE(ell_call, titled, audit_call, titled);
SAME_PLACE(ell_call, result, audit_call, result);
SAME_PLACE(ell_call, key, audit_call, key);
SAME_PLACE(ell_call, sockaddr, audit_call, sockaddr);
SAME_PLACE(ell_call, sockaddr_len, audit_call, sockaddr_len);
SAME_PLACE(ell_collected_name, name, audit_reducer_name, name);
SAME_PLACE(ell_collected_name, name_len, audit_reducer_name, name_len);
SAME_PLACE(ell_collected_name, found, audit_reducer_name, found);
SAME_PLACE(ell_collected_name, type, audit_reducer_name, type);
SAME_PLACE(ell_collected_name, mode, audit_reducer_name, mode);
SAME_PLACE(ell_collected_name, ino, audit_reducer_name, ino);
SAME_PLACE(ell_collected_name, dev, audit_reducer_name, dev);
SAME_PLACE(ell_collected_name, rdev, audit_reducer_name, rdev);
SAME_PLACE(ell_collected_name, uid, audit_reducer_name, uid);
SAME_PLACE(ell_collected_name, gid, audit_reducer_name, gid);
SAME_PLACE(ell_collected, mmap, audit_reducer_aux, mmap);
SAME_PLACE(ell_collected, fds, audit_reducer_aux, fds);
SAME_PLACE(ell_collected, pwd, audit_reducer_aux, pwd);
SAME_PLACE(ell_collected, logs_cwd, audit_reducer_aux, logs_cwd);
SAME_PLACE(ell_collected, items, audit_reducer_aux, items);
SAME_PLACE(ell_collected, names, audit_reducer_aux, names);
SAME_PLACE(ell_collected, name, audit_reducer_aux, name);
SAME_PLACE(ell_backlog, length, audit_reducer_backlog, length);
SAME_PLACE(ell_backlog, limit, audit_reducer_backlog, limit);
SAME_PLACE(ell_backlog, reserve, audit_reducer_backlog, reserve);
SAME_PLACE(ell_backlog, waits, audit_reducer_backlog, waits);
SAME_PLACE(ell_backlog, deserted, audit_reducer_backlog, deserted);

const char *const ell_attach_name = "patched";

static void on_entry(struct audit_reducer_task *task, const struct audit_call *call,
		     struct timespec64 *stamp)
{
	u64 wall = ell_hook_entry((struct ell_task *)task, (const struct ell_call *)call);

	if (wall) {
		stamp->tv_sec = wall / NSEC_PER_SEC;
		stamp->tv_nsec = wall % NSEC_PER_SEC;
	}
}

static void on_gate(const struct audit_call *call)
{
	ell_hook_gate((const struct ell_call *)call);
}

static bool on_exit(struct audit_reducer_task *task, const struct audit_call *call)
{
	return ell_hook_exit((struct ell_task *)task, (const struct ell_call *)call);
}

static void on_free(struct audit_reducer_task *task)
{
	ell_hook_free((struct ell_task *)task);
}

static const struct audit_reducer_ops ops = {
	.owner = THIS_MODULE,
	.entry = on_entry,
	.gate = on_gate,
	.exit = on_exit,
	.free = on_free,
	.control = ell_control_request,
};

int ell_attach_open(void)
{
	return 0;
}

void ell_attach_close(void)
{
}

int ell_attach_start(void)
{
	return audit_reducer_register(&ops);
}

void ell_attach_stop(void)
{
	audit_reducer_unregister();
}

int ell_attach_log(u64 wall, u32 *serial, int type, const char *text)
{
	struct timespec64 stamp = ns_to_timespec64(wall);

	return audit_reducer_log(&stamp, serial, type, text);
}

void ell_attach_backlog(struct ell_backlog *backlog)
{
	audit_reducer_get_backlog((struct audit_reducer_backlog *)backlog);
}

void ell_attach_count_loss(void)
{
	audit_reducer_lost("backlog share exceeded");
}

void ell_attach_stats(struct ell_audit_stats *stats)
{
	struct audit_reducer_stats theirs;

	audit_reducer_get_stats(&theirs);
	*stats = (struct ell_audit_stats){ theirs.boot, theirs.bytes, theirs.lost };
}

int ell_attach_render_task(char *text, size_t size)
{
	return audit_reducer_render(audit_log_task_info, text, size);
}

u32 ell_attach_serial(void)
{
	return audit_reducer_serial();
}

bool ell_attach_collected(struct ell_collected *collected)
{
	return audit_reducer_get_aux((struct audit_reducer_aux *)collected);
}

int ell_attach_label(char *text, size_t size)
{
	char *label;
	u32 id, len;
	int err;

	text[0] = '\0';
	security_current_getsecid_subj(&id);
	if (!id)
		return 0;
	err = security_secid_to_secctx(id, &label, &len);
	if (err)
		return err;
	err = snprintf(text, size, " subj=%s", label);
	security_release_secctx(label, len);
	return err < size ? err : -E2BIG;
}

int ell_attach_title(const char **title)
{
	return audit_reducer_get_title(title);
}

int ell_attach_set_title(const char *title, int len)
{
	audit_reducer_set_title(title, len);
	return 0;
}
