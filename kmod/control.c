// SPDX-License-Identifier: GPL-2.0
/*
 * The requests of core/abi.h. The attachment has already checked CAP_AUDIT_CONTROL.
 */

#include <linux/audit.h>
#include <linux/pid.h>

#include "admission.h"
#include "barrier.h"
#include "drain.h"
#include "log.h"
#include "losses.h"
#include "settings.h"
#include "thread.h"
#include "worker.h"

/* Return the next item of a reply, zeroed, or NULL if the reply is full. */
static void *add_item(struct ell_reply *reply, size_t size)
{
	reply->size = size;
	if (sizeof(*reply) + (reply->count + 1) * size > ELL_REPLY_SIZE)
		return NULL;
	return (u8 *)(reply + 1) + reply->count++ * size;
}

static void get_status(struct ell_reply *reply, bool locked)
{
	struct ell_status *status = add_item(reply, sizeof(*status));
	struct ell_thread *thread;

	status->mode = ell_settings.mode;
	status->shadow = ell_settings.shadow;
	status->max_age_ms = ell_settings.max_age_ms;
	status->locked = locked;
	status->templates = ell_registry_count();
	status->unbound_events = atomic64_read(&ell_unbound_events);
	status->departed_lost = ell_departed_lost;
	status->packing = ell_settings.packing;
	status->waited_events = atomic64_read(&ell_waited_events);
	status->refused_events = ell_losses_total();
	ell_barrier_report(status);
	list_for_each_entry(thread, &ell_threads, link) {
		if (thread->retired)
			status->departed_lost += thread->reducer->tally.lost;
		else if (thread->loaded)
			status->threads++;
		else
			status->busy_threads++;
	}
}

static void get_templates(struct ell_reply *reply, u32 after)
{
	struct ell_template_status *item;
	struct ell_loaded *loaded;

	list_for_each_entry(loaded, &ell_registry, link) {
		const struct ell_template *tpl = loaded->tpl;

		if (loaded->retired || loaded->id <= after)
			continue;
		item = add_item(reply, sizeof(*item));
		if (!item)
			return;
		item->id = loaded->id;
		item->arch = ell_abi_arch(tpl->abi);
		item->steps = tpl->step_count - 1;
		item->bytes = tpl->bytes;
		memcpy(item->hash, tpl->hash, sizeof(item->hash));
		strscpy(item->name, tpl->name, sizeof(item->name));
		strscpy(item->comm, tpl->comm, sizeof(item->comm));
		strscpy(item->exe, tpl->exe, sizeof(item->exe));
	}
}

static void get_threads(struct ell_reply *reply, u32 after, bool templated)
{
	struct ell_thread_status *item;
	struct ell_thread *thread;

	list_for_each_entry(thread, &ell_threads, link) {
		const struct ell_tally *tally = &thread->reducer->tally;
		const struct ell_template *tpl = thread->reducer->who.tpl;
		const struct ell_cost *cost = ell_costliest(tally->costs);

		if (thread->retired || thread->id <= after || !tpl == templated)
			continue;
		item = add_item(reply, sizeof(*item));
		if (!item)
			return;
		item->id = thread->id;
		item->pid = thread->pid;
		item->tid = thread->tid;
		item->bytes = ell_thread_bytes(thread);
		strscpy(item->comm, thread->comm, sizeof(item->comm));
		strscpy(item->template_name, tpl ? tpl->name : "", sizeof(item->template_name));
		item->events = ell_thread_count(thread);
		item->reduced = tally->reduced;
		item->packed = tally->packed;
		item->matches = tally->matches;
		item->lost = tally->lost;
		memcpy(item->deviations, tally->deviations, sizeof(tally->deviations));
		strscpy(item->last_deviation, tally->last, sizeof(item->last_deviation));
		strscpy(item->costliest_deviation, cost->reason, sizeof(item->costliest_deviation));
		item->costliest_events = cost->events;
	}
}

static void get_losers(struct ell_reply *reply, u32 after)
{
	struct ell_loser_status loser, *item;

	for (u32 id = after; id++ < ELL_MAX_LOSERS;) {
		if (!ell_losses_get(id, &loser))
			continue;
		item = add_item(reply, sizeof(*item));
		if (!item)
			return;
		item->id = loser.id;
		item->pid = loser.pid;
		item->uid = loser.uid;
		item->lost = loser.lost;
		strscpy(item->comm, loser.comm, sizeof(item->comm));
		strscpy(item->exe, loser.exe, sizeof(item->exe));
	}
}

static int get_task(struct ell_reply *reply, pid_t tid)
{
	struct ell_task_status *item = add_item(reply, sizeof(*item));
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	item->audited = task && READ_ONCE(task->audit_context);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

static int unload(const char *data, size_t len)
{
	char name[ELL_NAME_SIZE] = "";

	if (len >= sizeof(name))
		return -ENOENT;
	memcpy(name, data, len);
	return ell_registry_unload(len ? name : NULL);
}

static int set_mode(u32 mode)
{
	if (mode >= ELL_MODES)
		return -ERANGE;
	if (mode != ell_settings.mode)
		ell_drain_flush();
	ell_log_change(true, "op=ellipsis-set mode=\"%s\" old=\"%s\"",
		       ell_mode_name(mode), ell_mode_name(ell_settings.mode));
	WRITE_ONCE(ell_settings.mode, mode);
	ell_registry_touch();
	return 0;
}

static int set_packing(u32 packing)
{
	if (packing >= ELL_PACKINGS)
		return -ERANGE;
	if (packing != ell_settings.packing)
		ell_drain_held();
	ell_log_change(true, "op=ellipsis-set pack=\"%s\" old=\"%s\"",
		       ell_packing_name(packing), ell_packing_name(ell_settings.packing));
	WRITE_ONCE(ell_settings.packing, packing);
	return 0;
}

static int set_shadow(u32 shadow)
{
	if (shadow > 1)
		return -ERANGE;
	ell_log_change(true, "op=ellipsis-set shadow=\"%u\" old=\"%u\"", shadow,
		       ell_settings.shadow);
	WRITE_ONCE(ell_settings.shadow, shadow);
	return 0;
}

static int set_max_age(u32 ms)
{
	if (ms < ELL_MIN_AGE_MS || ms > ELL_MAX_AGE_MS)
		return -ERANGE;
	ell_log_change(true, "op=ellipsis-set max_age=\"%u\" old=\"%u\"", ms,
		       ell_settings.max_age_ms);
	ell_settings.max_age_ms = ms;
	return 0;
}

static int change(const struct ell_request *request, size_t len)
{
	const void *data = request + 1;

	switch (request->command) {
	case ELL_LOAD:
		return ell_registry_load(data, len);
	case ELL_UNLOAD:
		return unload(data, len);
	case ELL_SET_MODE:
		return set_mode(request->value);
	case ELL_SET_PACKING:
		return set_packing(request->value);
	case ELL_SET_SHADOW:
		return set_shadow(request->value);
	case ELL_SET_MAX_AGE:
		return set_max_age(request->value);
	case ELL_SET_BARRIER:
		return ell_barrier_set(data, len);
	case ELL_SET_BARRIER_TIMEOUT:
		return ell_barrier_set_timeout(request->value);
	default:
		return -EPROTO;
	}
}

static int handle(const struct ell_request *request, size_t len,
		  struct ell_reply *reply, bool locked)
{
	int err;

	switch (request->command) {
	case ELL_GET_STATUS:
		ell_drain_rings(false);
		get_status(reply, locked);
		return 0;
	case ELL_GET_TEMPLATES:
		get_templates(reply, request->value);
		return 0;
	case ELL_GET_THREADS:
	case ELL_GET_BUSY_THREADS:
		ell_drain_rings(false);
		get_threads(reply, request->value, request->command == ELL_GET_THREADS);
		return 0;
	case ELL_GET_LOSERS:
		get_losers(reply, request->value);
		return 0;
	case ELL_GET_TASK:
		return get_task(reply, request->value);
	case ELL_FLUSH:
		ell_drain_flush();
		return 0;
	case ELL_ACKNOWLEDGE:
		err = ell_barrier_acknowledge(request->value);
		if (err > 0)
			ell_worker_wake();
		return min(err, 0);
	}

	err = locked ? -EPERM : change(request, len);
	if (err) {
		ell_log_change(false, "op=ellipsis-refused command=\"%u\" error=\"%d\"",
			       request->command, -err);
		return err;
	}
	/* This flushes the threads that the change has retired. */
	ell_drain_rings(true);
	if (ell_settings.mode != ELL_OFF)
		ell_log_state();
	ell_worker_wake();
	return 0;
}

int ell_control_request(const void *data, size_t len, void *out, bool locked)
{
	const struct ell_request *request = data;
	struct ell_reply *reply = out;
	int err;

	if (len < sizeof(*request))
		return -EBADMSG;
	if (!request->version || request->version > ELL_ABI_VERSION)
		return -EPROTO;

	ell_log_lock();
	err = handle(request, len - sizeof(*request), reply, locked);
	ell_log_unlock();
	/* Audit starts a thread to send each reply. */
	if (err || request->command == ELL_ACKNOWLEDGE)
		return err;
	return sizeof(*reply) + reply->count * reply->size;
}
