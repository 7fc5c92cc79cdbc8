/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_BOARD_H
#define ELLIPSIS_AUDITCTL_BOARD_H

#include "../core/abi.h"

/* The doctor's checks of what the packages set up. Without them it says nothing. */
void check_board(u32 auditd, const struct ell_thread_status *threads, size_t count);

#endif
