/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ArduPilot has and the paper's workload lacks: parameters, scripts, a GPS on a
 * serial port, and a radio on UDP. The stand-in has them only if $STAND_IN_HOME is set.
 */
#ifndef ELLIPSIS_WORKLOADS_EQUIPMENT_H
#define ELLIPSIS_WORKLOADS_EQUIPMENT_H

#include <stdbool.h>

/* Return whether there is any. */
bool equipment_open(void);
/* Prints what the GPS and the radio have sent. */
void equipment_serve(long iteration);

#endif
