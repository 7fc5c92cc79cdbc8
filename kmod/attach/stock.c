// SPDX-License-Identifier: GPL-2.0
/*
 * The attachment to a kernel that has no patch. stock/events.c tells how it
 * works, and stock/proof.c why it can be trusted to.
 *
 * Probes cost every task's syscalls, so they are attached only while the hooks
 * need them. Meanwhile a watchdog looks whether they have been switched off.
 */

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "../attach.h"
#include "../compat.h"
#include "stock/channel.h"
#include "stock/context.h"
#include "stock/events.h"
#include "stock/fault.h"
#include "stock/learn.h"
#include "stock/names.h"
#include "stock/parking.h"
#include "stock/proof.h"
#include "stock/queue.h"
#include "stock/spare.h"
#include "stock/symbols.h"

#define ATTACH_RECORD	"op=ellipsis-attach state=\"%s\" reason=\"%s\""

const char *const ell_attach_name = "stock";

static u64 boot;
static atomic_t unused_serial;

static DEFINE_MUTEX(attach_mutex);
/* Under attach_mutex */
static unsigned int served;
static bool blind;

static void look(struct work_struct *work);
static DECLARE_DELAYED_WORK(watchdog, look);

static void tell(const char *state)
{
	char text[256];
	u64 now = ktime_get_real_ns();
	u32 serial = 0;

	snprintf(text, sizeof(text), ATTACH_RECORD, state, ell_fault_cause());
	if (!ell_attach_log(now, &serial, AUDIT_KERNEL_OTHER, text))
		ell_attach_log(now, &serial, AUDIT_EOE, "");
}

static void look(struct work_struct *work)
{
	mutex_lock(&attach_mutex);
	if (served && blind == ell_events_are_seen()) {
		blind = !blind;
		ell_fault_clear();
		if (blind)
			ell_fault("its probes have been switched off");
		else
			ell_channel_follow_settings();
		tell(blind ? "out" : "in");
	}
	if (served) {
		ell_spare_refill();
		queue_delayed_work(system_long_wq, &watchdog, HZ);
	}
	mutex_unlock(&attach_mutex);
}

static int serve(unsigned int needs)
{
	bool was_out = *ell_fault_cause();
	int err;

	ell_fault_clear();
	blind = false;
	err = ell_events_serve(needs);
	WRITE_ONCE(served, err ? 0 : needs);
	if (was_out != !!err && needs)
		tell(err ? "out" : "in");
	if (served)
		queue_delayed_work(system_long_wq, &watchdog, HZ);
	return err;
}

/* After a failure, each request tries again, and fails until it works or is not needed. */
static int catch_up(void)
{
	unsigned int needs;
	int err = 0;

	if (ell_hook_needs() == READ_ONCE(served))
		return 0;
	mutex_lock(&attach_mutex);
	while (!err && (needs = ell_hook_needs()) != served)
		err = serve(needs);
	mutex_unlock(&attach_mutex);
	return err ? -ENODEV : 0;
}

/* It outlives the module. Without it, boots are still told apart by their serials. */
static u64 read_boot_id(void)
{
	struct file *file = filp_open("/proc/sys/kernel/random/boot_id", O_RDONLY, 0);
	char text[UUID_STRING_LEN + 1] = "";
	loff_t position = 0;
	uuid_t id;

	if (IS_ERR(file))
		return 0;
	kernel_read(file, text, UUID_STRING_LEN, &position);
	fput(file);
	return uuid_parse(text, &id) ? 0 : get_unaligned_be64(&id);
}

int ell_attach_open(void)
{
	int err;

	if (ell_audit_is_locked())
		return -EPERM;
	ell_fault_clear();
	boot = read_boot_id();
	err = ell_symbols_resolve() ?: ell_queue_init() ?: ell_proof_run() ?: ell_parking_init();
	atomic_set(&unused_serial, ell_learn_serial());
	if (!err)
		return 0;
	ell_fault("error %d", -err);
	/* That context has the serial that the proof took, so the log has no gap. */
	audit_log(ell_spare_context(), GFP_KERNEL, AUDIT_KERNEL_OTHER, ATTACH_RECORD, "out",
		  ell_fault_cause());
	ell_attach_close();
	return ELL_STAYS_OUT;
}

void ell_attach_close(void)
{
	ell_parking_exit();
	ell_queue_exit();
	ell_spare_exit();
	/* A substitute goes on for a few instructions after it has left its probe. */
	synchronize_rcu_tasks();
}

int ell_attach_start(void)
{
	if (ell_channel_open(catch_up)) {
		tell("out");
		return ELL_STAYS_OUT;
	}
	ell_channel_follow_settings();
	return 0;
}

void ell_attach_stop(void)
{
	ell_channel_close();
	mutex_lock(&attach_mutex);
	serve(0);
	mutex_unlock(&attach_mutex);
	cancel_delayed_work_sync(&watchdog);
}

int ell_attach_log(u64 wall, u32 *serial, int type, const char *text)
{
	struct timespec64 stamp = ns_to_timespec64(wall);
	char head[48];

	if (!*serial)
		*serial = atomic_xchg(&unused_serial, 0) ?: unexported(audit_serial)();
	snprintf(head, sizeof(head), "audit(%llu.%03lu:%u): ", (u64)stamp.tv_sec,
		 stamp.tv_nsec / NSEC_PER_MSEC, *serial);
	return ell_queue_add(type, head, text, strlen(text), GFP_KERNEL);
}

void ell_attach_backlog(struct ell_backlog *backlog)
{
	ell_queue_look(backlog);
}

void ell_attach_count_loss(void)
{
	ell_queue_count_loss("backlog share exceeded");
}

void ell_attach_stats(struct ell_audit_stats *stats)
{
	int cpu;

	*stats = (struct ell_audit_stats){ .boot = boot, .lost = ell_queue_losses() };
	for_each_possible_cpu(cpu)
		stats->bytes += atomic_long_read(per_cpu_ptr(&ell_queue_bytes, cpu));
}

int ell_attach_render_task(char *text, size_t size)
{
	return ell_spare_render(audit_log_task_info, text, size);
}

u32 ell_attach_serial(void)
{
	return unexported(audit_serial)();
}

bool ell_attach_collected(struct ell_collected *collected)
{
	/* A task that ends within a syscall has no result, whatever was left there. */
	return !(current->flags & PF_EXITING) && ell_names_collect(audit_context(), collected);
}

static void log_label(struct audit_buffer *buffer)
{
	audit_log_task_context(buffer);
}

int ell_attach_label(char *text, size_t size)
{
	return ell_spare_render(log_label, text, size);
}

int ell_attach_title(const char **title)
{
	*title = ell_context_title(audit_context())->value;
	return ell_context_title(audit_context())->len;
}

/* Audit will free it. */
int ell_attach_set_title(const char *title, int len)
{
	char *copy = kmemdup(title, len, GFP_NOWAIT | __GFP_NOWARN);

	if (!copy)
		return -ENOMEM;
	*ell_context_title(audit_context()) = (struct ell_context_title){ len, copy };
	return 0;
}
