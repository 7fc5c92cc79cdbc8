// SPDX-License-Identifier: GPL-2.0
/*
 * The worker empties every ring, once a tick and whenever it is woken.
 * While the barrier is armed the tick is short, so a deviation is soon found.
 */

#include <linux/bottom_half.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/stat.h>

#include "admission.h"
#include "barrier.h"
#include "compat.h"
#include "drain.h"
#include "log.h"
#include "settings.h"
#include "thread.h"
#include "worker.h"

#define BACKLOG_TICK	(5 * NSEC_PER_MSEC)
#define BARRIER_TICK	(3 * NSEC_PER_MSEC)
/* In entries, each of which takes about a thousand instructions. */
#define STRETCH		512
#define BREATH_US	10

static unsigned int priority = 1;
module_param(priority, uint, 0444);
MODULE_PARM_DESC(priority, "SCHED_FIFO priority of the worker, or 0 for SCHED_OTHER");

static int cpu = -1;
module_param(cpu, int, 0444);
MODULE_PARM_DESC(cpu, "CPU of the worker, or -1 for any");

static struct task_struct *worker;
static bool woken;
static u32 effort;	/* since it last slept */

/* Return how long to sleep. */
static ktime_t work(void)
{
	u64 tick = ell_tick_ns(ell_settings.max_age_ms);
	enum ell_progress progress;

	if (ell_barrier_check())
		tick = min_t(u64, tick, BARRIER_TICK);
	progress = ell_drain_rings(false);
	ell_drain_chores();
	if (progress == ELL_UNFINISHED)
		return 0;
	if (progress == ELL_BLOCKED) {
		ell_log_nudge();
		return min_t(u64, tick, BACKLOG_TICK);
	}
	if (ell_admission_has_waiters())
		ell_log_nudge();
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
		if (pause && !READ_ONCE(woken) && !kthread_should_stop()) {
			schedule_hrtimeout(&pause, HRTIMER_MODE_REL);
			effort = 0;
		}
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

/*
 * Under PREEMPT_RT a timer such as a timerfd's, which paces ArduPilot's sensors,
 * expires in a thread that does not outrank us. So we run what is pending for
 * ksoftirqd, and go to the back of our priority's queue, behind ktimers and RCU.
 */
void ell_worker_give_way(u32 entries)
{
	if (current != worker)
		return;
	effort += entries;
	if (effort < STRETCH)
		return;
	effort = 0;
	local_bh_disable();
	local_bh_enable();
	if (!single_task_running())
		usleep_range(BREATH_US, BREATH_US + 1);
}

void ell_worker_wake(void)
{
	/* Pairs with worker_main(). */
	smp_store_release(&woken, true);
	wake_up_process(worker);
}

int ell_worker_start(void)
{
	int err;

	if (cpu < -1 || cpu >= (int)nr_cpu_ids)
		return -EINVAL;
	worker = kthread_create(worker_main, NULL, KBUILD_MODNAME);
	if (IS_ERR(worker))
		return PTR_ERR(worker);

	err = priority ? ell_set_fifo(worker, priority) : 0;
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
