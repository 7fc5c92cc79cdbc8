/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_UTIL_H
#define ELLIPSIS_AUDITCTL_UTIL_H

#include "../core/port.h"

__printf(1, 2) _Noreturn void die(const char *format, ...);
__attribute__((returns_nonnull)) void *must_realloc(void *old, size_t size);

/* Text that others chose, made safe for a terminal. Valid for four calls. */
const char *printable(const char *text);

/* Return how much was read, which is 0 after any error. */
size_t read_start(const char *path, void *data, size_t size);

/* These give "" for what is not there, and are valid until the next call of either. */
char *first_line(const char *path);
const char *boot_option(const char *name);

const char *arch_name(u32 arch);

#endif
