// SPDX-License-Identifier: GPL-2.0
/*
 * An MPU9250, and the compass of an LSM9DS1, at the ranges that ArduPilot sets
 * and turned as they are on the board. The first byte of a message names a
 * register, and has its top bit set for a read. The SPI core hands over one
 * message at a time.
 */

#include <linux/ktime.h>
#include <linux/math64.h>

#include "navio2.h"

#define READ_BIT		0x80
#define REGISTERS		0x80

#define MPU_CONFIG		0x1a
#define MPU_FILTER		0x07
#define MPU_INT_STATUS		0x3a
#define MPU_USER_CTRL		0x6a
#define MPU_FIFO_RESET		0x04
#define MPU_FIFO_COUNT		0x72
#define MPU_FIFO		0x74
#define MPU_WHO_AM_I		0x75
#define MPU_FIFO_SAMPLES	36
/* Counts for 1 m/s^2 at a range of 16 g, and for 1 rad/s at 2,000 degrees a second. */
#define MPU_FORCE_SCALE		FIXED_MILLI(208838)
#define MPU_ROTATION_SCALE	FIXED_MILLI(939651)
/* In counts: the error at rest, and what the motors shake into it at full thrust. */
#define MPU_NOISE		2
#define MPU_FORCE_SHAKE		1000
#define MPU_ROTATION_SHAKE	300

#define COMPASS_ADDRESS		0x3f
#define COMPASS_WHO_AM_I	0x0f
#define COMPASS_FIELD		0x28
#define COMPASS_PER_GAUSS	1724
#define COMPASS_NOISE		5

static struct {
	u8 registers[REGISTERS];
	u8 sample[14];		/* acceleration, temperature and rotation, big-endian */
	unsigned int sent;	/* bytes of the sample */
	u64 due;		/* when the oldest sample in the FIFO began */
	/* As of the last look at the FIFO's count, which the samples then scatter around. */
	int force[3], rotation[3];
	unsigned int force_noise, rotation_noise;
} mpu = { .registers = { [MPU_INT_STATUS] = 1, [MPU_WHO_AM_I] = 0x71 } };

static u8 compass[REGISTERS] = { [COMPASS_WHO_AM_I] = 0x3d };

static u32 mpu_interval(void)
{
	return mpu.registers[MPU_CONFIG] & MPU_FILTER ? NSEC_PER_MSEC : NSEC_PER_MSEC / 8;
}

/* The chip's axes are right, forward and up. */
static void mpu_convert(const s64 body[3], s64 scale, int counts[3])
{
	const s64 chip[] = { body[1], body[0], -body[2] };

	for (int i = 0; i < 3; i++)
		counts[i] = fixed_times(fixed_times(chip[i], scale >> 8), 1 << 8);
}

static void mpu_count_samples(void)
{
	u64 waiting = min_t(u64, div_u64(ktime_get_ns() - mpu.due, mpu_interval()), MPU_FIFO_SAMPLES);
	struct airframe_senses senses;

	put_unaligned_be16(waiting * sizeof(mpu.sample), &mpu.registers[MPU_FIFO_COUNT]);
	navio2_vehicle_sense(&senses);
	mpu_convert(senses.force, MPU_FORCE_SCALE, mpu.force);
	mpu_convert(senses.rotation, MPU_ROTATION_SCALE, mpu.rotation);
	mpu.force_noise = MPU_NOISE + fixed_times(senses.effort, MPU_FORCE_SHAKE);
	mpu.rotation_noise = MPU_NOISE + fixed_times(senses.effort, MPU_ROTATION_SHAKE);
}

static void mpu_put(const int counts[3], unsigned int noise, u8 *to)
{
	for (int i = 0; i < 3; i++) {
		int measured = counts[i] + navio2_vehicle_noise(noise);

		put_unaligned_be16(clamp_t(int, measured, S16_MIN, S16_MAX), &to[2 * i]);
	}
}

/* The temperature is 0, as in its own register. */
static u8 mpu_read_fifo(void)
{
	if (mpu.sent == sizeof(mpu.sample)) {
		mpu_put(mpu.force, mpu.force_noise, &mpu.sample[0]);
		mpu_put(mpu.rotation, mpu.rotation_noise, &mpu.sample[8]);
		mpu.due = min(mpu.due + mpu_interval(), ktime_get_ns());
		mpu.sent = 0;
	}
	return mpu.sample[mpu.sent++];
}

u8 navio2_imu_exchange(u8 command, unsigned int offset, u8 value)
{
	unsigned int address = (command + offset) % REGISTERS;

	if (command == (READ_BIT | MPU_FIFO))
		return mpu_read_fifo();
	if (address == MPU_FIFO_COUNT)
		mpu_count_samples();
	if (command & READ_BIT)
		return mpu.registers[address];

	if (address == MPU_USER_CTRL && value & MPU_FIFO_RESET) {
		value &= ~MPU_FIFO_RESET;
		mpu.due = ktime_get_ns();
		mpu.sent = sizeof(mpu.sample);
	}
	mpu.registers[address] = value;
	return 0;
}

/* The chip's axes are forward, left and up. */
static void compass_measure(void)
{
	struct airframe_senses senses;

	navio2_vehicle_sense(&senses);
	for (int i = 0; i < 3; i++) {
		int counts = fixed_times(senses.field[i], i ? -COMPASS_PER_GAUSS : COMPASS_PER_GAUSS);

		put_unaligned_le16(counts + navio2_vehicle_noise(COMPASS_NOISE),
				   &compass[COMPASS_FIELD + 2 * i]);
	}
}

u8 navio2_compass_exchange(u8 command, unsigned int offset, u8 value)
{
	unsigned int address = (command + offset) & COMPASS_ADDRESS;

	if (address == COMPASS_FIELD)
		compass_measure();
	if (!(command & READ_BIT))
		compass[address] = value;
	return compass[address];
}
