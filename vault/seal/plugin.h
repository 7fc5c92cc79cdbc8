/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_SEAL_PLUGIN_H
#define ELLIPSIS_SEAL_PLUGIN_H

/* Seal the records on standard input until it ends. @trace is as for links_start(). */
void plugin_run(int trace);

#endif
