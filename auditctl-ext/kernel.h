/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to the module, over audit's netlink socket. */
#ifndef ELLIPSIS_AUDITCTL_KERNEL_H
#define ELLIPSIS_AUDITCTL_KERNEL_H

#include "../core/abi.h"

/*
 * Return 0 or a negative errno. The errors that any request can meet (no patch,
 * no module, no privilege, a lock) are explained here, and end the program.
 */
int kernel_change(enum ell_command command, u32 value, const void *data, size_t size);

struct ell_status kernel_status(void);

/* These return an array to free(). */
struct ell_template_status *kernel_templates(size_t *count);
struct ell_thread_status *kernel_threads(size_t *count);

#endif
