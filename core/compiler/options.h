/* SPDX-License-Identifier: GPL-2.0 */
/* What a step, or a boundary's condition, asks of a call. */
#ifndef ELLIPSIS_OPTIONS_H
#define ELLIPSIS_OPTIONS_H

#include "link.h"

/* The first are the fields. */
enum ell_option {
	ELL_OPTION_ADDR = ELL_FIELDS,
	ELL_OPTION_TIMES,
	ELL_OPTION_DESCRIPTORS,
	ELL_OPTION_FILE,
	ELL_OPTIONS
};

/* Each sets the option's bit in @seen. The first takes the next word if it is a file=. */
bool ell_parse_file(struct ell_draft *draft, struct ell_step *step, unsigned int *seen);
bool ell_parse_option(struct ell_draft *draft, struct ell_step *step, unsigned int *seen);

bool ell_add_to_pool(struct ell_draft *draft, struct ell_slice *slice, const void *data, size_t size);
/* Fail unless the template is of version 2. */
bool ell_need_version_2(struct ell_draft *draft, const char *what);

#endif
