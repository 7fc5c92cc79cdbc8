// SPDX-License-Identifier: GPL-2.0
/*
 * All that runs in the audited task. To hold an event is to check the identity
 * and fill one entry of the ring. An event that cannot be held is captured, if it
 * can be: the entry then has all that the worker needs to log it in full. None
 * of that allocates, formats or sleeps. What is left takes the stock path.
 */

#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "../core/fit.h"
#include "../core/hold.h"
#include "admission.h"
#include "barrier.h"
#include "capture.h"
#include "losses.h"
#include "settings.h"
#include "task.h"
#include "thread.h"
#include "worker.h"

struct ell_hooked {
	struct ell_thread *thread;	/* or NULL */
	u64 profiled;			/* numbers issued while it was not bound */
	u64 boundary;			/* the first since the last event, or 0 */
	struct ell_pace pace;
	struct ell_account account;	/* of the stock path */
	bool busy;			/* it has been, since it was last bound */
	/* Of its latest event on the stock path */
	bool unadmitted;
	bool calm;			/* the backlog was */

	/* The syscall in progress */
	u64 mono, wall;			/* 0 if it gets no marks */
	u64 seq;			/* 0 if it has no number */
	u32 idle;
	u8 flags;
	u8 place;			/* of its file, or 0 */
	bool at_stake;			/* it is numbered, and took the stock path */
};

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

/* 1 or 0, or -1 if none of its template's conditions is about this call. */
static int meets_condition(const struct ell_thread *thread, const struct ell_call *call)
{
	const struct ell_template *tpl = thread->loaded->tpl;
	const struct ell_descriptor *descriptor = thread->acted_on;

	if (!tpl->condition_count)
		return -1;
	return ell_template_is_boundary(tpl, call->nr, call->argv,
					descriptor && descriptor->told ? descriptor->conditions :
					ell_template_conditions_for(tpl, NULL));
}

static bool is_boundary(const struct ell_thread *thread, u8 class, const struct ell_call *call)
{
	int met;

	if (!ell_may_wait(class))
		return false;
	met = thread && thread->checks_files ? meets_condition(thread, call) : -1;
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

/* If the ring is full, the next event's mark still tells of the boundary. */
static void push_boundary(struct ell_thread *thread, u64 mono)
{
	struct ell_entry *entry = ell_ring_reserve(&thread->ring, ELL_BOUNDARY_SIZE);

	WRITE_ONCE(thread->boundaries, thread->boundaries + 1);
	if (!entry)
		return;
	entry->flags = ELL_ENTRY_BOUNDARY;
	entry->event.seq = thread->count;
	entry->event.mono = mono;
	if (ell_ring_commit(&thread->ring, ELL_BOUNDARY_SIZE))
		ell_worker_wake();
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
			push_boundary(task->thread, task->mono);
	}
	return task->wall;
}

void ell_hook_gate(const struct ell_call *call)
{
	ell_barrier_wait(call);
}

static void mark(struct ell_hooked *task, u64 seq)
{
	task->seq = seq;
	task->idle = 0;
	if (!task->boundary)
		return;
	task->flags |= ELL_FIRST;
	task->idle = min_t(u64, div_u64(task->mono - task->boundary, NSEC_PER_USEC), U32_MAX);
	task->boundary = 0;
}

static __always_inline void fill(struct ell_event *event, const struct ell_hooked *task,
				 const struct ell_call *call)
{
	BUILD_BUG_ON(sizeof(struct sockaddr_storage) > ELL_MAX_ADDRESS);

	event->seq = task->seq;
	event->mono = task->mono;
	event->wall = task->wall;
	for (int i = ELL_A0; i <= ELL_A3; i++)
		event->value[i] = call->argv[i];
	event->value[ELL_EXIT] = call->result;
	event->nr = call->nr;
	event->idle = task->idle;
	event->flags = task->flags | (ell_is_error(call->result) ? ELL_FAILED : 0);
	event->key = 0;
	event->file = task->place;
	event->address_len = call->sockaddr_len;
	if (call->sockaddr_len)
		memcpy(event->address, call->sockaddr, call->sockaddr_len);
}

/* Number the event. Return its entry, with room for @extra bytes more, or NULL. */
static __always_inline struct ell_entry *begin_entry(struct ell_hooked *task,
						     const struct ell_call *call, size_t extra)
{
	struct ell_thread *thread = task->thread;
	struct ell_entry *entry = ell_ring_reserve(&thread->ring,
						   ell_entry_size(call->sockaddr_len) + extra);

	mark(task, ++thread->count);
	if (entry)
		fill(&entry->event, task, call);
	return entry;
}

/* A thread can become real-time after it is bound. That matters once its ring is filling. */
static noinline void call_worker(struct ell_thread *thread)
{
	WRITE_ONCE(thread->payer.standing, ell_payer_of_current(thread->loaded).standing);
	ell_worker_wake();
}

static __always_inline void end_entry(struct ell_hooked *task, struct ell_entry *entry, bool wake)
{
	struct ell_thread *thread = task->thread;

	if (entry)
		wake |= ell_ring_commit(&thread->ring, entry->size);
	/* Pairs with ell_thread_count(). */
	smp_store_release(&thread->issued, (unsigned long)task->seq);
	if (wake)
		call_worker(thread);
}

static __always_inline bool hold(struct ell_hooked *task, const struct ell_call *call, int key,
				 bool opens)
{
	struct ell_entry *entry = begin_entry(task, call, 0);

	if (entry) {
		entry->event.key = key;
		entry->event.flags |= ELL_HELD;
		if (opens)
			entry->flags = ELL_ENTRY_OPEN;
	}
	end_entry(task, entry, false);
	return entry;
}

static bool keep_open(struct ell_thread *thread, const struct ell_call *call)
{
	struct ell_file *file = &thread->descriptors.named;
	struct ell_collected collected;

	return thread->checks_files && !call->plain && !call->sockaddr_len &&
	       ell_only_opened(ell_class(thread->classes, call->nr), call->argv, call->result) &&
	       ell_template_holds_open(thread->loaded->tpl, call->nr, file->text) &&
	       ell_attach_collected(&collected) &&
	       ell_capture_auxiliary(&thread->auxiliary, &collected) &&
	       ell_file_keep_open(file, &thread->auxiliary);
}

/* Name the descriptor's file to the worker. Return false if that cannot be done. */
static noinline bool tell_file(struct ell_hooked *task, const struct ell_call *call,
			       struct ell_descriptor *descriptor)
{
	struct ell_thread *thread = task->thread;
	const struct ell_file *file = &thread->descriptors.named;
	struct ell_entry *entry;

	if (!ell_descriptor_name(&thread->descriptors, descriptor))
		return false;
	descriptor->opened = keep_open(thread, call);
	entry = ell_ring_reserve(&thread->ring, offsetof(struct ell_entry, event) +
						ALIGN(ell_file_size(file), 8));
	if (!entry)
		return false;
	entry->flags = ELL_ENTRY_FILE | (descriptor->swapped ? ELL_ENTRY_SWAPPED : 0);
	entry->place = ell_place(descriptor->number);
	memcpy(ell_entry_file(entry), file, ell_file_size(file));
	if (ell_ring_commit(&thread->ring, entry->size))
		call_worker(thread);

	descriptor->told = true;
	if (!thread->checks_files)
		return true;
	task->flags |= descriptor->swapped ? ELL_SWAPPED : 0;
	descriptor->conditions = ell_template_conditions_for(thread->loaded->tpl, file->text);
	/* As it began, the file had no name to judge by. */
	if (thread->acted_on && meets_condition(thread, call) > 0) {
		task->flags |= ELL_BOUNDARY;
		task->boundary = task->boundary ?: task->mono;
	}
	return true;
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

/* An ordinary thread with no template formats what is not harmless itself, and so pays for it. */
static bool gather(struct ell_thread *thread, const struct ell_call *call)
{
	struct ell_collected collected;

	if (call->nr < 0 || !(thread->loaded || rt_or_dl_task(current) ||
			      ELL_CAN_HOLD(0, call->plain, thread->classes, call->nr)))
		return false;
	return call->plain || (ell_attach_collected(&collected) &&
			       ell_capture_auxiliary(&thread->auxiliary, &collected));
}

static __always_inline void give_file(struct ell_hooked *task, const struct ell_call *call,
				      struct ell_descriptor *descriptor)
{
	if (descriptor && (descriptor->told || tell_file(task, call, descriptor)))
		task->place = ell_place(descriptor->number);
}

/* Its descriptor is in no argument that audit keeps, but in a record. */
static void give_mapped_file(struct ell_hooked *task, const struct ell_call *call)
{
	struct ell_thread *thread = task->thread;
	struct ell_descriptor *descriptor;

	if (!thread->auxiliary.has_mmap || (thread->loaded && !thread->checks_files))
		return;
	rcu_read_lock();
	descriptor = ell_descriptor_check(&thread->descriptors, thread->auxiliary.mmap[0]);
	rcu_read_unlock();
	give_file(task, call, descriptor);
}

/* For an event that cannot be held. Return true if the worker will log it. */
static noinline bool capture(struct ell_hooked *task, const struct ell_call *call, bool renewed,
			     int key)
{
	struct ell_thread *thread = task->thread;
	size_t identity = renewed ? sizeof(thread->renewed) : 0, auxiliary = 0;
	bool captured = key >= 0 && gather(thread, call);
	struct ell_entry *entry;

	if (captured && !call->plain) {
		auxiliary = ell_auxiliary_size(&thread->auxiliary);
		give_mapped_file(task, call);
	}
	/* The last quarter of a ring is for events that can be packed. */
	if (ell_ring_used(&thread->ring) + ell_entry_size(ELL_MAX_ADDRESS) + identity + auxiliary >
	    thread->ring.size / 4 * 3) {
		captured = false;
		auxiliary = 0;
	}

	entry = begin_entry(task, call, identity + auxiliary);
	if (entry) {
		entry->event.key = max(key, 0);
		entry->flags = (renewed ? ELL_ENTRY_RENEWED : 0) | (captured ? ELL_ENTRY_CAPTURED : 0) |
			       (auxiliary ? ELL_ENTRY_AUXILIARY : 0);
		/* A reader needs the order in which calls on descriptors returned, across threads. */
		entry->serial = captured ? ell_attach_serial() : 0;
		memcpy(ell_entry_identity(entry), &thread->renewed, identity);
		memcpy(ell_entry_auxiliary(entry), &thread->auxiliary, auxiliary);
	}
	end_entry(task, entry, thread->count == 1);
	return entry && captured;
}

static bool capture_renewed(struct ell_hooked *task, const struct ell_call *call)
{
	return capture(task, call, true, ell_key_find(&task->thread->identity.identity, call->key));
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
		mark(task, ++task->profiled);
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
	return capture(task, call, false, -1);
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

	give_file(task, call, descriptor);
	if (key < 0)
		return reidentify(state, call);
	if (ELL_CAN_HOLD(key, call->plain, thread->classes, call->nr))
		return hold(task, call, key, false);
	if (task->place && descriptor->opened &&
	    (ELL_IS_OPEN(class) || (ELL_IS_CLOSE(class) && call->plain)))
		return hold(task, call, key, ELL_IS_OPEN(class));
	return capture(task, call, false, key);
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
