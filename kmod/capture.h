/* SPDX-License-Identifier: GPL-2.0 */
/* Copies what audit has collected for the current call, so that the worker can format it. */
#ifndef ELLIPSIS_KMOD_CAPTURE_H
#define ELLIPSIS_KMOD_CAPTURE_H

#include "../core/auxiliary.h"
#include "attach.h"

/* Return false if the names are too long. It never sleeps. */
bool ell_capture_auxiliary(struct ell_auxiliary *auxiliary, const struct ell_collected *collected);

#endif
