/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_DOCTOR_H
#define ELLIPSIS_AUDITCTL_DOCTOR_H

/* Print what is wrong, and if anything is, exit with 1. */
void doctor(void);

#endif
