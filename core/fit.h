/* SPDX-License-Identifier: GPL-2.0 */
/* What is asked of a template apart from any iteration: of a thread, a file, a peer or a call. */
#ifndef ELLIPSIS_FIT_H
#define ELLIPSIS_FIT_H

#include "template.h"

/* Whether one thread could bind to both. */
bool ell_template_same_thread(const struct ell_template *a, const struct ell_template *b);
/* @container is empty on the host. */
bool ell_template_binds_in(const struct ell_template *tpl, const char *container);

/* Whether @address has the family and the host of @host, and its port unless that is 0. */
bool ell_same_host(const u8 *host, const u8 *address, size_t len);

bool ell_template_holds_open(const struct ell_template *tpl, u32 nr, const char *name);

/* A bit for each condition that a call on this file can meet. @name may be NULL. */
u8 ell_template_conditions_for(const struct ell_template *tpl, const char *name);
/* 1 if the call is a boundary and 0 if not, or -1 if no condition is about it. */
int ell_template_is_boundary(const struct ell_template *tpl, u32 nr, const unsigned long *argv,
			     u8 conditions);

#endif
