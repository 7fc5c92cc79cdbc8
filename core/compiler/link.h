/* SPDX-License-Identifier: GPL-2.0 */
/* The second half of compiling: from steps that name each other to an automaton. */
#ifndef ELLIPSIS_LINK_H
#define ELLIPSIS_LINK_H

#include "lex.h"

struct ell_draft_step {
	unsigned int line;
	bool optional;			/* its "times" starts at 0 */
	struct ell_slice arrows;	/* none means the usual successors */
};

struct ell_arrow {
	unsigned int line;
	char target[ELL_LABEL_SIZE];
};

/* A template that has all but its edges. */
struct ell_draft {
	struct ell_lexer lex;
	struct ell_template *tpl;
	struct ell_draft_step steps[ELL_MAX_STEPS + 1];
	struct ell_arrow arrows[ELL_MAX_EDGES];
	u32 arrow_count;
	u32 opens;			/* steps at which one is held */
};

/* Return the step with this label, or 0. */
u16 ell_draft_find(const struct ell_draft *draft, const char *label);
bool ell_draft_link(struct ell_draft *draft);

#endif
