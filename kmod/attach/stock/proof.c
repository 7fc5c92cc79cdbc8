// SPDX-License-Identifier: GPL-2.0
/*
 * The self-test. It puts trial syscalls through audit, and proves that
 *
 * - what we read in a context is what audit then logs, to the letter;
 * - an event that we take for plain has no other record;
 * - a name, an earlier record, a pair, a special record or a target makes it not plain;
 * - what we capture of names, a pair and a mapping, and of a task, renders as audit's text;
 * - audit gives up the whole event when it gets no buffer for the first record;
 * - a stamp that we write is the one that audit uses;
 * - the probes and tracepoints of events.c attach, and tell us of a task's end.
 */

#include <asm/syscall.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/namei.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../../identity.h"
#include "events.h"
#include "fault.h"
#include "learn.h"
#include "names.h"
#include "proof.h"
#include "spare.h"
#include "symbols.h"
#include "tasks.h"

#define RESULT		77
#define EXIT_POLLS	250

struct proof {
	struct ell_trial trial;
	char text[ELL_TASK_SIZE + 256];
	int err;
	struct completion done;
};

static int wrong(enum ell_context_field field)
{
	return ell_fault("an audit context's %s is not where it seemed",
			 ell_context_field_names[field]);
}

/* Begin a syscall that audit will log at its end, without taking a serial. */
static int enter_selected(void)
{
	const struct timespec64 time = { 1000000007, 123456789 };
	struct audit_context *context = audit_context();
	u32 *serial = ell_context_at(context, u32, ELL_SERIAL);
	struct {
		struct timespec64 time;
		u32 serial;
	} stamp = {};

	if (ell_context_in_syscall(context))
		return wrong(ELL_IN_SYSCALL);
	ell_trial_enter();
	if (!ell_context_in_syscall(context))
		return wrong(ELL_IN_SYSCALL);
	if (*serial)
		return wrong(ELL_SERIAL);
	*ell_context_at(context, struct timespec64, ELL_CTIME) = time;
	*serial = U32_MAX;
	unexported(auditsc_get_stamp)(context, &stamp.time, &stamp.serial);
	*serial = 0;
	if (!timespec64_equal(&stamp.time, &time))
		return wrong(ELL_CTIME);
	return stamp.serial == U32_MAX ? 0 : wrong(ELL_SERIAL);
}

static int run(struct ell_trial *trial, void (*collect)(void), bool hold, long result)
{
	int err = enter_selected();

	if (!err && collect)
		collect();
	trial->keyed = !err;
	trial->hold = hold || err;
	ell_trial_leave(trial, result);
	return err;
}

static bool only_plain_records(const struct ell_trial *trial)
{
	for (int i = 1; i < trial->records; i++)
		if (trial->types[i] != AUDIT_SOCKADDR && trial->types[i] != AUDIT_PROCTITLE &&
		    trial->types[i] != AUDIT_EOE)
			return false;
	return true;
}

static bool points_at(const void *pointer, const void *wanted, size_t size)
{
	char found[32];

	return !copy_from_kernel_nofault(found, pointer, size) && !memcmp(found, wanted, size);
}

static int prove_call(struct proof *proof, long result)
{
	struct ell_trial *trial = &proof->trial;
	const struct ell_call *call = &trial->call;
	int len, err = run(trial, NULL, false, result);
	const unsigned long *argv = ell_context_at(&trial->at_exit, unsigned long, ELL_ARGV);

	if (err)
		return err;
	if (trial->records && !ell_context_in_syscall((struct audit_context *)&trial->at_exit))
		return wrong(ELL_IN_SYSCALL);
	if (!trial->records || !call->plain || call->sockaddr_len || !only_plain_records(trial))
		return ell_fault("a plain event is not seen as one");

	len = scnprintf(proof->text, sizeof(proof->text),
			"arch=%x syscall=%d success=%s exit=%ld a0=%lx a1=%lx a2=%lx a3=%lx items=0",
			call->arch, call->nr, IS_ERR_VALUE(call->result) ? "no" : "yes",
			call->result, argv[0], argv[1], argv[2], argv[3]);
	err = ell_spare_render(audit_log_task_info, proof->text + len, sizeof(proof->text) - len);
	if (err < 0 || strncmp(trial->syscall, proof->text, len + err))
		return ell_fault("audit does not write a SYSCALL record as we would");
	/* Under a rule for the whole task, the key is that rule's. */
	len += err;
	if (!call->key || !points_at(call->key, trial->syscall + len + strlen(" key=\""), 1) ||
	    (!strcmp(call->key, ELL_TRIAL_KEY) &&
	     strcmp(trial->syscall + len, " key=\"" ELL_TRIAL_KEY "\"")))
		return wrong(ELL_FILTERKEY);
	return 0;
}

static int prove_title(struct proof *proof)
{
	const struct ell_context_title *title = ell_context_title((void *)&proof->trial.at_exit);
	struct ell_text text = ell_text_begin(proof->text, sizeof(proof->text));

	if (title->len != strlen(ELL_TRIAL_TITLE) ||
	    !points_at(title->value, ELL_TRIAL_TITLE, title->len))
		return wrong(ELL_TITLE);
	ell_identity_render_title(&text, title->value, title->len);
	if (strcmp(proof->text, proof->trial.title))
		return ell_fault("audit does not write a PROCTITLE record as we would");
	return 0;
}

static bool address_was_seen;

static void collect_address(void)
{
	char address[] = ELL_TRIAL_ADDRESS;
	struct ell_call call;

	unexported(__audit_sockaddr)(sizeof(address), address);
	call = ell_context_call(audit_context());
	address_was_seen = call.sockaddr_len == sizeof(address) &&
			   points_at(call.sockaddr, address, sizeof(address));
}

static int prove_address(struct ell_trial *trial)
{
	int err = run(trial, collect_address, false, RESULT);

	if (!err && !(address_was_seen && trial->call.plain && only_plain_records(trial)))
		err = wrong(ELL_SOCKADDR_DATA);
	return err;
}

static void collect_name(void)
{
	struct path root;

	if (!kern_path("/", 0, &root))
		path_put(&root);
}

static void collect_pair(void)
{
	unexported(__audit_fd_pair)(ELL_TRIAL_FD, ELL_TRIAL_FD + 1);
}

static void collect_special(void)
{
	unexported(__audit_mmap_fd)(ELL_TRIAL_MMAP_FD, ELL_TRIAL_MMAP_FLAGS);
}

static void collect_target(void)
{
	unexported(__audit_ptrace)(current);
}

static void collect_serial(void)
{
	*ell_context_at(audit_context(), u32, ELL_SERIAL) = INT_MAX;
}

/* And each leaves nothing behind that the next event would be judged by. */
static int prove_collectors(struct proof *proof)
{
	const struct {
		void (*collect)(void);
		enum ell_context_field field;
		int value;	/* that it must then have, or 0 */
	} kinds[] = {
		{ collect_name, ELL_NAMES_LIST },
		{ collect_serial, ELL_SERIAL, INT_MAX },
		{ collect_pair, ELL_FDS, ELL_TRIAL_FD },
		{ collect_special, ELL_TYPE, AUDIT_MMAP },
		{ collect_target, ELL_TARGET_PID, task_tgid_nr(current) },
	};
	int err = 0;

	for (int i = 0; i < ARRAY_SIZE(kinds) && !err; i++) {
		const int *found = ell_context_at(&proof->trial.at_exit, int, kinds[i].field);

		err = run(&proof->trial, kinds[i].collect, false, RESULT);
		if (!err && (proof->trial.call.plain || (kinds[i].value && *found != kinds[i].value)))
			err = wrong(kinds[i].field);
		err = err ?: prove_call(proof, RESULT);
	}
	return err;
}

static bool names_are_known;

/* A name that is found, and one that cannot be. */
static void collect_everything(void)
{
	struct path path;

	names_are_known = false;
	if (!kern_path("/", 0, &path)) {
		names_are_known = ell_names_learn(audit_context(), d_backing_inode(path.dentry));
		path_put(&path);
	}
	if (!kern_path("/dev/null/ellipsis trial", 0, &path))
		path_put(&path);
	collect_pair();
	collect_special();
}

static int prove_capture(struct proof *proof)
{
	struct ell_text text = ell_text_begin(proof->text, sizeof(proof->text));
	const struct ell_auxiliary *auxiliary = &proof->trial.auxiliary;
	struct ell_trial *trial = &proof->trial;
	/* No pointer in a name is followed before its layout is known. */
	int err = run(trial, collect_everything, false, RESULT);

	if (!err && !names_are_known)
		return ell_fault("audit's names are not laid out as we know them");
	trial->captures = true;
	err = err ?: run(trial, collect_everything, false, RESULT);
	trial->captures = false;
	if (err)
		return err;

	if (trial->captured && auxiliary->paths == 2 && auxiliary->has_mmap && auxiliary->has_pair) {
		ell_auxiliary_mmap(&text, auxiliary);
		ell_auxiliary_pair(&text, auxiliary);
		ell_auxiliary_cwd(&text, auxiliary);
		ell_auxiliary_path(&text, auxiliary, 0);
		ell_auxiliary_path(&text, auxiliary, 1);
	}
	if (!text.len || strcmp(proof->text, trial->others))
		return ell_fault("audit does not write auxiliary records as we would");
	return 0;
}

static int prove_holding(struct ell_trial *trial)
{
	int err = run(trial, collect_address, !ell_fault_is_staged("hold"), RESULT);

	if (!err && trial->records != 1)
		err = ell_fault("audit goes on with an event whose first record it cannot start");
	return err;
}

static int prove_context(struct proof *proof)
{
	int err;

	if (!audit_context())
		return ell_fault("new tasks are not audited: boot with audit=1, and remove any 'never,task' rule");
	err = ell_trial_init() ?: ell_learn(&proof->trial) ?: prove_call(proof, RESULT) ?:
	      prove_call(proof, -EPERM) ?: prove_title(proof) ?: prove_address(&proof->trial) ?:
	      prove_collectors(proof) ?: prove_capture(proof) ?: prove_holding(&proof->trial);
	ell_trial_exit();
	return err;
}

static int be_subject(void *data)
{
	struct proof *proof = data;

	proof->err = prove_context(proof) ?: ell_events_serve(ELL_NEEDS_CALLS | ELL_NEEDS_GATE);
	if (!proof->err && !(ell_events_are_seen() && ell_tasks_claim()))
		proof->err = ell_fault("its probes are switched off");
	complete(&proof->done);
	return 0;
}

/* Otherwise a later task at the same address would inherit the state. */
static int prove_exit(struct task_struct *subject)
{
	for (int i = 0; i < EXIT_POLLS; i++) {
		if (!ell_tasks_knows(subject))
			return 0;
		msleep(20);
	}
	return ell_fault("the end of a task is not seen");
}

int ell_proof_run(void)
{
	struct proof *proof = kzalloc(sizeof(*proof), GFP_KERNEL);
	struct task_struct *subject;
	int err;

	if (!proof)
		return -ENOMEM;
	init_completion(&proof->done);
	subject = kthread_create(be_subject, proof, "ellipsis-proof");
	if (IS_ERR(subject)) {
		kfree(proof);
		return PTR_ERR(subject);
	}
	get_task_struct(subject);
	wake_up_process(subject);
	wait_for_completion(&proof->done);
	kthread_stop(subject);
	err = proof->err ?: prove_exit(subject);
	put_task_struct(subject);
	ell_events_serve(0);
	kfree(proof);
	if (!err && (!ell_identity_is_as_audits() || ell_fault_is_staged("identity")))
		err = ell_fault("audit does not describe a task as we would");
	return err;
}
