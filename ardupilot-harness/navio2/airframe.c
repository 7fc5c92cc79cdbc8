// SPDX-License-Identifier: GPL-2.0
/*
 * A rigid quadcopter in still air, over flat ground. Its motors are in
 * ArduPilot's order for an X: front right, back left, front left, back right.
 * The first two turn anticlockwise. Forces are per kilogram, and torques per
 * unit of inertia.
 */

#include <linux/kernel.h>
#include <linux/time64.h>

#include "airframe.h"

#define STEP		((FIXED_ONE << AIRFRAME_STEP_SHIFT) / NSEC_PER_SEC)
#define GRAVITY		FIXED_MILLI(9807)

/* A motor runs from 1,000 to 2,000 us, and follows its pulse with a lag of 30 ms. */
#define PULSE_STOPPED	1000
#define PULSE_RANGE	1000
#define MOTOR_RESPONSE	33
/* The share of its thrust that goes with the square of its speed. */
#define THRUST_CURVE	FIXED_MILLI(650)
/* All four lift 2.5 times the weight. */
#define FULL_THRUST	(GRAVITY * 5 / 2)

#define DRAG		FIXED_MILLI(300)
#define SPIN_DRAG	1

/* The legs are damped springs, so that a landing is one that an accelerometer can follow. */
#define LEG_STIFFNESS	2500
#define LEG_DAMPING	100
#define LEG_FRICTION	20
#define LEG_LEVELLING	400
#define LEG_STEADYING	40

enum { X, Y, Z, AXES };

/* Each motor's torque at full thrust: roll, pitch and yaw. */
static const int torques[AIRFRAME_MOTORS][AXES] = {
	{ -74, 74, 8 }, { 74, -74, 8 }, { 74, 74, -8 }, { -74, -74, -8 },
};

/* The Earth's, at 40.06 N, 88.20 W. The autopilot checks it against its position. */
static const s64 field[AXES] = { FIXED_MILLI(202), FIXED_MILLI(-12), FIXED_MILLI(481) };

static void to_body(const struct airframe *frame, const s64 world[AXES], s64 body[AXES])
{
	for (int i = 0; i < AXES; i++)
		body[i] = fixed_times(frame->to_world[X][i], world[X]) +
			  fixed_times(frame->to_world[Y][i], world[Y]) +
			  fixed_times(frame->to_world[Z][i], world[Z]);
}

static void run_motors(struct airframe *frame, s64 torque[AXES])
{
	s64 total = 0;

	for (int motor = 0; motor < AIRFRAME_MOTORS; motor++) {
		int pulse = clamp(frame->pulses[motor] - PULSE_STOPPED, 0, PULSE_RANGE);
		s64 wanted = pulse * (FIXED_ONE / PULSE_RANGE), speed = frame->speeds[motor], thrust;

		speed += fixed_times(wanted - speed, MOTOR_RESPONSE * STEP);
		frame->speeds[motor] = speed;
		thrust = speed + fixed_times(THRUST_CURVE, fixed_times(speed, speed) - speed);
		total += thrust;
		for (int i = 0; i < AXES; i++)
			torque[i] += torques[motor][i] * thrust;
	}
	frame->senses.effort = total >> 2;
}

static void meet_ground(struct airframe *frame, s64 force[AXES], s64 torque[AXES])
{
	const s64 *velocity = frame->velocity, *down = frame->to_world[Z];

	frame->impact = max(frame->impact, velocity[Z]);
	force[X] -= LEG_FRICTION * velocity[X];
	force[Y] -= LEG_FRICTION * velocity[Y];
	force[Z] -= max(LEG_STIFFNESS * frame->position[Z] + LEG_DAMPING * velocity[Z], 0LL);
	torque[X] -= LEG_LEVELLING * down[Y];
	torque[Y] += LEG_LEVELLING * down[X];
	for (int i = 0; i < AXES; i++)
		torque[i] -= LEG_STEADYING * frame->senses.rotation[i];
}

static void turn_quaternion(s64 attitude[4], const s64 rotation[AXES])
{
	s64 scalar = attitude[0], vector[AXES] = { attitude[1], attitude[2], attitude[3] };
	s64 half[AXES], norm = 0;

	for (int i = 0; i < AXES; i++)
		half[i] = fixed_times(rotation[i], STEP / 2);
	for (int i = 0; i < AXES; i++) {
		int j = (i + 1) % AXES, k = (i + 2) % AXES;

		attitude[0] -= fixed_times(vector[i], half[i]);
		attitude[i + 1] += fixed_times(scalar, half[i]) + fixed_times(vector[j], half[k]) -
				   fixed_times(vector[k], half[j]);
	}
	/* So near to 1, one step of Newton's gives the inverse of the square root. */
	for (int i = 0; i < 4; i++)
		norm += fixed_times(attitude[i], attitude[i]);
	for (int i = 0; i < 4; i++)
		attitude[i] = fixed_times(attitude[i], (3 * FIXED_ONE - norm) >> 1);
}

static void update_matrix(struct airframe *frame)
{
	const s64 scalar = frame->attitude[0], *vector = &frame->attitude[1];

	for (int i = 0; i < AXES; i++) {
		int j = (i + 1) % AXES, k = (i + 2) % AXES;
		s64 even = fixed_times(vector[j], vector[k]), odd = fixed_times(scalar, vector[i]);

		frame->to_world[i][i] = FIXED_ONE - 2 * (fixed_times(vector[j], vector[j]) +
							 fixed_times(vector[k], vector[k]));
		frame->to_world[j][k] = 2 * (even - odd);
		frame->to_world[k][j] = 2 * (even + odd);
	}
}

void airframe_step(struct airframe *frame)
{
	struct airframe_senses *senses = &frame->senses;
	s64 force[AXES], torque[AXES] = { 0 }, thrust;

	run_motors(frame, torque);
	thrust = fixed_times(senses->effort, FULL_THRUST);
	for (int i = 0; i < AXES; i++) {
		force[i] = -fixed_times(thrust, frame->to_world[i][Z]) -
			   fixed_times(DRAG, frame->velocity[i]);
		torque[i] -= SPIN_DRAG * senses->rotation[i];
	}
	if (frame->position[Z] > 0)
		meet_ground(frame, force, torque);
	to_body(frame, force, senses->force);
	to_body(frame, field, senses->field);

	force[Z] += GRAVITY;
	for (int i = 0; i < AXES; i++) {
		frame->velocity[i] += fixed_times(force[i], STEP);
		frame->position[i] += fixed_times(frame->velocity[i], STEP);
		senses->rotation[i] += fixed_times(torque[i], STEP);
	}
	senses->height = -frame->position[Z];
	turn_quaternion(frame->attitude, senses->rotation);
	update_matrix(frame);
}

void airframe_init(struct airframe *frame)
{
	*frame = (struct airframe){
		.position[Z] = GRAVITY / LEG_STIFFNESS,
		.attitude[0] = FIXED_ONE,
	};
	update_matrix(frame);
	airframe_step(frame);
}
