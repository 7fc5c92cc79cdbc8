// SPDX-License-Identifier: GPL-2.0
/* Any table is refused, or is safe to walk and can hide no harmful call. */

#include "exercise.h"

static bool opens_or_closes_by_name(const struct ell_template *tpl, const struct ell_step *step)
{
	const char *call = ell_syscall_name(tpl->abi, step->nr), *file = ell_step_file(tpl, step);

	return call && file && strcmp(file, "*") != 0 &&
	       (!strcmp(call, "open") || !strcmp(call, "openat") || !strcmp(call, "close"));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct ell_classes classes;
	struct ell_template *tpl;

	if (ell_template_unpack(data, size, &tpl))
		return 0;
	ell_classes_init(&classes, tpl->abi);
	for (u32 i = 1; i < tpl->step_count; i++)
		require(tpl->steps[i].flags & ELL_STEP_FULL ||
			ell_class(&classes, tpl->steps[i].nr) & ELL_HARMLESS ||
			opens_or_closes_by_name(tpl, &tpl->steps[i]));
	exercise(tpl, data, size);
	ell_free(tpl);
	return 0;
}
