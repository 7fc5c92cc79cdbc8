/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_TIMES_H
#define ELLIPSIS_TIMES_H

#include "../event.h"
#include "odds.h"

struct ell_step_times {
	u64 gap;
	u32 idle;
};

struct ell_times {
	u64 now;
	struct ell_lengths gap[2], idle;
};

static inline void ell_pass_times(struct ell_coder *coder, struct ell_times *t, struct ell_step_times *s, bool met, struct ell_event *event)
{
	s->gap = ell_pass_near(coder, &t->gap[s->gap < 128], s->gap, div_u64(event->wall, ELL_NS_PER_US) - t->now);
	t->now += s->gap;
	if (event->flags & ELL_FIRST)
		event->idle = s->idle = ell_pass_near(coder, &t->idle, s->idle, event->idle);
}

#endif
