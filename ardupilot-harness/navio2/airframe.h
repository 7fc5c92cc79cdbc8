/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The physics of a quadcopter. Quantities are in SI units, in fixed point. The
 * world's axes are north, east and down, and the body's forward, right and down.
 */
#ifndef NAVIO2_AIRFRAME_H
#define NAVIO2_AIRFRAME_H

#include <linux/types.h>

#define AIRFRAME_MOTORS		4
/* A step lasts 2^20 ns. */
#define AIRFRAME_STEP_SHIFT	20

#define FIXED_SHIFT		24
#define FIXED_ONE		(1LL << FIXED_SHIFT)
#define FIXED_MILLI(value)	((value) * FIXED_ONE / 1000)

/* Rounded, and below 32,768 if both are fixed. With an integer for @b, it is an integer. */
static inline s64 fixed_times(s64 a, s64 b)
{
	return (a * b + FIXED_ONE / 2) >> FIXED_SHIFT;
}

/* What perfect sensors would read, along the body's axes. */
struct airframe_senses {
	s64 force[3];		/* acceleration, less gravity's */
	s64 rotation[3];
	s64 field[3];		/* in gauss */
	s64 height;
	s64 effort;		/* the share of full thrust */
};

struct airframe {
	u16 pulses[AIRFRAME_MOTORS];	/* in microseconds */
	s64 speeds[AIRFRAME_MOTORS];	/* from 0 to 1 */
	s64 position[3], velocity[3];
	s64 attitude[4];		/* a unit quaternion */
	s64 to_world[3][3];		/* the same, as a matrix */
	s64 impact;			/* the fastest that it has met the ground */
	struct airframe_senses senses;
};

/* It stands level on the ground, and faces north. */
void airframe_init(struct airframe *frame);
void airframe_step(struct airframe *frame);

#endif
