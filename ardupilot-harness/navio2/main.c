// SPDX-License-Identifier: GPL-2.0
/*
 * A simulated Navio2, for guests only: as much of the board as ArduCopter needs
 * to reach its main loop. It lies level and still, with no GPS fix.
 */

#include <linux/module.h>
#include <linux/platform_device.h>

#include "navio2.h"

static struct platform_device *navio2_board;

static int __init navio2_probe(struct platform_device *pdev)
{
	struct device *board = &pdev->dev;

	return navio2_history_probe(board) ?: navio2_pwm_probe(board) ?:
	       navio2_rcio_probe(board) ?: navio2_leds_probe(board) ?:
	       navio2_spi_probe(board) ?: navio2_i2c_probe(board);
}

static struct platform_driver navio2_driver = { .driver.name = "navio2" };

static int __init navio2_init(void)
{
	navio2_board = platform_create_bundle(&navio2_driver, navio2_probe, NULL, 0, NULL, 0);
	return PTR_ERR_OR_ZERO(navio2_board);
}

static void __exit navio2_exit(void)
{
	platform_device_unregister(navio2_board);
	platform_driver_unregister(&navio2_driver);
}

module_init(navio2_init);
module_exit(navio2_exit);
MODULE_DESCRIPTION("A simulated Navio2 autopilot board");
MODULE_LICENSE("GPL");
