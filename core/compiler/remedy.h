/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a deviation into words, with the change to its template that would accept it. */
#ifndef ELLIPSIS_REMEDY_H
#define ELLIPSIS_REMEDY_H

#include "../port.h"

#define ELL_REMEDY_SIZE	2560

/* All three are printable ASCII, whatever the fields held. */
struct ell_remedy {
	char seen[ELL_REMEDY_SIZE];	/* the value, as a template would spell it */
	char cause[ELL_REMEDY_SIZE];
	char change[ELL_REMEDY_SIZE];
};

/*
 * @fields are a deviation record's, from reason= on, and may be cut short. For
 * an argument or a result, seen= may have several values, as in "5|9" or "5..9".
 */
void ell_remedy_find(const char *fields, struct ell_remedy *remedy);

#endif
