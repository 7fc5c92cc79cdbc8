/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While auditd is stalled or gone, kauditd parks records in two queues, and drops
 * what is past the backlog's limit. That would be all that we have let into the
 * reserve, so we park those for it.
 */
#ifndef ELLIPSIS_STOCK_PARKING_H
#define ELLIPSIS_STOCK_PARKING_H

int ell_parking_init(void);
void ell_parking_exit(void);

#endif
