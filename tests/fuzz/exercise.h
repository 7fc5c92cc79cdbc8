/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a template through all that the kernel would do with it. */
#ifndef ELLIPSIS_FUZZ_EXERCISE_H
#define ELLIPSIS_FUZZ_EXERCISE_H

#include "../../core/reducer.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define require(condition)	((condition) ? (void)0 : abort())

void exercise(struct ell_template *tpl, const u8 *seed, size_t size);

#endif
