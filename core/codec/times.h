/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a run of version 2 carries its events' times, in microseconds. They are most of
 * its bytes. It is frozen, as that version is.
 *
 * The gap before an event is guessed from its step and the one before. Most gaps
 * hardly vary. One that does, such as a sleep, follows the rhythm of the loops
 * that run beside it. So it is looked for some events back: either the gap was
 * the same, or the event came a whole period earlier. The guess that has lately
 * been best is used.
 */
#ifndef ELLIPSIS_TIMES_H
#define ELLIPSIS_TIMES_H

#include "../event.h"
#include "odds.h"

#define ELL_LAGS	32
#define ELL_RHYTHMS	8
#define ELL_LENGTHS	12
#define ELL_SPREADS	10

/* What usually lies between two steps. */
struct ell_gap {
	u32 usual;
	u16 from;		/* the step before */
	u16 spread;		/* the mean bit length of its errors, in 256ths */
	u8 seen;
	u8 votes;		/* for @usual */
	u8 rhythm;		/* counts from 1; or 0 */
	struct ell_odds exact, late;
};

struct ell_step_times {
	struct ell_gap gap[2];	/* the latest first */
	u32 idle, idle_gap;	/* the latest of an iteration's first event, and its gap */
	struct ell_odds idle_late;
};

struct ell_rhythm {
	u32 count;
	u32 time[ELL_LAGS], gap[ELL_LAGS];	/* by count */
	u8 missed[ELL_LAGS];			/* the bit length of each one's error */
	u32 period[ELL_LAGS];			/* by lag, in 16ths */
	u16 score[2 * ELL_LAGS + 1];		/* as a spread is: by gap, by period, and the usual */
	u8 best;
};

/* The first and the second are by the lean, and the third by whether it is late. */
struct ell_errors {
	struct ell_odds exact[3], late[3], longer[2][ELL_LENGTHS], half[ELL_LENGTHS];
};

struct ell_times {
	u64 now;
	u32 usual;		/* of the latest gap */
	u16 step;		/* of the latest event */
	u8 lean;		/* 1 if that came late, and 2 if early */
	u8 rhythms;
	struct ell_errors errors[ELL_SPREADS], idle;
	struct ell_lengths far;
	struct ell_rhythm rhythm[ELL_RHYTHMS];	/* each is cleared as it is taken */
};

void ell_times_reset(struct ell_times *times, u64 start);
/* Leaves the time in times->now, and sets the event's idle. @met: the step has been in this run. */
void ell_pass_times(struct ell_coder *coder, struct ell_times *times, struct ell_step_times *step,
		    bool met, struct ell_event *event);

#endif
