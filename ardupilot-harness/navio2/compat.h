/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that the board is built for, 5.10 and 6.12. */
#ifndef NAVIO2_COMPAT_H
#define NAVIO2_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#include <asm/unaligned.h>

#define devm_spi_alloc_host		devm_spi_alloc_master
#define spi_get_chipselect(spi, index)	((void)(index), (spi)->chip_select)
#define SPIDEV_PART			"spidev"
#else
#include <linux/unaligned.h>

/* spidev binds only to the names of certain parts, of which this is one. */
#define SPIDEV_PART			"dh2228fv"
#endif

#endif
