/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_SEAL_UTIL_H
#define ELLIPSIS_SEAL_UTIL_H

#include <limits.h>

#include "../../core/port.h"

#define NS_PER_MS	1000000LL
#define NS_PER_S	1000000000LL

#define STATE_FOLDER	"/var/lib/ellipsis"
#define LOG_FOLDER	"/var/log/ellipsis"
#define VAULT_FOLDER	"/etc/ellipsis/vaults"

/* What --root gave, or "". */
extern const char *root;

struct path {
	char text[PATH_MAX];
};

/* Under the root. */
__printf(1, 2) struct path path_of(const char *format, ...);

/* These go to standard error, and to syslog if that leads nowhere, as it does under auditd. */
__printf(1, 2) void tell(const char *format, ...);
__printf(1, 2) _Noreturn void die(const char *format, ...);

s64 monotonic_ns(void);
void nap(s64 ns);

void make_folder(const char *folder);
/* These return false, with errno set, on failure. */
bool sync_file(const char *path);
bool write_at(int fd, const void *data, size_t size, u64 offset);
/* Durably, and whole or not at all. */
bool replace_file(const char *path, const void *data, size_t size, unsigned int mode);

/* Up to @size - 1 bytes and a NUL. Return how many, which is 0 after any error. */
size_t read_text(const char *path, char *text, size_t size);

#endif
