// SPDX-License-Identifier: GPL-2.0
/*
 * SPI bus 0: a silent GPS, an MPU9250 and the compass of an LSM9DS1. The first
 * byte of a message to a sensor names a register, and has its top bit set for a
 * read. The SPI core hands over one message at a time.
 */

#include <linux/random.h>
#include <linux/spi/spi.h>
#include <linux/unaligned.h>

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
#define MPU_ONE_G		2048

#define COMPASS_ADDRESS		0x3f
#define COMPASS_WHO_AM_I	0x0f
#define COMPASS_FIELD		0x28

enum chip { GPS, MPU, COMPASS, CHIPS };

static struct {
	u8 registers[REGISTERS];
	u8 sample[14];		/* acceleration, temperature and rotation, big-endian */
	unsigned int sent;	/* bytes of the sample */
	u64 due;		/* when the oldest sample in the FIFO began */
} mpu = { .registers = { [MPU_INT_STATUS] = 1, [MPU_WHO_AM_I] = 0x71 } };

static u8 compass[REGISTERS] = { [COMPASS_WHO_AM_I] = 0x3d };

static int noise(void)
{
	static u32 state;

	state = next_pseudo_random32(state);
	return (state >> 16) % 3 - 1;
}

static u64 mpu_interval(void)
{
	return NSEC_PER_SEC / (mpu.registers[MPU_CONFIG] & MPU_FILTER ? 1000 : 8000);
}

static void mpu_count_samples(void)
{
	u64 waiting = min_t(u64, (ktime_get_ns() - mpu.due) / mpu_interval(), MPU_FIFO_SAMPLES);

	put_unaligned_be16(waiting * sizeof(mpu.sample), &mpu.registers[MPU_FIFO_COUNT]);
}

/* The temperature is 0, as in its own register. */
static u8 mpu_read_fifo(void)
{
	if (mpu.sent == sizeof(mpu.sample)) {
		put_unaligned_be16(noise(), &mpu.sample[0]);
		put_unaligned_be16(MPU_ONE_G + noise(), &mpu.sample[4]);
		put_unaligned_be16(noise(), &mpu.sample[8]);
		mpu.due = min(mpu.due + mpu_interval(), ktime_get_ns());
		mpu.sent = 0;
	}
	return mpu.sample[mpu.sent++];
}

static u8 mpu_exchange(u8 command, unsigned int offset, u8 value)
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

static u8 compass_exchange(u8 command, unsigned int offset, u8 value)
{
	unsigned int address = (command + offset) & COMPASS_ADDRESS;

	if (address == COMPASS_FIELD) {
		put_unaligned_le16(350 + noise(), &compass[COMPASS_FIELD]);
		put_unaligned_le16(-700, &compass[COMPASS_FIELD + 4]);
	}
	if (!(command & READ_BIT))
		compass[address] = value;
	return compass[address];
}

static int spi_exchange(struct spi_controller *host, struct spi_message *message)
{
	enum chip chip = spi_get_chipselect(message->spi, 0);
	struct spi_transfer *transfer;
	u8 command = 0;

	list_for_each_entry(transfer, &message->transfers, transfer_list) {
		const u8 *sent = transfer->tx_buf;
		u8 *received = transfer->rx_buf;

		for (unsigned int i = 0; i < transfer->len; i++) {
			unsigned int position = message->actual_length++;
			u8 value = sent ? sent[i] : 0, answer = 0xff;

			if (!position)
				command = value;
			else if (chip == MPU)
				answer = mpu_exchange(command, position - 1, value);
			else if (chip == COMPASS)
				answer = compass_exchange(command, position - 1, value);
			if (received)
				received[i] = answer;
		}
	}
	message->status = 0;
	spi_finalize_current_message(host);
	return 0;
}

int navio2_spi_probe(struct device *board)
{
	struct spi_controller *host = devm_spi_alloc_host(board, 0);
	int error;

	if (!host)
		return -ENOMEM;
	host->bus_num = 0;
	host->num_chipselect = CHIPS;
	host->mode_bits = SPI_MODE_X_MASK;
	host->transfer_one_message = spi_exchange;
	error = devm_spi_register_controller(board, host);

	for (enum chip chip = 0; !error && chip < CHIPS; chip++) {
		/* spidev binds only to the names of certain parts, of which this is one. */
		struct spi_board_info info = { .modalias = "dh2228fv", .chip_select = chip };

		if (!spi_new_device(host, &info))
			error = -ENODEV;
	}
	return error;
}
