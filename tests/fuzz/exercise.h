/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a template through all that the kernel would do with it. */
#ifndef ELLIPSIS_FUZZ_EXERCISE_H
#define ELLIPSIS_FUZZ_EXERCISE_H

#include "../../core/reducer.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define require(condition)	((condition) ? (void)0 : abort())

void exercise(struct ell_template *tpl, const u8 *seed, size_t size);

/* A decoder's files, as an encoder takes them. @naming may be NULL. */
void forget_files(struct ell_files *files);
void keep_file(struct ell_files *files, const struct ell_naming *naming, struct ell_event *event);
/* @event is decoded again, and is given the number that @kept has for its file. */
void require_same_file(const struct ell_files *files, const struct ell_naming *naming,
		       struct ell_event *event, const struct ell_event *kept);

#endif
