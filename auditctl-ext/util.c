// SPDX-License-Identifier: GPL-2.0

#include "util.h"

void die(const char *format, ...)
{
	va_list args;

	fflush(stdout);
	fputs("auditctl: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(1);
}

void *must_realloc(void *old, size_t size)
{
	void *new = realloc(old, size ? size : 1);

	if (!new)
		die("out of memory");
	return new;
}

const char *printable(const char *text)
{
	static char buffers[4][2048];
	static unsigned int turn;
	char *out = buffers[turn++ % ARRAY_SIZE(buffers)];
	size_t len = 0;

	for (; *text && len + sizeof("\\xff") <= sizeof(buffers[0]); text++) {
		u8 c = *text;

		if (c < 0x20 || c > 0x7e)
			len += snprintf(out + len, sizeof("\\xff"), "\\x%02x", c);
		else
			out[len++] = (char)c;
	}
	out[len] = '\0';
	return out;
}
