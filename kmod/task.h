/* SPDX-License-Identifier: GPL-2.0 */
/* What we ask about the current task. None of it sleeps. */
#ifndef ELLIPSIS_KMOD_TASK_H
#define ELLIPSIS_KMOD_TASK_H

#include "compat.h"

/* If so it must never be made to wait, as it may hold a lock that a control loop needs. */
bool ell_task_in_real_time_process(void);

/* Put the path of its executable at the start of @path. Return false if it does not fit. */
bool ell_task_exe_path(char *path, size_t size);

#endif
