// SPDX-License-Identifier: GPL-2.0

#include "advice.h"

static unsigned int warnings;

void say(enum level level, const char *format, ...)
{
	va_list args;

	warnings += level == WARNING;
	fputs(level == WARNING ? "warning: " : "note: ", stdout);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

unsigned int warnings_said(void)
{
	return warnings;
}
