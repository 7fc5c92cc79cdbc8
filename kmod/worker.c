// SPDX-License-Identifier: GPL-2.0
/*
 * The worker empties every ring, once a tick and whenever it is woken.
 *
 * - What has been held for ell_hold_ns() is written out.
 * - While the backlog is full, events wait in their rings. A ring past half is
 *   urgent, and gets the last of the reserve. When it is full too, its thread
 *   takes the stock path, and counts what it loses there.
 * - While the barrier is armed the tick is short, so a deviation is soon found.
 * - Settings, identities, counters and the templates in use are logged again
 *   every ELL_REPEAT_S, and after every ELL_REPEAT_BYTES of anyone's records.
 */

#include <linux/audit.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <uapi/linux/sched/types.h>

#include "barrier.h"
#include "log.h"
#include "settings.h"
#include "thread.h"
#include "worker.h"

#define BACKLOG_TICK	(5 * NSEC_PER_MSEC)
#define BARRIER_TICK	(3 * NSEC_PER_MSEC)

static unsigned int priority = 1;
module_param(priority, uint, 0444);
MODULE_PARM_DESC(priority, "SCHED_FIFO priority of the worker, or 0 for SCHED_OTHER");

static int cpu = -1;
module_param(cpu, int, 0444);
MODULE_PARM_DESC(cpu, "CPU of the worker, or -1 for any");

static struct task_struct *worker;
static bool woken;

/* Under ell_mutex */
static u64 repeated_at;
static unsigned long repeated_bytes;

/* Return false if the backlog was full. */
static bool serve(struct ell_thread *thread, bool force)
{
	/* Pairs with ell_thread_release(): after it, the ring grows no more. */
	bool released = smp_load_acquire(&thread->released);
	u64 hold = ell_hold_ns(ell_settings.max_age_ms);

	if (thread->loaded->retired || ell_settings.mode < ELL_MATCH)
		WRITE_ONCE(thread->retired, true);
	else
		thread->reducer->mode = ell_settings.mode;

	if (!ell_thread_drain(thread, force))
		return false;

	if (released || thread->retired)
		ell_thread_unbind(thread);
	else if (thread->drained_at > hold)
		ell_reducer_expire(thread->reducer, thread->drained_at - hold);
	if (released)
		ell_thread_destroy(thread);
	return true;
}

bool ell_worker_serve(bool force)
{
	struct ell_thread *thread, *next;
	bool done = true;

	ell_thread_adopt_all();
	list_for_each_entry_safe(thread, next, &ell_threads, link)
		done &= serve(thread, force);
	ell_library_reap();
	return done;
}

static void repeat(void)
{
	struct audit_reducer_stats stats;
	struct ell_loaded *loaded;
	struct ell_thread *thread;

	audit_reducer_get_stats(&stats);
	repeated_at = ktime_get_ns();
	repeated_bytes = stats.bytes;

	list_for_each_entry(loaded, &ell_library, link)
		ell_record_repeat_template(&ell_log, loaded->tpl);
	if (ell_settings.mode == ELL_OFF || !audit_enabled)
		return;
	ell_log_state();
	list_for_each_entry(thread, &ell_threads, link)
		if (!thread->retired && thread->reducer->who.ident)
			ell_reducer_heartbeat(thread->reducer);
}

static bool repeat_is_due(void)
{
	struct audit_reducer_stats stats;
	unsigned long bytes;

	audit_reducer_get_stats(&stats);
	bytes = stats.bytes - repeated_bytes;
	return bytes >= ELL_REPEAT_BYTES ||
	       ktime_get_ns() - repeated_at >= ELL_REPEAT_S * NSEC_PER_SEC;
}

void ell_worker_write_held(void)
{
	struct ell_thread *thread;

	ell_worker_serve(true);
	list_for_each_entry(thread, &ell_threads, link)
		ell_reducer_flush(thread->reducer);
}

void ell_worker_flush(void)
{
	ell_worker_write_held();
	repeat();
}

/* Return how long to sleep. */
static ktime_t work(void)
{
	u64 tick = ell_tick_ns(ell_settings.max_age_ms);

	if (ell_barrier_check())
		tick = min_t(u64, tick, BARRIER_TICK);
	if (!ell_worker_serve(false))
		return min_t(u64, tick, BACKLOG_TICK);
	if (repeat_is_due() && audit_reducer_has_room(false))
		repeat();
	return list_empty(&ell_threads) ? NSEC_PER_SEC : tick;
}

static int worker_main(void *unused)
{
	while (!kthread_should_stop()) {
		ktime_t pause;

		/* Pairs with ell_worker_wake(): see its work, or be woken again. */
		smp_store_mb(woken, false);
		ell_log_lock();
		pause = work();
		ell_log_unlock();

		set_current_state(TASK_IDLE);
		if (!READ_ONCE(woken) && !kthread_should_stop())
			schedule_hrtimeout(&pause, HRTIMER_MODE_REL);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

void ell_worker_wake(void)
{
	/* Pairs with worker_main(). */
	smp_store_release(&woken, true);
	wake_up_process(worker);
}

int ell_worker_start(void)
{
	struct sched_attr attr = {
		.sched_policy = priority ? SCHED_FIFO : SCHED_NORMAL,
		.sched_priority = priority,
	};
	int err;

	if (cpu < -1 || cpu >= (int)nr_cpu_ids)
		return -EINVAL;
	worker = kthread_create(worker_main, NULL, KBUILD_MODNAME);
	if (IS_ERR(worker))
		return PTR_ERR(worker);

	err = sched_setattr_nocheck(worker, &attr);
	if (!err && cpu >= 0)
		err = set_cpus_allowed_ptr(worker, cpumask_of(cpu));
	if (err)
		kthread_stop(worker);
	else
		wake_up_process(worker);
	return err;
}

void ell_worker_stop(void)
{
	kthread_stop(worker);
}
