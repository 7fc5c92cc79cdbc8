// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/rcupdate.h>

#include "fault.h"
#include "probe.h"
#include "symbols.h"

#ifdef ELL_FTRACE_DIVERTS

#define MEANS	"ftrace"

#define MOST_PROBES	10

/* They share one ftrace_ops, since many kernels test each ops in turn at every call. */
static struct ell_probe *armed[MOST_PROBES];
static unsigned long sites[MOST_PROBES];	/* theirs, for a quick search */
static int armed_count;
static int places_used;	/* ever */
static DEFINE_MUTEX(armed_mutex);

static void notrace on_call(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	/* Those on the path of a syscall are armed last. */
	for (int i = READ_ONCE(places_used) - 1; i >= 0; i--) {
		struct ell_probe *probe;

		if (READ_ONCE(sites[i]) != ip)
			continue;
		/* Pairs with arm(). */
		probe = smp_load_acquire(&armed[i]);
		if (!probe || probe->site != ip)
			continue;
		if (probe->diverts(ell_ftrace_argument(regs, 0), ell_ftrace_argument(regs, 1),
				   ell_ftrace_argument(regs, 2))) {
			atomic_inc(raw_cpu_ptr(probe->inside));
			ell_ftrace_divert(regs, (unsigned long)probe->substitute);
		}
		return;
	}
}

static struct ftrace_ops ops = {
	.func = on_call,
	.flags = ELL_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_IPMODIFY,
};

static struct ell_probe **place_of(const struct ell_probe *probe)
{
	for (int i = 0; i < MOST_PROBES; i++)
		if (armed[i] == probe)
			return &armed[i];
	return NULL;
}

/* An empty filter takes no memory. Older kernels do not export ftrace_free_filter(). */
static void free_filter(void)
{
	ftrace_set_filter(&ops, NULL, 0, 1);
}

static int arm(struct ell_probe *probe)
{
	struct ell_probe **place;
	int err;

	probe->site = probe->address + ELL_FTRACE_SITE;
	mutex_lock(&armed_mutex);
	place = place_of(NULL);
	err = place ? ftrace_set_filter_ip(&ops, probe->site, 0, !armed_count) : -ENOSPC;
	if (!err && !armed_count) {
		err = register_ftrace_function(&ops);
		if (err)
			free_filter();
	}
	if (!err) {
		armed_count++;
		WRITE_ONCE(places_used, max_t(int, places_used, place - armed + 1));
		WRITE_ONCE(sites[place - armed], probe->site);
		/* Pairs with on_call(). */
		smp_store_release(place, probe);
	}
	mutex_unlock(&armed_mutex);
	return err;
}

/* An ops without a filter would trace every function. */
static void disarm(struct ell_probe *probe)
{
	mutex_lock(&armed_mutex);
	WRITE_ONCE(*place_of(probe), NULL);
	if (--armed_count) {
		ftrace_set_filter_ip(&ops, probe->site, 1, 0);
	} else {
		unregister_ftrace_function(&ops);
		free_filter();
	}
	mutex_unlock(&armed_mutex);
	/* on_call() can be preempted. */
	synchronize_rcu_tasks();
}

#else

#define MEANS	"kprobes"

static int on_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct ell_probe *probe = container_of(kprobe, struct ell_probe, kprobe);

	if (!probe->diverts(regs_get_kernel_argument(regs, 0), regs_get_kernel_argument(regs, 1),
			    regs_get_kernel_argument(regs, 2)))
		return 0;
	atomic_inc(raw_cpu_ptr(probe->inside));
	instruction_pointer_set(regs, (unsigned long)probe->substitute);
	return 1;
}

/* Without it the kprobe would be optimised into a jump, which cannot divert. */
static void after_call(struct kprobe *kprobe, struct pt_regs *regs, unsigned long flags)
{
}

static int arm(struct ell_probe *probe)
{
	probe->kprobe = (struct kprobe){
		.addr = (kprobe_opcode_t *)probe->address,
		.pre_handler = on_call,
		.post_handler = after_call,
	};
	return register_kprobe(&probe->kprobe);
}

static void disarm(struct ell_probe *probe)
{
	unregister_kprobe(&probe->kprobe);
}

#endif

static unsigned long address_of(const struct ell_probe *probe)
{
	unsigned long address = ell_symbols_find(probe->name);
	char part[64];

	if (!address || !probe->at_body)
		return address;
	snprintf(part, sizeof(part), "%s.part.0", probe->name);
	return ell_symbols_find(part) ?: address;
}

int ell_probe_attach(struct ell_probe *probe)
{
	int err;

	/* Before Linux 6.2 a look-up reads every symbol. */
	if (!probe->address)
		probe->address = address_of(probe);
	if (!probe->address)
		return ell_fault("this kernel has no function %s", probe->name);
	probe->inside = alloc_percpu(atomic_t);
	err = probe->inside ? arm(probe) : -ENOMEM;
	if (!err)
		return 0;
	free_percpu(probe->inside);
	probe->inside = NULL;
	return ell_fault(MEANS " cannot probe %s: %s (error %d)", probe->name,
			 err == -EBUSY ? "it is switched off, or another has diverted that" :
					 "it refuses", -err);
}

/* Nothing enters any more, so the sum can only fall. */
static bool is_empty(struct ell_probe *probe)
{
	int cpu, sum = 0;

	for_each_possible_cpu(cpu)
		sum += atomic_read(per_cpu_ptr(probe->inside, cpu));
	return !sum;
}

void ell_probe_detach(struct ell_probe *probe)
{
	if (!probe->inside)
		return;
	disarm(probe);
	while (!is_empty(probe))
		msleep(20);
	/* All that those calls wrote is now seen here. */
	synchronize_rcu();
	free_percpu(probe->inside);
	probe->inside = NULL;
}
