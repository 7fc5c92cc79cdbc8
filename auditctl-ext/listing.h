/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the audit rules in force to the log. docs/log-format.md has the record. */
#ifndef ELLIPSIS_AUDITCTL_LISTING_H
#define ELLIPSIS_AUDITCTL_LISTING_H

#include <stdbool.h>

/* These say why they fail, and return whether they worked. */
bool listing_write(void);
/* Only if the rules are not those that this process wrote last. */
bool listing_write_if_changed(void);

#endif
