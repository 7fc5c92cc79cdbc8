/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what a context has collected for the auxiliary records that can be captured. */
#ifndef ELLIPSIS_STOCK_NAMES_H
#define ELLIPSIS_STOCK_NAMES_H

#include "context.h"

/* As ell_attach_collected(). */
bool ell_names_collect(const struct audit_context *context, struct ell_collected *collected);

/*
 * For the self-test, in which the context's first name is of @inode. Find how
 * a name is laid out, and make that one's fields differ from each other.
 */
bool ell_names_learn(struct audit_context *context, const struct inode *inode);

#endif
