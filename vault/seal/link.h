/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread for each vault sends it what is durable in the log, from wherever the
 * vault says that it has got to. So a vault never has a block that we could lose.
 */
#ifndef ELLIPSIS_SEAL_LINK_H
#define ELLIPSIS_SEAL_LINK_H

#include "chain.h"

/* If @trace is a descriptor, each acknowledgement is written to it. */
void links_start(struct position end, int trace);
void links_publish(struct position end);
struct delivered links_delivered(void);
/*
 * Wait, but not for long, until each vault has everything, or has failed one more try.
 * One that lacks the last seal takes the board for silenced.
 */
void links_drain(void);
void links_print_status(void);
/* @vault is HOST or HOST:PORT. NULL is the only one, or without a budget all. */
void links_set_budget(const char *vault, u64 budget);

#endif
