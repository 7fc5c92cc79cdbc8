/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_V2_H
#define ELLIPSIS_V2_H

#include "run.h"

extern const struct ell_model ell_v2;

#endif
