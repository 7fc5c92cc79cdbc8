// SPDX-License-Identifier: GPL-2.0
/* The three colours of the status light. */

#include <linux/leds.h>

#include "navio2.h"

static void led_set(struct led_classdev *led, enum led_brightness brightness)
{
}

static struct led_classdev leds[] = {
	{ .name = "rgb_led0", .brightness_set = led_set },
	{ .name = "rgb_led1", .brightness_set = led_set },
	{ .name = "rgb_led2", .brightness_set = led_set },
};

int navio2_leds_probe(struct device *board)
{
	int error = 0;

	for (unsigned int i = 0; !error && i < ARRAY_SIZE(leds); i++)
		error = devm_led_classdev_register(board, &leds[i]);
	return error;
}
