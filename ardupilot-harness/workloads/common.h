/* SPDX-License-Identifier: GPL-2.0 */
/* What the workloads share: a clock, and the files of a Navio2. */
#ifndef ELLIPSIS_WORKLOADS_COMMON_H
#define ELLIPSIS_WORKLOADS_COMMON_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS	1000000LL
#define NS_PER_S	1000000000LL

#define PWM_CHANNELS	14
#define PWM_FILE	"sys/class/pwm/pwmchip0/pwm%d/%s"

/* The board's files are below this folder. */
extern const char *board_root;

int64_t now(void);
struct timespec to_timespec(int64_t ns);
void sleep_until(int64_t ns);

/* These end the program if they fail. */
long number_from(const char *text, long least, long most);
void run_as(const char *name, int fifo_priority);
/* A file that the board lacks is made, as an ordinary file with a number in it. */
__attribute__((format(printf, 2, 3))) int board_open(int flags, const char *format, ...);

#endif
