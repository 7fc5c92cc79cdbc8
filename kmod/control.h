/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_KMOD_CONTROL_H
#define ELLIPSIS_KMOD_CONTROL_H

#include <linux/types.h>

int ell_control_request(const void *request, size_t len, void *reply, bool locked);

#endif
