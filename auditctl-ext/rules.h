/* SPDX-License-Identifier: GPL-2.0 */
/* The doctor's look at what the audit rules in force leave out. */
#ifndef ELLIPSIS_AUDITCTL_RULES_H
#define ELLIPSIS_AUDITCTL_RULES_H

void check_rules(void);

#endif
