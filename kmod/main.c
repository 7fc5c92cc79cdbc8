// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/reboot.h>

#include "attach.h"
#include "barrier.h"
#include "container.h"
#include "descriptors.h"
#include "drain.h"
#include "log.h"
#include "losses.h"
#include "pool.h"
#include "settings.h"
#include "thread.h"
#include "worker.h"

struct ell_settings ell_settings __read_mostly = {
	.mode = ELL_OFF,
	.packing = ELL_PACK_OVERLOAD,
	.max_age_ms = ELL_DEFAULT_AGE_MS,
};
DEFINE_RT_MUTEX(ell_mutex);

static bool stays_out;

static int show_attachment(char *buffer, const struct kernel_param *parameter)
{
	return sprintf(buffer, "%s\n", ell_attach_name);
}

static int refuse(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops attachment_ops = { .set = refuse, .get = show_attachment };
module_param_cb(attachment, &attachment_ops, NULL, 0444);
MODULE_PARM_DESC(attachment, "to be read: patched or stock");

/* For an auditd that is still running to write what a last flush gives it. */
#define FAREWELL_MS	200

static int on_reboot(struct notifier_block *block, unsigned long action, void *data)
{
	bool in_use;

	ell_log_lock();
	ell_drain_flush();
	in_use = !list_empty(&ell_threads);
	ell_log_unlock();
	if (in_use)
		msleep(FAREWELL_MS);
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

static int __init attach(void)
{
	u32 serial;
	int err;

	err = ell_worker_start();
	if (err)
		return err;

	ell_log_lock();
	serial = ell_log_state();
	ell_log_unlock();
	ell_thread_seed(serial);

	/* Without even one record, audit was disabled at boot or is out of memory. */
	err = serial ? ell_attach_start() : -ENODEV;
	ell_log_lock();
	if (serial)
		ell_log_change(!err, "op=ellipsis-start");
	ell_log_unlock();
	if (!err)
		return register_reboot_notifier(&reboot_notifier);
	ell_worker_stop();
	ell_pool_exit();
	return err;
}

static int __init ell_init(void)
{
	int err;

	ell_descriptors_init();
	ell_container_find_host();
	ell_thread_init();
	err = ell_attach_open();
	if (!err) {
		err = attach();
		if (err)
			ell_attach_close();
	}
	stays_out = err == ELL_STAYS_OUT;
	return stays_out ? 0 : err;
}

static void __exit ell_exit(void)
{
	if (stays_out)
		return;
	unregister_reboot_notifier(&reboot_notifier);
	/* So that no task is still waiting for the backlog. */
	WRITE_ONCE(ell_settings.mode, ELL_OFF);
	ell_attach_stop();
	ell_worker_stop();

	/* No task can reach its thread any more, so let go on its behalf. */
	ell_log_lock();
	ell_barrier_stop();
	ell_registry_unload(NULL);
	ell_thread_release_all();
	ell_drain_rings(true);
	ell_thread_exit();
	ell_losses_tell();
	ell_log_change(true, "op=ellipsis-stop");
	ell_log_unlock();
	ell_attach_close();
	rcu_barrier();
}

module_init(ell_init);
module_exit(ell_exit);
MODULE_DESCRIPTION("Reduces the audit log of real-time tasks");
MODULE_LICENSE("GPL");
