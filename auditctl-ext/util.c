// SPDX-License-Identifier: GPL-2.0

#include "../core/syscalls.h"
#include "util.h"

void die(const char *format, ...)
{
	va_list args;

	fflush(stdout);
	fprintf(stderr, "%s: ", program_invocation_short_name);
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

size_t read_start(const char *path, void *data, size_t size)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	size = fread(data, 1, size, file);
	fclose(file);
	return size;
}

char *first_line(const char *path)
{
	static char line[8192];

	line[read_start(path, line, sizeof(line) - 1)] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return line;
}

const char *boot_option(const char *name)
{
	const char *value = "";
	size_t len = strlen(name);

	for (char *word = strtok(first_line("/proc/cmdline"), " "); word; word = strtok(NULL, " "))
		if (!strncmp(word, name, len) && word[len] == '=')
			value = word + len + 1;
	return value;
}

const char *arch_name(u32 arch)
{
	int abi = ell_abi_find(arch);

	return abi < 0 ? "unknown" : ell_abi_name(abi);
}
