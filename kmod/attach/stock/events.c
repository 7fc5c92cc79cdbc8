// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint sys_enter stands for the entry hook. When a syscall ends that
 * the rules select, audit first asks audit_log_start() for a SYSCALL record. We
 * divert that, and it stands for the exit hook: if audit is given no buffer, it
 * gives up the whole event, takes no serial and counts no loss. The end of any
 * other syscall is told at the next entry.
 *
 * So an event is held only by our code running. Whenever that does not run,
 * audit logs the event itself.
 */

#include <asm/syscall.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/rtmutex.h>
#include <linux/tracepoint.h>

#include "context.h"
#include "events.h"
#include "fault.h"
#include "key.h"
#include "probe.h"
#include "queue.h"
#include "spare.h"
#include "symbols.h"
#include "tasks.h"

/* For a record that is being formatted, which takes microseconds unless its task is starved. */
#define CLOSING_MS	2000

static struct ell_probe start_probe, end_probe, gate_probe;
static bool canary_seen;

static void on_syscall(void *unused, struct pt_regs *regs, long nr)
{
	struct ell_traced *traced;
	unsigned long argv[6];
	struct ell_call call;

	if (!audit_context())
		return;
	traced = ell_tasks_find() ?: ell_tasks_claim();
	if (!traced)
		return;
	if (traced->in_call)
		ell_hook_exit(&traced->task, &(struct ell_call){});

	syscall_get_arguments(current, regs, argv);
	call.arch = syscall_get_arch(current);
	call.nr = nr;
	call.argv = argv;
	WRITE_ONCE(traced->open, NULL);
	traced->key_given = NULL;
	traced->task.gated = false;
	traced->task.marks_len = 0;
	traced->wall = ell_hook_entry(&traced->task, &call);
	traced->in_call = true;
}

/* Later kernels pass one more argument. */
static void on_exit(void *unused, struct task_struct *task)
{
	struct ell_traced *traced = ell_tasks_find();

	if (traced)
		ell_tasks_leave(traced);
}

static bool is_this_call(const struct ell_traced *traced, const struct audit_context *context)
{
	return traced->in_call && context && context == audit_context() &&
	       ell_context_in_syscall(context);
}

static void refine_stamp(const struct ell_traced *traced, struct audit_context *context)
{
	/* A record from an interrupt may have been given the coarse one already. */
	if (traced->wall && !*ell_context_at(context, u32, ELL_SERIAL))
		*ell_context_at(context, struct timespec64, ELL_CTIME) =
			ns_to_timespec64(traced->wall);
}

static bool draws_on_reserve(const struct ell_task *task)
{
	return task->nowait ||
	       (task->credit && !ell_queue_is_below_limit() && ell_queue_is_within_reserve());
}

static bool diverts_start(unsigned long context, unsigned long gfp, unsigned long type)
{
	struct ell_traced *traced = in_task() ? ell_tasks_find() : NULL;

	if (!traced || traced->passing)
		return false;
	if (is_this_call(traced, (void *)context)) {
		if ((int)type == AUDIT_SYSCALL)
			return true;
		refine_stamp(traced, (void *)context);
	}
	return draws_on_reserve(&traced->task);
}

static struct audit_buffer *start_as_stock(struct ell_traced *traced,
					   struct audit_context *context, gfp_t gfp, int type)
{
	struct audit_buffer *buffer;

	WRITE_ONCE(traced->passing, true);
	buffer = audit_log_start(context, gfp, type);
	WRITE_ONCE(traced->passing, false);
	return buffer;
}

static void write_header(struct audit_buffer *buffer, struct audit_context *context)
{
	struct {
		struct timespec64 time;
		u32 serial;
	} stamp;

	if (!context || !unexported(auditsc_get_stamp)(context, &stamp.time, &stamp.serial)) {
		ktime_get_coarse_real_ts64(&stamp.time);
		stamp.serial = unexported(audit_serial)();
	}
	if (context)
		ell_context_collect(context);
	audit_log_format(buffer, "audit(%llu.%03lu:%u): ", (u64)stamp.time.tv_sec,
			 stamp.time.tv_nsec / NSEC_PER_MSEC, stamp.serial);
}

/* Each spare may be with a task that has been preempted. The last are kept for real-time ones. */
static struct audit_buffer *borrow(gfp_t gfp, int type)
{
	struct audit_buffer *buffer;

	for (int ms = 0; ms < CLOSING_MS; ms++) {
		if (!gfpflags_allow_blocking(gfp) || rt_or_dl_task(current))
			break;
		buffer = ell_spare_take_plentiful(type);
		if (buffer)
			return buffer;
		fsleep(USEC_PER_MSEC);
	}
	return ell_spare_take(type);
}

static bool find_room(struct ell_task *task)
{
	struct ell_backlog backlog;

	ell_queue_look(&backlog);
	if (!backlog.limit || backlog.length <= backlog.limit)
		return true;
	if (!task->credit || !ell_queue_is_within_reserve())
		return false;
	task->credit--;
	return true;
}

static struct audit_buffer *start_in_reserve(struct ell_traced *traced,
					     struct audit_context *context, gfp_t gfp, int type)
{
	struct audit_buffer *buffer = NULL;

	if (!ell_is_wanted(type))
		return NULL;
	if (find_room(&traced->task))
		buffer = borrow(gfp, type);
	if (buffer) {
		write_header(buffer, context);
		traced->lent = true;
		traced->gfp = gfp;
		return buffer;
	}
	if (ell_queue_is_below_limit() && ell_queue_is_within_reserve())
		return start_as_stock(traced, context, gfp & ~__GFP_DIRECT_RECLAIM, type);
	ell_queue_count_loss("backlog reserve exceeded");
	return NULL;
}

static noinline struct audit_buffer *begin(struct ell_traced *traced,
					   struct audit_context *context, gfp_t gfp, int type)
{
	struct audit_buffer *buffer;

	traced->lent = false;
	if (draws_on_reserve(&traced->task))
		buffer = start_in_reserve(traced, context, gfp, type);
	else
		buffer = start_as_stock(traced, context, gfp, type);
	traced->marked = type == AUDIT_SYSCALL && traced->task.marks_len;
	WRITE_ONCE(traced->open, traced->lent || traced->marked ? buffer : NULL);
	return buffer;
}

/* Return true if no record is due. The exclude filters read current, so they cannot wait. */
static __always_inline bool end_call(struct ell_traced *traced, struct audit_context *context)
{
	struct ell_call call = ell_context_call(context);

	call.selected = ell_is_wanted(AUDIT_SYSCALL);
	call.titled = ell_is_wanted(AUDIT_PROCTITLE);
	if (call.sockaddr_len && !ell_is_wanted(AUDIT_SOCKADDR))
		call.sockaddr_len = 0;
	/* A task that ends within a syscall has no result, whatever was left there. */
	if (current->flags & PF_EXITING)
		call.plain = false;
	traced->in_call = false;
	return ell_hook_exit(&traced->task, &call) || !call.selected;
}

static struct audit_buffer *start_record(struct audit_context *context, gfp_t gfp, int type)
{
	struct ell_traced *traced = ell_tasks_find();
	struct audit_buffer *buffer = NULL;

	if (type != AUDIT_SYSCALL || !is_this_call(traced, context)) {
		buffer = begin(traced, context, gfp, type);
	} else if (!end_call(traced, context)) {
		refine_stamp(traced, context);
		buffer = begin(traced, context, gfp, type);
	} else {
		ell_key_take_back(traced, context);
	}
	ell_probe_leave(&start_probe);
	return buffer;
}

static bool marks_fit(const struct ell_traced *traced, struct audit_buffer *buffer)
{
	return skb_tailroom(ell_buffer_skb(buffer)) > traced->task.marks_len;
}

static void add_marks(struct ell_traced *traced, struct audit_buffer *buffer)
{
	struct sk_buff *skb = ell_buffer_skb(buffer);

	skb_put_data(skb, traced->task.marks, traced->task.marks_len);
	*skb_tail_pointer(skb) = '\0';
	traced->task.logged = true;
}

static bool diverts_end(unsigned long address, unsigned long a1, unsigned long a2)
{
	struct audit_buffer *buffer = (void *)address;
	struct ell_traced *traced;

	if (!buffer) {
		WRITE_ONCE(canary_seen, true);
		return false;
	}
	traced = in_task() ? ell_tasks_find() : NULL;
	if (traced && traced->open == buffer) {
		if (traced->lent || !marks_fit(traced, buffer))
			return true;
		add_marks(traced, buffer);
		WRITE_ONCE(traced->open, NULL);
	}
	ell_queue_count_bytes(ell_buffer_skb(buffer));
	return false;
}

static void end_record(struct audit_buffer *buffer)
{
	struct ell_traced *traced = ell_tasks_find();
	struct sk_buff *skb = ell_buffer_skb(buffer);
	struct ell_task *task = &traced->task;

	WRITE_ONCE(traced->open, NULL);
	if (traced->marked && (marks_fit(traced, buffer) ||
			       !pskb_expand_head(skb, 0, sizeof(task->marks) + 1, GFP_KERNEL)))
		add_marks(traced, buffer);

	if (traced->lent) {
		if (ell_queue_add(nlmsg_hdr(skb)->nlmsg_type, "", ell_buffer_text(buffer),
				  ell_buffer_len(buffer), traced->gfp) && traced->marked)
			task->logged = false;
		ell_spare_return(buffer);
	} else {
		audit_log_end(buffer);
	}
	ell_probe_leave(&end_probe);
}

/* The task for which we are calling the real function. */
static struct task_struct *entering;
static DEFINE_RT_MUTEX(entering_mutex);

static bool diverts_entry(unsigned long nr, unsigned long a0, unsigned long a1)
{
	const struct ell_call call = { syscall_get_arch(current), nr };
	struct ell_traced *traced = ell_tasks_find();

	if (current == READ_ONCE(entering) || !audit_enabled)
		return false;
	/* Or anyone could get past the barrier, by starting so many tasks that one finds no room. */
	return traced ? traced->task.gated : ell_hook_gates(&call);
}

/* A tracepoint cannot sleep, so the barrier needs a probe of its own. */
static void enter_gate(int nr, unsigned long a0, unsigned long a1, unsigned long a2,
		       unsigned long a3)
{
	const unsigned long argv[] = { a0, a1, a2, a3 };
	const struct ell_call call = { syscall_get_arch(current), nr, argv };
	bool pinned;

	rt_mutex_lock(&entering_mutex);
	WRITE_ONCE(entering, current);
	unexported(__audit_syscall_entry)(nr, a0, a1, a2, a3);
	WRITE_ONCE(entering, NULL);
	rt_mutex_unlock(&entering_mutex);

	/* It can sleep for good on a page fault, so it pins the module, not the probe. */
	pinned = try_module_get(THIS_MODULE);
	ell_probe_leave(&gate_probe);
	if (pinned) {
		ell_hook_gate(&call);
		module_put(THIS_MODULE);
	}
}

static struct ell_probe start_probe = { "audit_log_start", diverts_start, start_record, true };
static struct ell_probe end_probe = { "audit_log_end", diverts_end, end_record };
static struct ell_probe gate_probe = { "__audit_syscall_entry", diverts_entry, enter_gate };

struct tap {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;	/* NULL while detached */
};

static struct tap syscall_tap = { "sys_enter", on_syscall };
static struct tap exit_tap = { "sched_process_exit", on_exit };

static void match_tap(struct tracepoint *tracepoint, void *data)
{
	struct tap *tap = data;

	if (!strcmp(tracepoint->name, tap->name) && !ell_fault_is_staged(tap->name) &&
	    !tracepoint_probe_register(tracepoint, tap->function, NULL))
		tap->tracepoint = tracepoint;
}

static int attach_tap(struct tap *tap)
{
	for_each_kernel_tracepoint(match_tap, tap);
	return tap->tracepoint ? 0 : ell_fault("the tracepoint %s cannot be had", tap->name);
}

static void detach_tap(struct tap *tap)
{
	if (!tap->tracepoint)
		return;
	tracepoint_probe_unregister(tap->tracepoint, tap->function, NULL);
	tracepoint_synchronize_unregister();
	tap->tracepoint = NULL;
}

/* Whatever a step begins, an earlier one is there to finish. No task has a state until the last. */
static int attach(void)
{
	return ell_tasks_init() ?: attach_tap(&exit_tap) ?: ell_probe_attach(&end_probe) ?:
	       ell_probe_attach(&start_probe) ?: ell_key_attach() ?: attach_tap(&syscall_tap);
}

static void detach(void)
{
	ell_probe_detach(&gate_probe);
	/* It goes first, since without the tracepoint it would act on an earlier syscall's state. */
	ell_probe_detach(&start_probe);
	ell_key_detach();
	for (int ms = 0; ms < CLOSING_MS && end_probe.inside && ell_tasks_have_open_records(); ms += 20)
		msleep(20);
	ell_probe_detach(&end_probe);
	detach_tap(&syscall_tap);
	detach_tap(&exit_tap);
	ell_tasks_exit();
}

int ell_events_serve(unsigned int needs)
{
	int err = 0;

	if (needs && !syscall_tap.tracepoint)
		err = attach();
	if (!(needs & ELL_NEEDS_GATE))
		ell_probe_detach(&gate_probe);
	else if (!err && !gate_probe.inside)
		err = ell_probe_attach(&gate_probe);
	if (err || !needs)
		detach();
	return err;
}

bool ell_events_are_seen(void)
{
	WRITE_ONCE(canary_seen, false);
	audit_log_end(NULL);
	return READ_ONCE(canary_seen);
}
