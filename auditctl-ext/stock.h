/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_STOCK_H
#define ELLIPSIS_AUDITCTL_STOCK_H

/* Become the distribution's auditctl, with the same arguments. */
_Noreturn void stock_exec(char **argv);

#endif
