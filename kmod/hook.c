// SPDX-License-Identifier: GPL-2.0
/*
 * What the audited task decides as each call begins and ends: whether it is a
 * boundary, who made it and on what file, and whether its event is held, is
 * captured or takes the stock path. push.h holds and captures.
 */

#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "../core/hold.h"
#include "admission.h"
#include "barrier.h"
#include "losses.h"
#include "push.h"
#include "settings.h"
#include "task.h"
#include "thread.h"
#include "worker.h"

static_assert(sizeof(struct ell_hooked) <= sizeof_field(struct ell_task, hook));

/* For records that a call logs while it runs, before it can be admitted. */
#define CREDIT_IN_CALL	16

static struct ell_hooked *hooked_of(struct ell_task *state)
{
	return (struct ell_hooked *)state->hook;
}

static bool has_zero_timeout(u8 class, const struct ell_call *call)
{
	unsigned int argument = ELL_TIMEOUT_ARGUMENT(class);
	u64 timeout[2] = { 0 };
	size_t size = sizeof(timeout);
	unsigned long args[6];

	if (ELL_TIMEOUT_FORM(class) == ELL_TIMEOUT_NONE)
		return false;
	if (ELL_TIMEOUT_FORM(class) == ELL_TIMEOUT_INT)
		return ell_timeout_is_zero(class, call->argv);

	if (ELL_TIMEOUT_FORM(class) == ELL_TIMEOUT_LONGS &&
	    (BITS_PER_LONG == 32 || in_compat_syscall()))
		size /= 2;
	syscall_get_arguments(current, task_pt_regs(current), args);
	/* Whatever the task makes of this only moves its own boundaries. */
	return args[argument] &&
	       !copy_from_user_nofault(timeout, (void __user *)args[argument], size) &&
	       !timeout[0] && !timeout[1];
}

/* Whether threads that are not bound get numbers and boundaries, for the profiler. */
static bool is_profiling(void)
{
	return READ_ONCE(ell_settings.mode) == ELL_PROFILE ||
	       READ_ONCE(ell_settings.packing) == ELL_PACK_ALL;
}

static u8 usual_class(const struct ell_call *call)
{
	int abi = ell_abi_find(call->arch);

	return abi < 0 ? 0 : ell_class(&ell_usual_classes[abi], call->nr);
}

static bool is_boundary(const struct ell_thread *thread, u8 class, const struct ell_call *call)
{
	int met;

	if (!ell_may_wait(class))
		return false;
	met = thread && thread->checks_files ? ell_meets_condition(thread, call) : -1;
	return met < 0 ? !has_zero_timeout(class, call) : met;
}

/* A close has no file once it is over, and any other call's can be swapped while it runs. */
static __always_inline void check_file(struct ell_thread *thread, u8 class,
				       const struct ell_call *call)
{
	thread->acted_on = NULL;
	if (thread->checks_files ? !(class & ELL_ON_DESCRIPTOR) : !ELL_IS_CLOSE(class))
		return;
	rcu_read_lock();
	thread->acted_on = ell_descriptor_check(&thread->descriptors, call->argv[0]);
	rcu_read_unlock();
	if (ELL_IS_CLOSE(class) && thread->acted_on)
		ell_descriptor_forget(thread->acted_on);
}

static bool has_template(const struct ell_hooked *task)
{
	return task->thread && task->thread->loaded;
}

static void count_loss(struct ell_task *state)
{
	struct ell_hooked *task = hooked_of(state);

	if (task->at_stake && !state->logged)
		WRITE_ONCE(task->thread->stock_lost, task->thread->stock_lost + 1);
	task->at_stake = false;
}

static noinline void unbind(struct ell_task *state)
{
	struct ell_hooked *task = hooked_of(state);

	ell_thread_release(task->thread);
	task->thread = NULL;
	task->place = 0;
	state->nowait = false;
	ell_worker_wake();
}

unsigned int ell_hook_needs(void)
{
	if (READ_ONCE(ell_barrier_enabled))
		return ELL_NEEDS_CALLS | ELL_NEEDS_GATE;
	return READ_ONCE(ell_settings.mode) == ELL_OFF ? 0 : ELL_NEEDS_CALLS;
}

bool ell_hook_gates(const struct ell_call *call)
{
	return READ_ONCE(ell_barrier_armed) && ell_barrier_stops(call);
}

/* The stamp is taken here, since a record that the call itself logs must have the same. */
u64 ell_hook_entry(struct ell_task *state, const struct ell_call *call)
{
	struct ell_hooked *task = hooked_of(state);
	u8 class = 0;

	count_loss(state);
	task->flags = 0;
	task->place = 0;
	task->seq = 0;
	state->credit = 0;
	if (!has_template(task))
		state->gated = ell_hook_gates(call);
	if (READ_ONCE(ell_settings.mode) == ELL_OFF) {
		task->mono = 0;
		task->boundary = 0;
		return 0;
	}

	if (!task->unadmitted && (state->nowait || READ_ONCE(ell_settings.packing)))
		state->credit = CREDIT_IN_CALL;
	task->mono = ktime_get_ns();
	task->wall = ktime_mono_to_real(task->mono);
	if (task->thread) {
		class = ell_class(task->thread->classes, call->nr);
		check_file(task->thread, class, call);
	} else if (is_profiling()) {
		class = usual_class(call);
	}
	if (!is_boundary(task->thread, class, call))
		return task->wall;
	task->flags = ELL_BOUNDARY;
	if (!task->boundary) {
		task->boundary = task->mono;
		if (has_template(task))
			ell_push_boundary(task->thread, task->mono);
	}
	return task->wall;
}

void ell_hook_gate(const struct ell_call *call)
{
	ell_barrier_wait(call);
}

/* Under RCU. Return the descriptor that the call has acted on, or NULL. */
static __always_inline struct ell_descriptor *acted_on(struct ell_thread *thread, u8 class,
						       const struct ell_call *call)
{
	struct ell_descriptor *descriptor = thread->acted_on;

	if (!(class & ELL_HARMLESS) && (thread->checks_files || !thread->loaded)) {
		if (ELL_IS_CLOSE(class))
			return descriptor && descriptor->told ? descriptor : NULL;
		if (ELL_IS_OPEN(class) && call->result >= 0) {
			ell_descriptor_forget(&thread->descriptors.at[ell_place(call->result)]);
			return ell_descriptor_check(&thread->descriptors, call->result);
		}
	}
	if (thread->checks_files)
		return descriptor && ell_file_behind(descriptor->number) == descriptor->file ?
		       descriptor : NULL;
	/* Under a template of version 1, a file only tells one kind of event from another. */
	if (!(class & ELL_ON_DESCRIPTOR) ||
	    (thread->loaded && READ_ONCE(ell_settings.packing) != ELL_PACK_ALL))
		return NULL;
	return ell_descriptor_check(&thread->descriptors, call->argv[0]);
}

static bool capture_renewed(struct ell_hooked *task, const struct ell_call *call)
{
	return ell_push_captured(task, call, true,
				 ell_key_find(&task->thread->identity.identity, call->key));
}

/* A real-time thread that is refused gets one whatever its calls are, or it would lose them. */
static bool needs_ring(struct ell_hooked *task, const struct ell_call *call)
{
	enum ell_packing packing = READ_ONCE(ell_settings.packing);
	bool packable;

	if (!packing || (packing == ELL_PACK_OVERLOAD && task->calm))
		return false;
	packable = call->plain && usual_class(call) & ELL_HARMLESS;
	if (!packable && (!rt_or_dl_task_policy(current) || ell_abi_find(call->arch) < 0 ||
			  ell_backlog_is_calm()))
		return false;
	task->busy |= ell_pace_is_busy(&task->pace, task->mono);
	return task->busy &&
	       ((packable && packing == ELL_PACK_ALL) || ell_admission_is_overloaded(&task->account));
}

/* For a task that is not bound. Return true if it is now, and the worker will log this event. */
static noinline bool bind(struct ell_task *state, const struct ell_call *call)
{
	/* Pairs with ell_registry_touch(). */
	u32 version = smp_load_acquire(&ell_registry_version);
	struct ell_hooked *task = hooked_of(state);
	struct ell_loaded *loaded = NULL;
	struct ell_thread *thread;

	if (READ_ONCE(ell_settings.mode) >= ELL_MATCH)
		loaded = ell_registry_get(call->arch);
	state->nowait = loaded;
	if (loaded || needs_ring(task, call)) {
		thread = ell_thread_bind(loaded, version, &task->account, call);
		task->busy = thread == ERR_PTR(-ENOSPC);
		if (!IS_ERR(thread)) {
			task->thread = thread;
			state->nowait = true;
			return capture_renewed(task, call);
		}
		if (loaded && task->busy)
			atomic64_inc(&ell_unbound_events);
		if (loaded)
			ell_registry_put(loaded);
	}
	if (is_profiling())
		ell_push_mark(task, ++task->profiled);
	return false;
}

/*
 * The thread is not what it was. It stays bound even if its file is renamed or
 * replaced, as an upgrade would do. The cache changes only if the ring can tell the worker.
 */
static noinline bool reidentify(struct ell_task *state, const struct ell_call *call)
{
	struct ell_hooked *task = hooked_of(state);
	struct ell_thread *thread = task->thread;

	if (!ell_identity_same_program(&thread->identity, call)) {
		unbind(state);
		return bind(state, call);
	}
	if (ell_ring_reserve(&thread->ring, sizeof(struct ell_entry) + sizeof(thread->renewed)) &&
	    ell_identity_renew(&thread->identity, call, &thread->renewed))
		return capture_renewed(task, call);
	return ell_push_captured(task, call, false, -1);
}

/* Return true if the worker will log the event, in one way or another. */
static bool take_over(struct ell_task *state, const struct ell_call *call)
{
	struct ell_hooked *task = hooked_of(state);
	struct ell_thread *thread = task->thread;
	struct ell_descriptor *descriptor;
	u8 class;
	int key;

	if (!thread)
		return bind(state, call);
	class = ell_class(thread->classes, call->nr);
	rcu_read_lock();
	key = ell_identity_check(&thread->identity, call);
	descriptor = acted_on(thread, class, call);
	rcu_read_unlock();

	ell_push_give_file(task, call, descriptor);
	if (key < 0)
		return reidentify(state, call);
	if (ELL_CAN_HOLD(key, call->plain, thread->classes, call->nr))
		return ell_push_held(task, call, key, false);
	if (task->place && descriptor->opened &&
	    (ELL_IS_OPEN(class) || (ELL_IS_CLOSE(class) && call->plain)))
		return ell_push_held(task, call, key, ELL_IS_OPEN(class));
	return ell_push_captured(task, call, false, key);
}

static void add_marks(struct ell_task *state, bool shadow)
{
	struct ell_text text = ell_text_begin(state->marks, sizeof(state->marks));
	struct ell_hooked *task = hooked_of(state);

	ell_record_marks(&text, &(struct ell_marks){
		.tid = task_pid_nr(current),
		.precise = true,
		.wall = task->wall,
		.bind = task->thread ? task->thread->id : 0,
		.seq = task->seq,
		.first = task->flags & ELL_FIRST,
		.idle = task->idle,
		.shadow = shadow,
	});
	state->marks_len = text.len;
}

/* Return false if the event is given up. A shadow's is held too, so only the copy is lost. */
static noinline bool take_stock_path(struct ell_task *state, const struct ell_call *call,
				     bool shadow)
{
	struct ell_hooked *task = hooked_of(state);
	enum ell_fate fate = ELL_ADMITTED;

	task->calm = ell_backlog_is_calm();
	if (!state->nowait && !READ_ONCE(ell_settings.packing))
		fate = ELL_LEFT_TO_AUDIT;
	else if (!task->calm)
		fate = ell_admission_ask(&task->account, task->thread, call, state->nowait);
	task->unadmitted = fate != ELL_ADMITTED;
	state->credit = fate == ELL_ADMITTED ? U16_MAX : 0;
	state->logged = false;
	task->at_stake = task->thread && !shadow;
	if (fate != ELL_REFUSED)
		add_marks(state, shadow);
	else if (shadow)
		ell_attach_count_loss();
	else
		ell_losses_count();
	return fate != ELL_REFUSED;
}

bool ell_hook_exit(struct ell_task *state,
		   const struct ell_call *call)
{
	struct ell_hooked *task = hooked_of(state);
	struct ell_thread *thread = task->thread;
	bool taken;

	if (READ_ONCE(ell_settings.mode) == ELL_OFF) {
		task->mono = 0;
		state->nowait = false;
	}
	if (thread && call->selected) {
		/* Pairs with ell_thread_may_push(). */
		smp_store_mb(thread->claimed, (unsigned long)thread->count + 1);
	}
	if (thread && (!task->mono || READ_ONCE(thread->retired) ||
		       thread->exec_id != current->self_exec_id))
		unbind(state);
	if (!call->selected || !task->mono)
		return false;

	taken = take_over(state, call);
	if (taken && !READ_ONCE(ell_settings.shadow))
		return true;
	return !take_stock_path(state, call, taken);
}

void ell_hook_free(struct ell_task *state)
{
	struct ell_hooked *task = hooked_of(state);

	ell_backlog_bequeath(&task->account);
	count_loss(state);
	if (task->thread)
		unbind(state);
}
