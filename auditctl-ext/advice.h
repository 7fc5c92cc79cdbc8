/* SPDX-License-Identifier: GPL-2.0 */
/* What the doctor says. A warning makes it fail, and a note does not. */
#ifndef ELLIPSIS_AUDITCTL_ADVICE_H
#define ELLIPSIS_AUDITCTL_ADVICE_H

#include "../core/port.h"

enum level { NOTE, WARNING };

__printf(2, 3) void say(enum level level, const char *format, ...);
unsigned int warnings_said(void);

#endif
