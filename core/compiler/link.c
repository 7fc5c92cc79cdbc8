// SPDX-License-Identifier: GPL-2.0

#include "../fit.h"
#include "../names.h"
#include "link.h"

u16 ell_draft_find(const struct ell_draft *draft, const char *label)
{
	for (u32 i = 1; i < draft->tpl->step_count; i++)
		if (!strcmp(draft->tpl->steps[i].label, label))
			return i;
	return 0;
}

static bool values_overlap(const struct ell_template *tpl, struct ell_slice a,
			   struct ell_slice b)
{
	for (int i = 0; i < a.count; i++) {
		for (int j = 0; j < b.count; j++) {
			const struct ell_range *x = &tpl->ranges[a.first + i];
			const struct ell_range *y = &tpl->ranges[b.first + j];

			if (y->low - x->low <= x->span || x->low - y->low <= y->span)
				return true;
		}
	}
	return !a.count || !b.count;
}

static bool is_at_host(const struct ell_template *tpl, const struct ell_step *host,
		       const struct ell_step *other)
{
	return host->flags & ELL_STEP_HOST &&
	       ell_same_host(tpl->pool + host->address.first, tpl->pool + other->address.first,
			     other->address.count);
}

static bool steps_overlap(const struct ell_template *tpl,
			  const struct ell_step *a, const struct ell_step *b)
{
	if (a->nr != b->nr)
		return false;
	for (int field = 0; field < ELL_FIELDS; field++)
		if (!values_overlap(tpl, a->value[field], b->value[field]))
			return false;
	if (a->file.count && b->file.count &&
	    !ell_patterns_overlap(ell_step_file(tpl, a), ell_step_file(tpl, b)))
		return false;
	return (a->flags | b->flags) & ELL_STEP_ANY_ADDRESS || is_at_host(tpl, a, b) ||
	       is_at_host(tpl, b, a) ||
	       (a->address.count == b->address.count &&
		!memcmp(tpl->pool + a->address.first, tpl->pool + b->address.first,
			a->address.count));
}

static bool add_edge(struct ell_draft *draft, u16 from, u16 to)
{
	struct ell_template *tpl = draft->tpl;
	struct ell_slice *edges = &tpl->steps[from].edges;
	struct ell_lexer *lex = &draft->lex;

	for (int i = 0; i < edges->count; i++) {
		u16 other = tpl->edges[edges->first + i];

		if (other == to)
			return true;
		if (other && to && steps_overlap(tpl, &tpl->steps[other], &tpl->steps[to]))
			return ell_lex_fail(lex, "ambiguous: the steps on lines %u and %u can both come next, and accept the same call",
					    draft->steps[other].line, draft->steps[to].line);
	}
	if (edges->count == ELL_MAX_FAN_OUT)
		return ell_lex_fail(lex, "a step has at most %d successors", ELL_MAX_FAN_OUT);
	if (tpl->edge_count == ELL_MAX_EDGES)
		return ell_lex_fail(lex, "a template has at most %d edges", ELL_MAX_EDGES);
	tpl->edges[tpl->edge_count++] = to;
	edges->count++;
	return true;
}

/* Itself if it repeats, then the next line, and on past any that is optional. */
static bool add_usual_edges(struct ell_draft *draft, u16 from)
{
	const struct ell_template *tpl = draft->tpl;

	if (tpl->steps[from].most > 1 && !add_edge(draft, from, from))
		return false;
	for (u32 to = from + 1; to < tpl->step_count; to++) {
		if (!add_edge(draft, from, to))
			return false;
		if (!draft->steps[to].optional)
			return true;
	}
	return !from || add_edge(draft, from, 0);
}

static bool add_edges(struct ell_draft *draft, u16 from)
{
	const struct ell_slice arrows = draft->steps[from].arrows;
	struct ell_lexer *lex = &draft->lex;

	lex->line = draft->steps[from].line;
	draft->tpl->steps[from].edges.first = draft->tpl->edge_count;
	if (!arrows.count)
		return add_usual_edges(draft, from);

	for (int i = 0; i < arrows.count; i++) {
		const struct ell_arrow *arrow = &draft->arrows[arrows.first + i];
		u16 to = ell_draft_find(draft, arrow->target);

		lex->line = arrow->line;
		if (!to && strcmp(arrow->target, "end") != 0)
			return ell_lex_fail(lex, "no step has the label '%s'", arrow->target);
		if (!to && !from)
			return ell_lex_fail(lex, "'start' cannot lead to 'end': an empty iteration is always accepted");
		if (to == from && draft->tpl->steps[to].most == 1)
			return ell_lex_fail(lex, "'%s' follows itself, so it needs times=, as in times=1..8",
					    arrow->target);
		if (!add_edge(draft, from, to))
			return false;
	}
	return true;
}

/* Return a step that no path joins to step 0 in this direction, or 0. */
static u16 find_stranded(const struct ell_template *tpl, bool forwards)
{
	bool joined[ELL_MAX_STEPS + 1] = { true }, grew = true;

	while (grew) {
		grew = false;
		for (u32 from = 0; from < tpl->step_count; from++) {
			const struct ell_slice edges = tpl->steps[from].edges;

			for (int i = 0; i < edges.count; i++) {
				u16 to = tpl->edges[edges.first + i];
				u32 near = forwards ? from : to, far = forwards ? to : from;

				if (joined[near] && !joined[far])
					joined[far] = grew = true;
			}
		}
	}
	for (u32 i = 1; i < tpl->step_count; i++)
		if (!joined[i])
			return i;
	return 0;
}

bool ell_draft_link(struct ell_draft *draft)
{
	for (u32 from = 0; from < draft->tpl->step_count; from++)
		if (!add_edges(draft, from))
			return false;

	for (int forwards = 1; forwards >= 0; forwards--) {
		u16 step = find_stranded(draft->tpl, forwards);

		draft->lex.line = draft->steps[step].line;
		if (step)
			return ell_lex_fail(&draft->lex, "no path leads from %s",
					    forwards ? "the start to this step" :
						       "this step to the end");
	}
	return true;
}
