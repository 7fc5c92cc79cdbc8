/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_KMOD_HOOK_H
#define ELLIPSIS_KMOD_HOOK_H

#include <linux/audit_reducer.h>

void ell_hook_init(void);

void ell_hook_entry(struct audit_reducer_task *state,
		    const struct audit_call *call, struct timespec64 *stamp);
bool ell_hook_exit(struct audit_reducer_task *state,
		   const struct audit_call *call);
void ell_hook_free(struct audit_reducer_task *state);

#endif
