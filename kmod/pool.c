// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "pool.h"

/* For real-time threads, and again for anybody. */
#define SPARES	8

static_assert(DIV_ROUND_UP(ELL_MAX_ENTRY_SIZE, SZ_1K) <= ELL_MIN_RING_KB);

static unsigned int ring_kb = 256;
module_param(ring_kb, uint, 0444);
MODULE_PARM_DESC(ring_kb, "KiB of each bound thread's ring, 4 to 16384");

static DEFINE_RAW_SPINLOCK(lock);
/* Under lock */
static LIST_HEAD(spares);
static u32 count, promised;
static u32 bound[2];	/* without a template, and with */

static struct ell_thread *pop(void)
{
	struct ell_thread *thread = list_first_entry(&spares, struct ell_thread, link);

	list_del(&thread->link);
	count--;
	return thread;
}

static void push(struct ell_thread *thread)
{
	list_add(&thread->link, &spares);
	count++;
}

static bool is_due(const struct ell_loaded *loaded)
{
	u32 most = loaded ? ELL_MAX_THREADS : ELL_MAX_BUSY;

	if (rt_or_dl_task_policy(current))
		return bound[!!loaded] < most + ELL_RT_THREADS && count > promised;
	return bound[!!loaded] < most && count > promised + SPARES;
}

struct ell_thread *ell_pool_take(struct ell_loaded *loaded)
{
	/* The registry has one reference, and the caller the other. */
	bool first = loaded && refcount_read(&loaded->users) == 2;
	struct ell_thread *thread = NULL;

	raw_spin_lock(&lock);
	if (first ? count : is_due(loaded)) {
		thread = pop();
		thread->loaded = loaded;
		bound[!!loaded]++;
		promised -= first && promised;
	}
	raw_spin_unlock(&lock);
	return thread;
}

void ell_pool_put_back(struct ell_thread *thread)
{
	raw_spin_lock(&lock);
	bound[!!thread->loaded]--;
	push(thread);
	raw_spin_unlock(&lock);
}

void ell_pool_end_ring(struct ell_thread *thread)
{
	vfree(thread->ring.data);
	thread->ring.data = NULL;
	raw_spin_lock(&lock);
	bound[!!thread->loaded]--;
	raw_spin_unlock(&lock);
}

static bool grow(void)
{
	u32 kb = clamp_val(ring_kb, ELL_MIN_RING_KB, ELL_MAX_RING_KB);
	struct ell_thread *thread = kzalloc(sizeof(*thread), GFP_KERNEL);

	if (!thread || ell_ring_init(&thread->ring, roundup_pow_of_two(kb) * SZ_1K)) {
		kfree(thread);
		return false;
	}
	raw_spin_lock(&lock);
	push(thread);
	raw_spin_unlock(&lock);
	return true;
}

static bool shrink(u32 wanted)
{
	struct ell_thread *thread;

	raw_spin_lock(&lock);
	thread = count > wanted ? pop() : NULL;
	raw_spin_unlock(&lock);
	if (!thread)
		return false;
	vfree(thread->ring.data);
	kfree(thread);
	return true;
}

void ell_pool_refill(void)
{
	u32 unused = ell_registry_count_unused(), wanted = unused + 2 * SPARES, had;

	raw_spin_lock(&lock);
	promised = unused;
	had = count;
	raw_spin_unlock(&lock);
	while (had < wanted && grow())
		had++;
	while (had > wanted && shrink(wanted))
		had--;
}

void ell_pool_exit(void)
{
	while (shrink(0))
		;
}
