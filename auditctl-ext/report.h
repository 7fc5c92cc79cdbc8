/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_REPORT_H
#define ELLIPSIS_AUDITCTL_REPORT_H

void report_templates(void);
void report_status(void);

#endif
