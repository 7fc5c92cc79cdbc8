/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_STOCK_H
#define ELLIPSIS_AUDITCTL_STOCK_H

#include <stdio.h>
#include <sys/types.h>

/* Become the distribution's auditctl, with the same arguments. */
_Noreturn void stock_exec(char **argv);

/* These run it as a child. The second returns what it prints. */
pid_t stock_start(char **argv);
FILE *stock_open(char **argv, pid_t *child);
/* Return its status, as waitpid() gives it. */
int stock_wait(pid_t child);

#endif
