/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_BARRIER_H
#define ELLIPSIS_AUDITCTL_BARRIER_H

/* @calls is "off", or names with commas between them, of which one may be "default". */
void barrier_check(const char *calls);
void barrier_set(const char *calls);

#endif
