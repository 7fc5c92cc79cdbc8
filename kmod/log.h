/* SPDX-License-Identifier: GPL-2.0 */
/* Connects the core's records to audit's queue. All of it is under ell_mutex. */
#ifndef ELLIPSIS_KMOD_LOG_H
#define ELLIPSIS_KMOD_LOG_H

#include "../core/record.h"

extern struct ell_log ell_log;
/* How many it has written. It wraps. */
extern u32 ell_log_records;

/* Take ell_mutex this way, so that the log knows what time it is. */
void ell_log_lock(void);
void ell_log_unlock(void);

/* kauditd offers auditd what it once refused only when a new record comes. Send it one. */
void ell_log_nudge(void);

/* Until this, a log that is packed only under overload is one of version 1. */
void ell_log_note_overload(void);
/* And so is one with no template of version 2. */
void ell_log_note_names(void);
/* Log the state again if the wall clock has been stepped, and each second while it is nudged. */
void ell_log_note_clock(void);
/* Log the boot and the settings. Return the record's serial, or 0 if lost. */
u32 ell_log_state(void);

/* A CONFIG_CHANGE record, which names the current task. */
__printf(2, 3) void ell_log_change(bool done, const char *format, ...);
/* A KERNEL_OTHER record that does so too. Return 0, or a negative errno if it is lost. */
__printf(1, 2) int ell_log_event(const char *format, ...);

#endif
