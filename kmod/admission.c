// SPDX-License-Identifier: GPL-2.0

#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "admission.h"
#include "settings.h"
#include "task.h"

/* SYSCALL, PROCTITLE and EOE, and a guess at the rest. */
#define PLAIN_RECORDS	3
#define OTHER_RECORDS	6

/* Nothing wakes a task when it is lent a priority, so it looks this often, unless many do. */
#define SLICE		(500 * NSEC_PER_USEC)
#define MANY_WAITERS	4

atomic64_t ell_waited_events;
static atomic_t waiters;

static bool may_wait(void)
{
	return !rt_or_dl_task(current) && !fatal_signal_pending(current) &&
	       READ_ONCE(ell_settings.packing) && READ_ONCE(ell_settings.mode);
}

/* Return false if the backlog has stalled. */
static bool wait_for_room(const struct ell_account *account, const struct ell_payer *payer)
{
	struct ell_backlog_mark mark = {};
	bool admitted = false;
	u64 waited = 0;

	atomic64_inc(&ell_waited_events);
	atomic_inc(&waiters);
	while (!admitted && may_wait() && !ell_backlog_is_stalled()) {
		ktime_t slice = (u64)SLICE * (1 + atomic_read(&waiters) / MANY_WAITERS);

		/* Time in which a real-time task kept both us and auditd from running is no stall. */
		waited = ell_backlog_has_moved(&mark) ? 0 : waited + slice;
		if (waited > (u64)ELL_PATIENCE_S * NSEC_PER_SEC)
			ell_backlog_declare_stalled();
		set_current_state(TASK_KILLABLE);
		schedule_hrtimeout(&slice, HRTIMER_MODE_REL_HARD);
		admitted = ell_backlog_admits(account, payer);
	}
	atomic_dec(&waiters);
	/* One that had to stop waiting will pay for this with its next event. */
	return admitted || (!may_wait() && ell_backlog_has_room(ELL_REAL_TIME));
}

/* Under overload alone, a log that audit keeps whole by making tasks wait stays as it is. */
static bool audit_would_wait(const struct ell_backlog *backlog)
{
	return backlog->waits && READ_ONCE(ell_settings.packing) == ELL_PACK_OVERLOAD;
}

static noinline enum ell_fate appeal(const struct ell_account *account, struct ell_payer *payer,
				     bool bound)
{
	struct ell_backlog backlog;

	ell_attach_backlog(&backlog);
	if (ell_task_in_real_time_process()) {
		payer->standing = max_t(u8, payer->standing, ELL_REAL_TIME);
		if (ell_backlog_admits(account, payer))
			return ELL_ADMITTED;
		if (!bound && audit_would_wait(&backlog))
			return ELL_LEFT_TO_AUDIT;
	} else if (READ_ONCE(ell_settings.packing) && !ell_backlog_is_stalled() &&
		   wait_for_room(account, payer)) {
		return ELL_ADMITTED;
	}
	/* With no auditd for so long, the journal may be the only reader, and it gets them all. */
	return !bound && backlog.deserted && ell_backlog_is_stalled() ? ELL_LEFT_TO_AUDIT :
									ELL_REFUSED;
}

enum ell_fate ell_admission_ask(struct ell_account *account, const struct ell_thread *thread,
				const struct ell_call *call, bool bound)
{
	struct ell_payer payer = ell_payer_of_current(thread && thread->loaded);
	enum ell_fate fate = ELL_ADMITTED;

	/* The worker does not count the stock path in turn, or that could starve it for good. */
	for (int i = 0; thread && i < ARRAY_SIZE(thread->accounts); i++)
		payer.owes += ell_backlog_debt(&thread->accounts[i]);
	if (!ell_backlog_admits(account, &payer))
		fate = appeal(account, &payer, bound);
	if (fate != ELL_REFUSED)
		ell_backlog_charge(account, &payer, call->plain ? PLAIN_RECORDS : OTHER_RECORDS);
	return fate;
}

bool ell_admission_has_waiters(void)
{
	return atomic_read(&waiters);
}

bool ell_admission_is_overloaded(const struct ell_account *account)
{
	struct ell_backlog backlog;
	struct ell_payer payer;

	ell_attach_backlog(&backlog);
	if (backlog.length <= backlog.limit || audit_would_wait(&backlog))
		return false;
	payer = ell_payer_of_current(false);
	return !ell_backlog_admits(account, &payer);
}
