/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the simulated board. What each one registers lives as long as @board. */
#ifndef NAVIO2_H
#define NAVIO2_H

#include <linux/device.h>
#include <linux/proc_fs.h>

#include "airframe.h"
#include "compat.h"

#define NAVIO2_PWM_CHANNELS	14
#define NAVIO2_RADIO_CHANNELS	16

/* The buses take no time, and nothing is carried to the motors or from the radio. */
extern bool navio2_instant;
/* /proc/navio2, which is removed with all that is in it. */
extern struct proc_dir_entry *navio2_folder;

int navio2_history_probe(struct device *board);
int navio2_i2c_probe(struct device *board);
int navio2_leds_probe(struct device *board);
int navio2_pwm_probe(struct device *board);
int navio2_radio_probe(void);
int navio2_rcio_probe(struct device *board);
int navio2_spi_probe(struct device *board);
int navio2_vehicle_probe(void);

void navio2_history_add(unsigned int channel, u32 duty_cycle);

/* The chips answer one byte at a time. @offset counts the bytes since the @command. */
u8 navio2_imu_exchange(u8 command, unsigned int offset, u8 value);
u8 navio2_compass_exchange(u8 command, unsigned int offset, u8 value);

/* False if the transmitter is off. Pulses are in microseconds, here and below. */
bool navio2_radio_receive(u16 pulses[NAVIO2_RADIO_CHANNELS]);

void navio2_rcio_set_output(unsigned int channel, u32 duty_cycle);

void navio2_vehicle_drive(const u16 pulses[AIRFRAME_MOTORS]);
void navio2_vehicle_sense(struct airframe_senses *senses);
/* A sensor's error, spread evenly from -@most to @most. */
int navio2_vehicle_noise(unsigned int most);

#endif
