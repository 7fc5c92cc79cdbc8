// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "log.h"
#include "pool.h"
#include "settings.h"
#include "thread.h"

LIST_HEAD(ell_threads);
atomic64_t ell_unbound_events;
u64 ell_departed_lost;
struct ell_classes ell_usual_classes[ELL_ABIS] __ro_after_init;

static LLIST_HEAD(newcomers);
static atomic_t last_id;
/* Under ell_mutex. The first have no reducer yet, and the second none any more. */
static LIST_HEAD(orphans);
static LIST_HEAD(dormant);

void __init ell_thread_init(void)
{
	for (int abi = 0; abi < ELL_ABIS; abi++)
		ell_classes_init(&ell_usual_classes[abi], abi);
}

/* Each binding logs records, so ids never overtake audit's serials. */
void ell_thread_seed(u32 serial)
{
	atomic_set(&last_id, serial);
}

struct ell_thread *ell_thread_bind(struct ell_loaded *loaded, u32 registry_version,
				   const struct ell_account *account, const struct ell_call *call)
{
	struct ell_thread *thread = ell_pool_take(loaded);

	if (!thread)
		return ERR_PTR(-ENOSPC);
	if (!ell_identity_renew(&thread->identity, call, &thread->renewed)) {
		ell_pool_put_back(thread);
		return ERR_PTR(-EAGAIN);
	}

	thread->abi = ell_abi_find(call->arch);
	thread->classes = loaded ? &loaded->tpl->classes : &ell_usual_classes[thread->abi];
	thread->checks_files = loaded && loaded->tpl->version > 1;
	thread->id = atomic_inc_return(&last_id);
	thread->pid = task_tgid_nr(current);
	thread->tid = task_pid_nr(current);
	thread->exec_id = current->self_exec_id;
	memcpy(thread->comm, thread->renewed.comm, sizeof(thread->comm));
	thread->claimed = 1;
	thread->payer = ell_payer_of_current(loaded);
	thread->accounts[0] = *account;
	thread->registry_version = registry_version;
	llist_add(&thread->newcomer, &newcomers);
	return thread;
}

void ell_thread_release(struct ell_thread *thread)
{
	ell_identity_release(&thread->identity);
	/* Pairs with the worker, which may free the thread from here on. */
	smp_store_release(&thread->released, true);
}

static bool adopt(struct ell_thread *thread)
{
	struct ell_thread *before;

	if (thread->loaded)
		thread->reducer = ell_reducer_create(thread->loaded->tpl, thread->id, &ell_log);
	else
		thread->reducer = ell_reducer_create_bare(thread->abi, thread->classes, thread->id,
							  &ell_log);
	if (!thread->reducer)
		return false;
	if (ell_settings.mode >= ELL_MATCH)
		thread->reducer->mode = ell_settings.mode;
	thread->unbound_at = thread->reducer->next;
	thread->active_at = ktime_get_ns();

	list_for_each_entry_reverse(before, &ell_threads, link)
		if (before->id < thread->id)
			break;
	list_move(&thread->link, &before->link);
	return true;
}

bool ell_thread_adopt_all(void)
{
	struct ell_thread *thread, *next;

	lockdep_assert_held(&ell_mutex);

	llist_for_each_entry(thread, llist_del_all(&newcomers), newcomer)
		list_add(&thread->link, &orphans);
	list_for_each_entry_safe(thread, next, &orphans, link)
		if (!adopt(thread))
			return false;
	return true;
}

u64 ell_thread_count(struct ell_thread *thread)
{
	/* Pairs with the hook. */
	unsigned long more = smp_load_acquire(&thread->issued) - (unsigned long)thread->count_seen;

	if (more)
		thread->active_at = ktime_get_ns();
	thread->count_seen += more;
	return thread->count_seen;
}

bool ell_thread_may_push(struct ell_thread *thread)
{
	/* Pairs with the hook's claim: it sees the retirement, or we see the claim. */
	smp_mb();
	/* Pairs with the hook's issue, after its entry. */
	return READ_ONCE(thread->claimed) != smp_load_acquire(&thread->issued);
}

/* An event can race with retirement, and then the thread is unbound again. */
void ell_thread_unbind(struct ell_thread *thread)
{
	if (thread->unbound_at == thread->reducer->next)
		return;
	thread->unbound_at = thread->reducer->next;
	ell_reducer_unbind(thread->reducer);
}

/* Return true if it is freed. */
static bool free_if_released(struct ell_thread *thread)
{
	/* Pairs with ell_thread_release(). */
	if (!smp_load_acquire(&thread->released))
		return false;
	ell_departed_lost += thread->stock_lost - thread->stock_lost_seen;
	list_del(&thread->link);
	if (thread->loaded)
		ell_registry_put(thread->loaded);
	kfree(thread);
	return true;
}

void ell_thread_end(struct ell_thread *thread)
{
	ell_departed_lost += thread->reducer ? thread->reducer->tally.lost : thread->count;
	for (int i = 0; i < ARRAY_SIZE(thread->accounts); i++)
		ell_backlog_bequeath(&thread->accounts[i]);
	ell_reducer_destroy(thread->reducer);
	ell_pool_end_ring(thread);
	if (!free_if_released(thread))
		list_move(&thread->link, &dormant);
}

void ell_thread_reap(void)
{
	struct ell_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &dormant, link)
		free_if_released(thread);
}

void ell_thread_release_all(void)
{
	struct list_head *const lists[] = { &orphans, &ell_threads, &dormant };
	struct ell_thread *thread;

	ell_thread_adopt_all();
	for (int i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each_entry(thread, lists[i], link)
			ell_thread_release(thread);
}

void ell_thread_exit(void)
{
	struct ell_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &orphans, link) {
		ell_attach_count_loss();
		ell_thread_end(thread);
	}
	ell_thread_reap();
	ell_registry_reap();
	ell_pool_exit();
}

size_t ell_thread_bytes(const struct ell_thread *thread)
{
	const struct ell_reducer *reducer = thread->reducer;

	return sizeof(*thread) + PAGE_ALIGN(thread->ring.size + ELL_MAX_ENTRY_SIZE) +
	       ell_reducer_bytes(reducer->who.tpl) +
	       (reducer->packer ? sizeof(*reducer->packer) + ell_pack_model_bytes() : 0);
}
