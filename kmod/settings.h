/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_KMOD_SETTINGS_H
#define ELLIPSIS_KMOD_SETTINGS_H

#include <linux/rtmutex.h>

#include "../core/abi.h"

/* Written under ell_mutex. The hooks read them with READ_ONCE(). */
struct ell_settings {
	enum ell_mode mode;
	enum ell_packing packing;
	bool shadow;
	u32 max_age_ms;
};

extern struct ell_settings ell_settings;

/*
 * Guards all but the hooks, which never take it. Its holder may allocate but
 * never waits for the backlog, so it is safe to take under audit_cmd_mutex.
 * It lends its holder a waiter's priority, also without PREEMPT_RT.
 */
extern struct rt_mutex ell_mutex;

#endif
