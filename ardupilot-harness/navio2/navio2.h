/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the simulated board. What each one registers lives as long as @board. */
#ifndef NAVIO2_H
#define NAVIO2_H

#include <linux/device.h>

#define NAVIO2_PWM_CHANNELS	14

int navio2_history_probe(struct device *board);
int navio2_i2c_probe(struct device *board);
int navio2_leds_probe(struct device *board);
int navio2_pwm_probe(struct device *board);
int navio2_rcio_probe(struct device *board);
int navio2_spi_probe(struct device *board);

void navio2_history_add(unsigned int channel, u32 duty_cycle);

#endif
