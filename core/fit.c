// SPDX-License-Identifier: GPL-2.0

#include "fit.h"
#include "names.h"

/* Where the parts of a sockaddr_in and a sockaddr_in6 lie. */
#define PORT		2
#define HOST		4
#define HOST6		8

bool ell_template_binds_in(const struct ell_template *tpl, const char *container)
{
	const char *pattern = ell_template_container(tpl);

	if (!*pattern || !*container)
		return ell_pattern_is_any(pattern) || !strcmp(pattern, container);
	return ell_name_matches(pattern, container);
}

bool ell_template_same_thread(const struct ell_template *a, const struct ell_template *b)
{
	const char *here = ell_template_container(a), *there = ell_template_container(b);

	if (a->abi != b->abi || strcmp(a->comm, b->comm) != 0 || strcmp(a->exe, b->exe) != 0)
		return false;
	if (!*here || !*there)
		return ell_template_binds_in(a, "") && ell_template_binds_in(b, "");
	return ell_patterns_overlap(here, there);
}

bool ell_same_host(const u8 *host, const u8 *address, size_t len)
{
	size_t at = *host == ELL_INET6 ? HOST6 : HOST, size = *host == ELL_INET6 ? 16 : 4;

	return len >= at + size && !memcmp(host, address, PORT) &&
	       !memcmp(host + at, address + at, size) &&
	       ((!host[PORT] && !host[PORT + 1]) || !memcmp(host + PORT, address + PORT, 2));
}

bool ell_template_holds_open(const struct ell_template *tpl, u32 nr, const char *name)
{
	for (u16 i = tpl->first_open; i; i = tpl->steps[i].next_open) {
		const struct ell_step *step = &tpl->steps[i];

		if (step->nr == nr && ell_name_matches(ell_step_file(tpl, step), name))
			return true;
	}
	return false;
}

u8 ell_template_conditions_for(const struct ell_template *tpl, const char *name)
{
	u8 found = 0;

	for (u32 i = 0; i < tpl->condition_count; i++) {
		const struct ell_step *condition = &tpl->conditions[i];

		if (!condition->named || (name && ell_name_matches(ell_step_file(tpl, condition), name)))
			found |= BIT(i);
	}
	return found;
}

int ell_template_is_boundary(const struct ell_template *tpl, u32 nr, const unsigned long *argv,
			     u8 conditions)
{
	int answer = -1;

	for (u32 i = 0; i < tpl->condition_count && answer < 1; i++) {
		const struct ell_slice *value = tpl->conditions[i].value;

		if (tpl->conditions[i].nr != nr)
			continue;
		answer = conditions >> i & 1;
		for (int field = ELL_A0; field <= ELL_A3; field++)
			if (value[field].count && !ell_template_allows(tpl, value[field], argv[field]))
				answer = 0;
	}
	return answer;
}
