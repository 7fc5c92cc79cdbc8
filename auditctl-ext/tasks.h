/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that are running, from /proc. */
#ifndef ELLIPSIS_AUDITCTL_TASKS_H
#define ELLIPSIS_AUDITCTL_TASKS_H

#include "../core/abi.h"

struct task {
	u32 pid, tid;
	u32 arch;	/* 0 if it is none that we support */
	char comm[ELL_COMM_SIZE + 1];
	char exe[2 * ELL_EXE_SIZE];
};

/* Those that share a name or an executable with a template, as an array to free(). */
struct task *tasks_like(const struct ell_template_status *templates, size_t template_count,
			size_t *count);

bool task_has(const struct task *task, const struct ell_template_status *tpl);

#endif
