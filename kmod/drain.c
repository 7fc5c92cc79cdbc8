// SPDX-License-Identifier: GPL-2.0
/*
 * - What has been held for ell_hold_ns() is written out.
 * - A thread is retired when the reason for its ring is gone. One that has no
 *   template is also retired after ELL_IDLE_S without an event.
 * - Settings, identities, counters and the templates in use are logged again
 *   every ELL_REPEAT_S, and after every ELL_REPEAT_BYTES of anyone's records.
 */

#include <linux/audit.h>
#include <linux/timekeeping.h>

#include "container.h"
#include "drain.h"
#include "log.h"
#include "losses.h"
#include "pool.h"
#include "settings.h"

/* Under ell_mutex */
static u64 repeated_at, tidied_at;
static unsigned long repeated_bytes;

static bool may_have_template(struct ell_thread *thread)
{
	bool changed = thread->registry_version != ell_registry_version;

	thread->registry_version = ell_registry_version;
	return changed && ell_settings.mode >= ELL_MATCH && ell_registry_has_thread(thread->comm);
}

static bool needs_its_ring(struct ell_thread *thread)
{
	if (thread->loaded)
		return !thread->loaded->retired && ell_settings.mode >= ELL_MATCH;
	if (!ell_settings.mode || !ell_settings.packing || may_have_template(thread))
		return false;
	if (ell_settings.packing == ELL_PACK_OVERLOAD && thread->reducer->who.ident &&
	    !thread->overloaded_at)
		return false;
	ell_thread_count(thread);
	return ktime_get_ns() - thread->active_at < (u64)ELL_IDLE_S * NSEC_PER_SEC;
}

static enum ell_progress serve(struct ell_thread *thread, bool force)
{
	u64 hold = ell_hold_ns(ell_settings.max_age_ms);
	enum ell_progress progress;
	bool over;

	if (!needs_its_ring(thread))
		WRITE_ONCE(thread->retired, true);
	else if (thread->loaded)
		thread->reducer->mode = ell_settings.mode;

	/* Pairs with ell_thread_release(): after it, the ring grows no more. */
	over = smp_load_acquire(&thread->released) ||
	       (thread->retired && !thread->loaded && !ell_thread_may_push(thread));
	progress = ell_feed(thread, force);
	if (progress != ELL_DONE)
		return progress;

	if (over || thread->retired)
		ell_thread_unbind(thread);
	else if (thread->drained_at > hold)
		ell_reducer_expire(thread->reducer, thread->drained_at - hold);
	ell_feed_charge(thread);
	if (over)
		ell_thread_end(thread);
	return ELL_DONE;
}

enum ell_progress ell_drain_rings(bool force)
{
	enum ell_progress worst = ell_thread_adopt_all() ? ELL_DONE : ELL_BLOCKED;
	struct ell_thread *thread, *next;

	ell_pool_refill();
	list_for_each_entry_safe(thread, next, &ell_threads, link) {
		enum ell_progress progress = serve(thread, force);

		worst = max(worst, progress);
	}
	ell_registry_reap();
	return worst;
}

static void repeat(void)
{
	struct ell_audit_stats stats;
	struct ell_loaded *loaded;
	struct ell_thread *thread;

	ell_attach_stats(&stats);
	repeated_at = ktime_get_ns();
	repeated_bytes = stats.bytes;

	list_for_each_entry(loaded, &ell_registry, link)
		ell_record_repeat_template(&ell_log, loaded->tpl);
	if (ell_settings.mode == ELL_OFF || !audit_enabled)
		return;
	ell_log_state();
	list_for_each_entry(thread, &ell_threads, link)
		if (!thread->retired && thread->reducer->who.ident)
			ell_reducer_heartbeat(thread->reducer);
}

void ell_drain_chores(void)
{
	struct ell_audit_stats stats;
	u64 now = ktime_get_ns();

	if (now - tidied_at >= NSEC_PER_SEC && ell_backlog_has_room(ELL_TEMPLATED)) {
		tidied_at = now;
		ell_losses_tell();
		ell_thread_reap();
		ell_container_find_host();
	}
	if (ell_settings.mode != ELL_OFF && audit_enabled && ell_backlog_has_room(ELL_TEMPLATED))
		ell_log_note_clock();
	ell_attach_stats(&stats);
	if ((stats.bytes - repeated_bytes >= ELL_REPEAT_BYTES ||
	     now - repeated_at >= (u64)ELL_REPEAT_S * NSEC_PER_SEC) &&
	    ell_backlog_has_room(ELL_ORDINARY))
		repeat();
}

void ell_drain_held(void)
{
	struct ell_thread *thread;

	ell_drain_rings(true);
	list_for_each_entry(thread, &ell_threads, link)
		ell_reducer_flush(thread->reducer);
}

void ell_drain_flush(void)
{
	ell_drain_held();
	ell_losses_tell();
	repeat();
}
