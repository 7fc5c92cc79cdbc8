// SPDX-License-Identifier: GPL-2.0

#include "names.h"

static const char *const sockets[] = {
	"udp", "tcp", "raw", "unix", "netlink", "packet", "can", "other-socket",
};

/* Linux has more. A template can give one of those as "anonymous". */
static const char *const other_kinds[] = {
	"anonymous", "socket", "pipe", "timerfd", "eventfd", "eventpoll", "signalfd", "inotify",
	"fanotify", "pidfd", "io_uring", "userfaultfd", "perf_event", "gpio-line",
	"gpio-linehandle", "gpio-event",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (!strcmp(name, names[count]))
			return true;
	return false;
}

bool ell_is_kind(const char *pattern)
{
	return is_among(pattern, sockets, ARRAY_SIZE(sockets)) ||
	       is_among(pattern, other_kinds, ARRAY_SIZE(other_kinds));
}

static bool covers(const char *vague, const char *kind)
{
	return !strcmp(vague, "anonymous") ||
	       (!strcmp(vague, "socket") && is_among(kind, sockets, ARRAY_SIZE(sockets)));
}

static bool kinds_meet(const char *a, const char *b)
{
	return !strcmp(a, b) || covers(a, b) || covers(b, a);
}

static bool starts(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool ends_component(char c)
{
	return !c || c == '/';
}

/* With @whole false, only as far as the first component of each. */
static bool glob(const char *pattern, const char *name, bool whole)
{
	const char *star = NULL, *resume = NULL;

	for (;;) {
		if (*pattern == '*') {
			star = ++pattern;
			resume = name;
		} else if (whole ? !*pattern && !*name :
				   ends_component(*pattern) && ends_component(*name)) {
			return true;
		} else if (*pattern == *name) {
			star = *name == '/' ? NULL : star;
			pattern++;
			name++;
		} else if (star && !ends_component(*resume)) {
			pattern = star;
			name = ++resume;
		} else {
			return false;
		}
	}
}

/* The end of @name that has as many components as @pattern has after /sys/class. */
static const char *ending_for(const char *pattern, const char *name)
{
	const char *ending = name + strlen(name);

	if (!starts(pattern, ELL_SYSFS_CLASS "/") || !starts(name, "/sys/devices/") ||
	    strstr(name, " ("))
		return NULL;
	for (pattern += strlen(ELL_SYSFS_CLASS); *pattern; pattern++)
		if (*pattern == '/')
			while (ending > name && *--ending != '/')
				;
	return ending;
}

const char *ell_name_in_class(const char *pattern, const char *name)
{
	const char *ending = ending_for(pattern, name);

	return ending && glob(pattern + strlen(ELL_SYSFS_CLASS), ending, true) ? ending : NULL;
}

/*
 * A control loop tries each file that it opens against one step after another, and
 * their paths tend to begin alike. The start is left out, as /sys/class has other names.
 */
static bool ends_differ(const char *pattern, const char *name)
{
	size_t m = strlen(pattern), n = strlen(name);

	while (m > strlen(ELL_SYSFS_CLASS) && n && pattern[--m] != '*')
		if (pattern[m] != name[--n])
			return true;
	return false;
}

bool ell_name_matches(const char *pattern, const char *name)
{
	if (ell_pattern_is_any(pattern))
		return true;
	if (*pattern != '/' && *name != '/')
		return kinds_meet(pattern, name);
	if (ends_differ(pattern, name))
		return false;
	return glob(pattern, name, true) || ell_name_in_class(pattern, name);
}

/* Of their first components, whose lengths are @m and @n. Stars can take all the middle. */
static bool components_overlap(const char *a, size_t m, const char *b, size_t n)
{
	if (!memchr(a, '*', m))
		return glob(b, a, false);
	if (!memchr(b, '*', n))
		return glob(a, b, false);
	for (size_t i = 0; a[i] != '*' && b[i] != '*'; i++)
		if (a[i] != b[i])
			return false;
	while (a[--m] != '*' && b[--n] != '*')
		if (a[m] != b[n])
			return false;
	return true;
}

static bool paths_overlap(const char *a, const char *b)
{
	while (*a && *b) {
		size_t m = strcspn(++a, "/"), n = strcspn(++b, "/");

		if (!components_overlap(a, m, b, n))
			return false;
		a += m;
		b += n;
	}
	return !*a && !*b;
}

static bool overlap_in_class(const char *a, const char *b)
{
	const char *ending = ending_for(a, b);

	return ending && paths_overlap(a + strlen(ELL_SYSFS_CLASS), ending);
}

bool ell_patterns_overlap(const char *a, const char *b)
{
	if (ell_pattern_is_any(a) || ell_pattern_is_any(b))
		return true;
	if (*a != '/' || *b != '/')
		return *a != '/' && *b != '/' && kinds_meet(a, b);
	return paths_overlap(a, b) || overlap_in_class(a, b) || overlap_in_class(b, a);
}
