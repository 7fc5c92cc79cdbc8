/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_AUDITCTL_LOAD_H
#define ELLIPSIS_AUDITCTL_LOAD_H

/* Load a template, or all of a folder's. If one is refused, none is loaded. */
void load_templates(const char *path);

#endif
