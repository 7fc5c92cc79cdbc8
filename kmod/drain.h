/* SPDX-License-Identifier: GPL-2.0 */
/* Empties every ring into the log. It is the worker's job, but any holder of ell_mutex can do it. */
#ifndef ELLIPSIS_KMOD_DRAIN_H
#define ELLIPSIS_KMOD_DRAIN_H

#include "feed.h"

/* Give each thread a turn, or if forced all that it needs. Return the worst progress. */
enum ell_progress ell_drain_rings(bool force);
/* Write out all that is held, whatever the backlog. */
void ell_drain_held(void);
/* That, and make the log explain itself again. */
void ell_drain_flush(void);
/* What goes by the clock: that explaining, and telling of losses. */
void ell_drain_chores(void);

#endif
