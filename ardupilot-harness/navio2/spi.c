// SPDX-License-Identifier: GPL-2.0
/*
 * The two SPI buses. Bus 0 has a silent GPS and the chips of imu.c, on spidev.
 * Bus 1 has the co-processor, whose packets only take their time.
 *
 * Time is spent as in Linux's spi-bcm2835: a byte is nine clock cycles, and the
 * caller spins through a transfer of less than 30 us and sleeps through any other.
 */

#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/spi/spi.h>

#include "navio2.h"

#define CYCLES_PER_BYTE		9
#define POLLING_LIMIT_US	30

enum bus { SENSOR_BUS, RCIO_BUS };
enum chip { GPS, MPU, COMPASS };

/* The speeds are the overlays'. A transfer may ask for another, and ArduPilot's all do. */
static struct spi_board_info sensors[] = {
	{ .modalias = SPIDEV_PART, .chip_select = GPS, .max_speed_hz = 125000000 },
	{ .modalias = SPIDEV_PART, .chip_select = MPU, .max_speed_hz = 125000000 },
	{ .modalias = SPIDEV_PART, .chip_select = COMPASS, .max_speed_hz = 125000000 },
};

static struct spi_board_info coprocessor = { .modalias = "rcio", .max_speed_hz = 4000000 };

static void spend_time(const struct spi_transfer *transfer)
{
	unsigned long us = DIV_ROUND_UP_ULL((u64)transfer->len * CYCLES_PER_BYTE * USEC_PER_SEC,
					    transfer->speed_hz);

	if (us < POLLING_LIMIT_US)
		udelay(us);
	else
		usleep_range(us, us + 1);
}

static void exchange_bytes(struct spi_message *message, struct spi_transfer *transfer, u8 *command)
{
	enum chip chip = spi_get_chipselect(message->spi, 0);
	const u8 *sent = transfer->tx_buf;
	u8 *received = transfer->rx_buf;

	for (unsigned int i = 0; i < transfer->len; i++) {
		unsigned int position = message->actual_length + i;
		u8 value = sent ? sent[i] : 0, answer = 0xff;

		if (!position)
			*command = value;
		else if (chip == MPU)
			answer = navio2_imu_exchange(*command, position - 1, value);
		else if (chip == COMPASS)
			answer = navio2_compass_exchange(*command, position - 1, value);
		if (received)
			received[i] = answer;
	}
}

static int spi_exchange(struct spi_controller *host, struct spi_message *message)
{
	struct spi_transfer *transfer;
	u8 command = 0;

	list_for_each_entry(transfer, &message->transfers, transfer_list) {
		if (host->bus_num == SENSOR_BUS)
			exchange_bytes(message, transfer, &command);
		message->actual_length += transfer->len;
		if (!navio2_instant)
			spend_time(transfer);
	}
	message->status = 0;
	spi_finalize_current_message(host);
	return 0;
}

static int add_bus(struct device *board, enum bus bus, struct spi_board_info *chips, int count)
{
	struct spi_controller *host = devm_spi_alloc_host(board, 0);
	int error;

	if (!host)
		return -ENOMEM;
	host->bus_num = bus;
	host->num_chipselect = count;
	host->mode_bits = SPI_MODE_X_MASK;
	host->transfer_one_message = spi_exchange;
	error = devm_spi_register_controller(board, host);

	for (int i = 0; !error && i < count; i++)
		if (!spi_new_device(host, &chips[i]))
			error = -ENODEV;
	return error;
}

int navio2_spi_probe(struct device *board)
{
	int error = add_bus(board, SENSOR_BUS, sensors, ARRAY_SIZE(sensors));

	return error || navio2_instant ? error : add_bus(board, RCIO_BUS, &coprocessor, 1);
}
