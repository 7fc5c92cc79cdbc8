/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of files, and the patterns that templates have for them.
 *
 * A name is a path, or else a kind, such as "udp" or "timerfd". In a pattern, '*'
 * stands for any part of one component. Alone, it stands for any name.
 * A log may tell only that a file is a "socket", or is "anonymous": it has no
 * path. As a name or as a pattern, each of those fits every kind that it covers.
 */
#ifndef ELLIPSIS_NAMES_H
#define ELLIPSIS_NAMES_H

#include "port.h"

#define ELL_SYSFS_CLASS	"/sys/class"

bool ell_name_matches(const char *pattern, const char *name);

/*
 * Only the kernel makes links in sysfs, so /sys/class/X is another name for the
 * device's file whose path ends in /X. Return that ending, or NULL.
 */
const char *ell_name_in_class(const char *pattern, const char *name);

/* Whether some name matches both. */
bool ell_patterns_overlap(const char *a, const char *b);

bool ell_is_kind(const char *pattern);

static inline bool ell_pattern_is_any(const char *pattern)
{
	return pattern[0] == '*' && !pattern[1];
}

#endif
