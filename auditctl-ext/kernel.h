/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to the module, over audit's netlink socket. */
#ifndef ELLIPSIS_AUDITCTL_KERNEL_H
#define ELLIPSIS_AUDITCTL_KERNEL_H

#include <linux/audit.h>

#include "../core/abi.h"

/*
 * Return 0 or a negative errno. The errors that any request can meet (no module,
 * one that stays out, no privilege, a lock) are explained here, and end the program.
 */
int kernel_change(enum ell_command command, u32 value, const void *data, size_t size);

/* Return why the module cannot be asked, or NULL if it can. */
const char *kernel_obstacle(void);

/* Why the module leaves audit to log in full, or NULL. */
const char *kernel_fault(void);
/* One of the module's, or "". It is valid as long as first_line()'s. */
const char *kernel_parameter(const char *name);

struct ell_status kernel_status(void);
/* Whether the module answers us, and is in any mode but off. */
bool kernel_is_on(void);
/* False for a module from before there was packing. */
bool kernel_packs(void);
/* False for a thread that audit will never see. One that is gone counts as seen. */
bool kernel_audits_task(u32 tid);

/* Audit's own settings, and its rules. */
struct audit_status kernel_audit_status(void);
/* Log a record of the type TRUSTED_APP. Return 0 or a negative errno. */
int kernel_log(const char *text);
/* Whether a program besides auditd gets a copy of each record. */
bool kernel_has_listener(void);
/* Wait, but not for long, until auditd has taken all that is queued for it. */
void kernel_await_delivery(void);
void kernel_each_rule(void (*visit)(const struct audit_rule_data *rule, void *data),
		      void *data);

/* These return an array to free(). */
struct ell_template_status *kernel_templates(size_t *count);
/* Those with a template, and then the busy ones. */
struct ell_thread_status *kernel_threads(size_t *count);
struct ell_loser_status *kernel_losers(size_t *count);

#endif
