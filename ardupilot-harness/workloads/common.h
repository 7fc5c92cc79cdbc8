/* SPDX-License-Identifier: GPL-2.0 */
/* What the workloads share: a clock, and the files of a Navio2. */
#ifndef ELLIPSIS_WORKLOADS_COMMON_H
#define ELLIPSIS_WORKLOADS_COMMON_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_MS	1000000LL
#define NS_PER_S	1000000000LL

#define PWM_CHANNELS	14
#define PWM_FILE	"sys/class/pwm/pwmchip0/pwm%d/%s"

/* Only the simulated board has this file, so a real board's outputs are never touched. */
#define BOARD_UPDATES	"/proc/navio2/updates"

/* Without that board, ordinary files below /run/navio2 stand for its nodes. */
bool board_is_simulated(void);

int64_t now(void);
struct timespec to_timespec(int64_t ns);
void sleep_until(int64_t ns);

/* These end the program if they fail. */
long number_from(const char *text, long least, long most);
void run_as(const char *name, int fifo_priority);
/* A file that the board lacks is made, as an ordinary file with a number in it. */
__attribute__((format(printf, 2, 3))) int board_open(int flags, const char *format, ...);

#endif
