// SPDX-License-Identifier: GPL-2.0
/* Reads the simulated Navio2's chips as ArduPilot does, and prints their counts and bus times. */

#include <err.h>
#include <fcntl.h>
#include <linux/i2c-dev.h>
#include <linux/i2c.h>
#include <linux/spi/spidev.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define SPI_HZ		11000000
#define SAMPLES		8
#define SAMPLE_SIZE	14
#define BAROMETER	0x77

static long timed_ioctl(const char *path, unsigned long request, void *argument)
{
	int fd = open(path, O_RDWR);
	struct timespec began, ended;

	clock_gettime(CLOCK_MONOTONIC, &began);
	if (ioctl(fd, request, argument) < 0)
		err(1, "%s", path);
	clock_gettime(CLOCK_MONOTONIC, &ended);
	close(fd);
	return (ended.tv_sec - began.tv_sec) * 1000000 + (ended.tv_nsec - began.tv_nsec) / 1000;
}

static long spi(const char *path, uint8_t command, uint8_t *data, uint32_t size)
{
	struct spi_ioc_transfer transfers[] = {
		{ .tx_buf = (uintptr_t)&command, .len = 1, .speed_hz = SPI_HZ },
		{ .tx_buf = (uintptr_t)data, .rx_buf = (uintptr_t)data, .len = size, .speed_hz = SPI_HZ },
	};

	return timed_ioctl(path, SPI_IOC_MESSAGE(2), transfers);
}

static long i2c(uint8_t command, uint8_t *data, uint16_t size)
{
	struct i2c_msg messages[] = { { BAROMETER, 0, 1, &command }, { BAROMETER, I2C_M_RD, size, data } };
	struct i2c_rdwr_ioctl_data request = { messages, size ? 2 : 1 };

	return timed_ioctl("/dev/i2c-1", I2C_RDWR, &request);
}

static void print_mean(const char *name, const uint8_t *fifo)
{
	printf("%s", name);
	for (int axis = 0; axis < 3; axis++, fifo += 2) {
		int sum = 0;

		for (int at = 0; at < SAMPLES * SAMPLE_SIZE; at += SAMPLE_SIZE)
			sum += (int16_t)(fifo[at] << 8 | fifo[at + 1]);
		printf(" %d", sum / SAMPLES);
	}
	printf("\n");
}

int main(void)
{
	uint8_t fifo[SAMPLES * SAMPLE_SIZE] = { 0 }, reset = 0x04, count[2] = { 0 }, pressure[3] = { 0 };
	int16_t field[3] = { 0 };
	long spi_us, i2c_us;

	spi("/dev/spidev0.1", 0x6a, &reset, 1);
	usleep(1000);
	spi("/dev/spidev0.1", 0xf2, count, sizeof(count));
	spi_us = spi("/dev/spidev0.1", 0xf4, fifo, sizeof(fifo));
	spi("/dev/spidev0.2", 0xe8, (uint8_t *)field, sizeof(field));
	i2c_us = i2c(0x48, NULL, 0) + i2c(0, pressure, sizeof(pressure));

	print_mean("accelerometer", fifo);
	print_mean("gyroscope", fifo + 8);
	printf("compass %d %d %d\n", field[0], field[1], field[2]);
	printf("barometer %d\n", pressure[0] << 16 | pressure[1] << 8 | pressure[2]);
	printf("spi_us %ld\ni2c_us %ld\n", spi_us, i2c_us);
	return 0;
}
