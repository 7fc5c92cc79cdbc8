// SPDX-License-Identifier: GPL-2.0
/*
 * I2C bus 1, with an MS5611 barometer at 20 degrees, and 1,000 hPa on the ground.
 * As in Linux's i2c-bcm2835, the caller sleeps until its messages are done.
 */

#include <linux/delay.h>
#include <linux/i2c.h>
#include <linux/module.h>

#include "navio2.h"

#define MS5611_ADDRESS		0x77
#define MS5611_READ_RESULT	0x00
#define MS5611_PRESSURE		0x40
#define MS5611_TEMPERATURE	0x50
#define MS5611_PROM		0xa0
/* Raw, with the calibration below: 52.4 for a pascal. Its error is 1.2 Pa. */
#define MS5611_AT_GROUND	9017000
#define MS5611_PER_METRE	611
#define MS5611_NOISE		110

/* With its acknowledgement. Each message begins with a byte of address. */
#define CYCLES_PER_BYTE		9

static unsigned int i2c_khz = 1000;
module_param(i2c_khz, uint, 0644);
MODULE_PARM_DESC(i2c_khz, "The I2C clock: 1000 with Emlid's overlay, and 100 without");

/* Calibration, such that a raw temperature of word 5, times 256, is 20 degrees. */
static u16 prom[8] = { 0, 40000, 36000, 23000, 23000, 33000, 28000, 0 };
static u32 result;
static u8 command;

/* The remainder of the 124 bits before it, by x^4 + x + 1. */
static u16 prom_checksum(void)
{
	u16 remainder = 0;

	for (unsigned int bit = 0; bit < 16 * ARRAY_SIZE(prom) - 4; bit++) {
		remainder = remainder << 1 | (prom[bit / 16] >> (15 - bit % 16) & 1);
		if (remainder & 0x10)
			remainder ^= 0x13;
	}
	return remainder;
}

static u32 ms5611_pressure(void)
{
	struct airframe_senses senses;

	navio2_vehicle_sense(&senses);
	return MS5611_AT_GROUND - fixed_times(senses.height, MS5611_PER_METRE) +
	       navio2_vehicle_noise(MS5611_NOISE);
}

static void ms5611_write(u8 value)
{
	command = value;
	if ((command & 0xf0) == MS5611_PRESSURE)
		result = ms5611_pressure();
	else if ((command & 0xf0) == MS5611_TEMPERATURE)
		result = prom[5] << 8;
}

static int ms5611_read(struct i2c_msg *message)
{
	if ((command & 0xf0) == MS5611_PROM && message->len == 2)
		put_unaligned_be16(prom[command / 2 % ARRAY_SIZE(prom)], message->buf);
	else if (command == MS5611_READ_RESULT && message->len == 3)
		put_unaligned_be24(result, message->buf);
	else
		return -EIO;
	return 0;
}

static void spend_time(const struct i2c_msg *messages, int count)
{
	unsigned int bytes = count, us;

	for (int i = 0; i < count; i++)
		bytes += messages[i].len;
	us = bytes * CYCLES_PER_BYTE * 1000U / max(READ_ONCE(i2c_khz), 1U);
	usleep_range(us, us + 1);
}

static int i2c_exchange(struct i2c_adapter *bus, struct i2c_msg *messages, int count)
{
	if (!navio2_instant)
		spend_time(messages, count);
	for (struct i2c_msg *message = messages; message < messages + count; message++) {
		if (message->addr != MS5611_ADDRESS)
			return -ENXIO;
		if (!(message->flags & I2C_M_RD) && message->len)
			ms5611_write(message->buf[0]);
		else if (ms5611_read(message))
			return -EIO;
	}
	return count;
}

static u32 i2c_functionality(struct i2c_adapter *bus)
{
	return I2C_FUNC_I2C;
}

static const struct i2c_algorithm algorithm = {
	.master_xfer = i2c_exchange,
	.functionality = i2c_functionality,
};

static struct i2c_adapter adapter = {
	.owner = THIS_MODULE,
	.name = "navio2",
	.algo = &algorithm,
	.nr = 1,
};

static void i2c_remove(void *bus)
{
	i2c_del_adapter(bus);
}

int navio2_i2c_probe(struct device *board)
{
	prom[7] = prom_checksum();
	adapter.dev.parent = board;
	return i2c_add_numbered_adapter(&adapter) ?:
	       devm_add_action_or_reset(board, i2c_remove, &adapter);
}
