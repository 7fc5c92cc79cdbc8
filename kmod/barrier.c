// SPDX-License-Identifier: GPL-2.0
/*
 * A critical call writes out all that is held, logs its intent with a ticket,
 * and waits. The sealer, which is the auditd plugin that talks to the vaults,
 * acknowledges the ticket when a vault has that very record.
 *
 * - Each acknowledgement, with a ticket or without, arms the barrier for LEASE.
 * - A timeout opens it, since mending the link may take an exec. Only the ticket
 *   that timed out, or a pause of LEASE, arms it again.
 * - Tickets are logged in order, so one that is skipped was lost on the way.
 * - Whoever could keep the acknowledgement from coming never waits: the sealer,
 *   its parent and its children. Nor does any thread of a real-time process, as
 *   it may hold a lock that the control loop needs.
 */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../core/syscalls.h"
#include "backlog.h"
#include "barrier.h"
#include "drain.h"
#include "log.h"
#include "settings.h"
#include "task.h"

#define LEASE		(3 * HZ)
#define NAME_SIZE	1024
/* As version 1 of the log spells it. */
#define SEALER_DIED	"courier"

static_assert(sizeof(struct ell_critical) * BITS_PER_BYTE == ELL_ABIS * ELL_SYSCALLS);

struct waiter {
	struct list_head link;
	struct completion done;
	u32 ticket;
	const char *failure;
};

bool ell_barrier_armed __read_mostly;
bool ell_barrier_enabled;
/* Written under ell_mutex. A hook that sees half of a change only errs for that call. */
static struct ell_critical critical __read_mostly;

/* Under ell_mutex */
static u32 timeout_ms = ELL_DEFAULT_BARRIER_MS;
static struct pid *sealer;
static unsigned long heard_at, tripped_at;
static u32 last_ticket, tripped_by;
static u64 waits, misses;
static LIST_HEAD(waiters);	/* in order of ticket */

bool ell_barrier_stops(const struct ell_call *call)
{
	int abi = ell_abi_find(call->arch);
	u32 nr = call->nr;

	return abi >= 0 && nr < ELL_SYSCALLS &&
	       READ_ONCE(critical.calls[abi][nr / 8]) & BIT(nr % 8);
}

static void release(struct waiter *waiter, const char *failure)
{
	waiter->failure = failure;
	list_del_init(&waiter->link);
	complete(&waiter->done);
}

static void open_barrier(const char *reason)
{
	struct waiter *waiter, *next;

	if (!ell_barrier_armed)
		return;
	WRITE_ONCE(ell_barrier_armed, false);
	ell_log_event("op=ellipsis-barrier state=\"open\" reason=\"%s\"", reason);
	list_for_each_entry_safe(waiter, next, &waiters, link)
		release(waiter, "opened");
}

static bool sealer_lives(void)
{
	struct task_struct *task;
	bool lives;

	rcu_read_lock();
	task = pid_task(sealer, PIDTYPE_TGID);
	lives = task && !(task->flags & PF_EXITING);
	rcu_read_unlock();
	return lives;
}

bool ell_barrier_check(void)
{
	if (ell_barrier_armed && !sealer_lives())
		open_barrier(SEALER_DIED);
	else if (time_after(jiffies, heard_at + LEASE))
		open_barrier("silence");
	return ell_barrier_armed;
}

static bool serves_sealer(void)
{
	struct task_struct *task;
	bool serves;

	rcu_read_lock();
	task = pid_task(sealer, PIDTYPE_TGID);
	serves = task && (same_thread_group(current, task) ||
			  same_thread_group(current, rcu_dereference(task->real_parent)) ||
			  same_thread_group(task, rcu_dereference(current->real_parent)));
	rcu_read_unlock();
	return serves;
}

/* Which argument names a file or a module, or -1. */
static int name_argument(const char *call)
{
	static const char *const first[] = {
		"execve", "chmod", "chown", "chown32", "lchown", "lchown32", "setxattr",
		"lsetxattr", "delete_module",
	};
	static const char *const second[] = { "execveat", "fchmodat", "fchmodat2", "fchownat" };

	if (match_string(first, ARRAY_SIZE(first), call) >= 0)
		return 0;
	return match_string(second, ARRAY_SIZE(second), call) >= 0 ? 1 : -1;
}

struct intent {
	char name[NAME_SIZE];
	char fields[2 * NAME_SIZE + 256];
};

/* It can fault, so it runs before the lock is taken. */
static void describe(struct intent *intent, const struct ell_call *call)
{
	const char *called = ell_syscall_name(ell_abi_find(call->arch), call->nr) ?: "?";
	struct ell_text text = ell_text_begin(intent->fields, sizeof(intent->fields));
	int argument = name_argument(called);

	ell_text_format(&text, "call=\"%s\" arch=%x syscall=%d a0=%lx a1=%lx a2=%lx a3=%lx",
			called, call->arch, call->nr, call->argv[0], call->argv[1],
			call->argv[2], call->argv[3]);
	if (argument >= 0 &&
	    strncpy_from_user(intent->name, (const char __user *)call->argv[argument],
			      NAME_SIZE - 1) > 0) {
		ell_text_add(&text, " name=");
		ell_text_untrusted(&text, intent->name);
	}
}

/* Return false if the call need not wait. It drops the lock while the backlog is full. */
static bool enqueue(struct waiter *waiter, const struct intent *intent,
		    unsigned long deadline)
{
	for (;;) {
		if (!ell_barrier_check() || serves_sealer())
			return false;
		if (ell_backlog_has_room(ELL_ORDINARY) || time_after(jiffies, deadline))
			break;
		ell_log_unlock();
		fsleep(USEC_PER_MSEC);
		ell_log_lock();
	}

	waits++;
	waiter->ticket = ++last_ticket ?: ++last_ticket;
	list_add_tail(&waiter->link, &waiters);
	/* Then it has timed out already. */
	if (!ell_backlog_has_room(ELL_ORDINARY))
		return true;
	ell_drain_held();
	if (ell_log_event("op=ellipsis-intent ticket=\"%u\" %s", waiter->ticket,
			  intent ? intent->fields : "call=\"?\""))
		release(waiter, "lost");
	return true;
}

static void settle(struct waiter *waiter)
{
	bool late = !list_empty(&waiter->link);

	if (late)
		release(waiter, "timeout");
	if (waiter->failure) {
		misses++;
		ell_log_event("op=ellipsis-barrier ticket=\"%u\" missed=\"%s\"", waiter->ticket,
			      waiter->failure);
	}
	if (late) {
		tripped_by = waiter->ticket;
		tripped_at = jiffies;
		open_barrier("timeout");
	}
}

void ell_barrier_wait(const struct ell_call *call)
{
	struct waiter waiter = { .done = COMPLETION_INITIALIZER_ONSTACK(waiter.done) };
	unsigned long deadline;
	struct intent *intent;
	bool queued;

	if (ell_task_in_real_time_process())
		return;
	intent = kzalloc(sizeof(*intent), GFP_KERNEL);
	if (intent)
		describe(intent, call);

	ell_log_lock();
	deadline = jiffies + msecs_to_jiffies(timeout_ms);
	queued = enqueue(&waiter, intent, deadline);
	ell_log_unlock();
	kfree(intent);
	if (!queued)
		return;

	/* Not killable: a task that is killed here would still make its call. */
	wait_for_completion_timeout(&waiter.done, max_t(long, deadline - jiffies, 1));
	ell_log_lock();
	settle(&waiter);
	ell_log_unlock();
}

int ell_barrier_acknowledge(u32 ticket)
{
	struct waiter *waiter, *next;

	if (!ell_barrier_enabled)
		return -ENOENT;
	if (sealer != task_tgid(current)) {
		if (sealer_lives())
			return -EBUSY;
		open_barrier(SEALER_DIED);
		put_pid(sealer);
		sealer = get_pid(task_tgid(current));
		/* It may still hold tickets from before the module was last loaded. */
		last_ticket = last_ticket ?: get_random_u32() >> 1;
	}

	heard_at = jiffies;
	list_for_each_entry_safe(waiter, next, &waiters, link)
		if (ticket && (s32)(waiter->ticket - ticket) <= 0)
			release(waiter, waiter->ticket == ticket ? NULL : "lost");

	if (ticket == tripped_by || time_after(jiffies, tripped_at + LEASE))
		tripped_by = 0;
	if (ell_barrier_armed || tripped_by)
		return 0;
	ell_log_event("op=ellipsis-barrier state=\"armed\"");
	WRITE_ONCE(ell_barrier_armed, true);
	return 1;
}

int ell_barrier_set(const void *data, size_t len)
{
	char digits[2 * sizeof(critical) + 1] = "";

	if (len && len != sizeof(critical))
		return -EBADMSG;
	bin2hex(digits, data, len);
	ell_log_change(true, "op=ellipsis-set barrier=\"%s\"", len ? digits : "off");
	WRITE_ONCE(ell_barrier_enabled, len);
	if (ell_barrier_enabled)
		memcpy(&critical, data, len);
	else
		open_barrier("off");
	return 0;
}

int ell_barrier_set_timeout(u32 ms)
{
	if (ms < ELL_MIN_BARRIER_MS || ms > ELL_MAX_BARRIER_MS)
		return -ERANGE;
	ell_log_change(true, "op=ellipsis-set barrier_timeout=\"%u\" old=\"%u\"", ms, timeout_ms);
	timeout_ms = ms;
	return 0;
}

void ell_barrier_report(struct ell_status *status)
{
	if (ell_barrier_enabled)
		status->barrier = ell_barrier_check() ? ELL_BARRIER_ARMED : ELL_BARRIER_OPEN;
	status->barrier_timeout_ms = timeout_ms;
	status->barrier_waits = waits;
	status->barrier_misses = misses;
}

void ell_barrier_stop(void)
{
	open_barrier("off");
	put_pid(sealer);
}
