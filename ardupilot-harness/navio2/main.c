// SPDX-License-Identifier: GPL-2.0
/* A simulated Navio2 on a quadcopter, for guests only: as much as ArduCopter needs to fly. */

#include <linux/module.h>
#include <linux/platform_device.h>

#include "navio2.h"

bool navio2_instant;
module_param_named(instant, navio2_instant, bool, 0444);
MODULE_PARM_DESC(instant, "Buses take no time, there is no rcio_worker, and the vehicle lies still");

struct proc_dir_entry *navio2_folder;
static struct platform_device *navio2_board;

static void folder_remove(void *unused)
{
	proc_remove(navio2_folder);
}

static int folder_probe(struct device *board)
{
	navio2_folder = proc_mkdir("navio2", NULL);
	return navio2_folder ? devm_add_action_or_reset(board, folder_remove, NULL) : -ENOMEM;
}

static int __init navio2_probe(struct platform_device *pdev)
{
	struct device *board = &pdev->dev;

	return folder_probe(board) ?: navio2_vehicle_probe() ?: navio2_radio_probe() ?:
	       navio2_history_probe(board) ?: navio2_pwm_probe(board) ?:
	       navio2_leds_probe(board) ?: navio2_spi_probe(board) ?: navio2_i2c_probe(board) ?:
	       navio2_rcio_probe(board);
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
