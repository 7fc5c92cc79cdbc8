// SPDX-License-Identifier: GPL-2.0
/* Any table is refused, or is safe to walk and can hide no harmful call. */

#include "exercise.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct ell_classes classes;
	struct ell_template *tpl;

	if (ell_template_unpack(data, size, &tpl))
		return 0;
	ell_classes_init(&classes, tpl->abi);
	for (u32 i = 1; i < tpl->step_count; i++)
		require(tpl->steps[i].flags & ELL_STEP_FULL ||
			ell_class(&classes, tpl->steps[i].nr) & ELL_HARMLESS);
	exercise(tpl, data, size);
	ell_free(tpl);
	return 0;
}
