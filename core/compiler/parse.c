// SPDX-License-Identifier: GPL-2.0

#include "../names.h"
#include "options.h"
#include "parse.h"

enum keyword {
	NAME, EXE, THREAD, ARCH, BOUNDARY, DURATION, PERIOD, LENGTH, START, CONTAINER, KEYWORDS
};

static const char *const keywords[KEYWORDS] = {
	"name", "exe", "thread", "arch", "boundary", "duration", "period", "length", "start",
	"container",
};

static bool need_word(struct ell_lexer *lex, const char *what)
{
	return ell_lex_word(lex) || ell_lex_fail(lex, "%s is missing", what);
}

static bool parse_version(struct ell_lexer *lex, struct ell_template *tpl)
{
	u64 low, high;

	if (!ell_lex_line(lex) || !ell_lex_word(lex) ||
	    strcmp(lex->word, "ellipsis-template") != 0)
		return ell_lex_fail(lex, "a template begins with 'ellipsis-template 1' or 'ellipsis-template %d'",
				    ELL_TEXT_VERSION);
	if (!need_word(lex, "the version") ||
	    !ell_lex_range(lex, lex->word, ELL_UNSIGNED, &low, &high))
		return false;
	if (!low || low != high || low > ELL_TEXT_VERSION)
		return ell_lex_fail(lex, "this Ellipsis reads templates of version 1 to %d, not %llu",
				    ELL_TEXT_VERSION, high);
	tpl->version = low;
	return true;
}

static bool parse_syscall(struct ell_draft *draft, u32 *nr)
{
	struct ell_lexer *lex = &draft->lex;
	const char *prefix = "syscall-";
	int found = ell_syscall_find(draft->tpl->abi, lex->word);
	u64 low, high;

	*nr = found;
	if (found >= 0)
		return true;
	if (strncmp(lex->word, prefix, strlen(prefix)) != 0)
		return ell_lex_fail(lex, "'%.40s' is neither a keyword nor a syscall of %s",
				    lex->word, ell_abi_name(draft->tpl->abi));
	if (!ell_lex_range(lex, lex->word + strlen(prefix), ELL_UNSIGNED, &low, &high))
		return false;
	*nr = low;
	return (low == high && low <= U32_MAX) || ell_lex_fail(lex, "not a syscall number");
}

static bool parse_arrows(struct ell_draft *draft)
{
	struct ell_slice *arrows = &draft->steps[draft->tpl->step_count - 1].arrows;
	struct ell_lexer *lex = &draft->lex;

	if (!arrows->count)
		arrows->first = draft->arrow_count;
	if (!need_word(lex, "a label after '->'"))
		return false;
	do {
		struct ell_arrow *arrow = &draft->arrows[draft->arrow_count];
		size_t len = strlen(lex->word);

		if (draft->arrow_count == ELL_MAX_EDGES)
			return ell_lex_fail(lex, "a template has at most %d edges", ELL_MAX_EDGES);
		if (len >= sizeof(arrow->target))
			return ell_lex_fail(lex, "no step has the label '%.40s'", lex->word);
		memcpy(arrow->target, lex->word, len + 1);
		arrow->line = lex->line;
		draft->arrow_count++;
		arrows->count++;
	} while (ell_lex_word(lex));
	return true;
}

static bool parse_arch(struct ell_lexer *lex, struct ell_template *tpl)
{
	if (!need_word(lex, "the architecture"))
		return false;
	for (tpl->abi = 0; tpl->abi < ELL_ABIS; tpl->abi++) {
		if (!strcmp(lex->word, ell_abi_name(tpl->abi))) {
			ell_classes_init(&tpl->classes, tpl->abi);
			return true;
		}
	}
	return ell_lex_fail(lex, "'arch' is aarch64, arm or x86_64, not '%.40s'", lex->word);
}

/* Read a syscall's conditions, up to the next syscall. Return false at the end of the line. */
static bool parse_conditions(struct ell_draft *draft, struct ell_step *step, unsigned int *seen)
{
	struct ell_lexer *lex = &draft->lex;

	for (;;) {
		if (ell_parse_file(draft, step, seen))
			continue;
		if (!ell_lex_word(lex))
			return false;
		if (!strchr(lex->word, '='))
			return true;
		if (!ell_need_version_2(draft, "a boundary with conditions") ||
		    !ell_parse_option(draft, step, seen))
			return false;
	}
}

static bool add_boundary(struct ell_draft *draft, const struct ell_step *step, unsigned int seen)
{
	const unsigned int known = (BIT(ELL_EXIT) - 1) | BIT(ELL_OPTION_FILE);
	struct ell_template *tpl = draft->tpl;
	struct ell_lexer *lex = &draft->lex;

	if (step->nr >= ELL_SYSCALLS)
		return ell_lex_fail(lex, "syscall %u cannot be a boundary", step->nr);
	if (seen & ~known || (step->file.count && ELL_IS_OPEN(ell_class(&tpl->classes, step->nr))))
		return ell_lex_fail(lex, "a boundary is judged as it begins, by a0= to a3= and its descriptor's file=");
	if ((seen ? tpl->condition_count : tpl->boundary_count) == ELL_MAX_BOUNDARIES)
		return ell_lex_fail(lex, "at most %d boundaries can be added", ELL_MAX_BOUNDARIES);
	if (seen)
		tpl->conditions[tpl->condition_count++] = *step;
	else
		tpl->boundaries[tpl->boundary_count++] = step->nr;
	return true;
}

static bool parse_boundaries(struct ell_draft *draft)
{
	bool more = need_word(&draft->lex, "a syscall");

	while (more) {
		struct ell_step step = { 0 };
		unsigned int seen = 0;

		if (!parse_syscall(draft, &step.nr))
			return false;
		more = parse_conditions(draft, &step, &seen);
		if (!add_boundary(draft, &step, seen))
			return false;
	}
	return !ell_lex_failed(&draft->lex);
}

static bool parse_container(struct ell_draft *draft)
{
	char pattern[ELL_PATH_SIZE];

	return ell_need_version_2(draft, "'container'") &&
	       ell_lex_string(&draft->lex, "container", pattern, ELL_PATH_SIZE) &&
	       (*pattern == '/' || ell_pattern_is_any(pattern) ||
		ell_lex_fail(&draft->lex, "'container' is *, or a path as the log has it")) &&
	       ell_add_to_pool(draft, &draft->tpl->container, pattern, strlen(pattern) + 1);
}

static bool parse_window(struct ell_lexer *lex, struct ell_window *window)
{
	if (!need_word(lex, "a range of times"))
		return false;
	if (!strstr(lex->word, ".."))
		return ell_lex_fail(lex, "a time is never exact: give a range, as in ..2ms or 1ms..2ms");
	return ell_lex_range(lex, lex->word, ELL_TIME, &window->least, &window->most);
}

static bool parse_length(struct ell_lexer *lex, struct ell_template *tpl)
{
	u64 low, high;

	if (!need_word(lex, "the length") ||
	    !ell_lex_range(lex, lex->word, ELL_COUNT, &low, &high))
		return false;
	tpl->length = high;
	return (high && !low) || ell_lex_fail(lex, "'length' is an upper bound, as in ..100");
}

static bool parse_keyword(struct ell_draft *draft, enum keyword keyword)
{
	struct ell_template *tpl = draft->tpl;
	struct ell_lexer *lex = &draft->lex;

	switch (keyword) {
	case NAME:
		if (!ell_lex_string(lex, "name", tpl->name, sizeof(tpl->name)))
			return false;
		if (!strcmp(tpl->name, "all"))
			return ell_lex_fail(lex, "the name 'all' is taken by --ellipsis-unload");
		return (tpl->name[0] && ell_is_word(tpl->name)) ||
		       ell_lex_fail(lex, "a name has only letters, digits and _-.+");
	case EXE:
		return ell_lex_string(lex, "exe", tpl->exe, sizeof(tpl->exe)) &&
		       (tpl->exe[0] == '/' || ell_lex_fail(lex, "'exe' is an absolute path"));
	case THREAD:
		return ell_lex_string(lex, "thread", tpl->comm, sizeof(tpl->comm));
	case ARCH:
		return parse_arch(lex, tpl);
	case BOUNDARY:
		return parse_boundaries(draft);
	case CONTAINER:
		return parse_container(draft);
	case DURATION:
		return parse_window(lex, &tpl->duration);
	case PERIOD:
		return parse_window(lex, &tpl->period);
	case LENGTH:
		return parse_length(lex, tpl);
	default:
		draft->steps[0].line = lex->line;
		if (!ell_lex_word(lex) || strcmp(lex->word, "->") != 0)
			return ell_lex_fail(lex, "'start' is followed by '->' and labels");
		return parse_arrows(draft);
	}
}

static bool parse_label(struct ell_draft *draft, char *label)
{
	struct ell_lexer *lex = &draft->lex;
	size_t len = strlen(lex->word);

	if (lex->word[len - 1] != ':')
		return true;
	lex->word[len - 1] = '\0';
	if (len == 1 || len > ELL_LABEL_SIZE || !ell_is_word(lex->word))
		return ell_lex_fail(lex, "a label is 1 to %d letters, digits and _-.+",
				    ELL_LABEL_SIZE - 1);
	if (!strcmp(lex->word, "end") || ell_draft_find(draft, lex->word))
		return ell_lex_fail(lex, "the label '%s' is taken", lex->word);
	memcpy(label, lex->word, len);
	return need_word(lex, "the syscall");
}

static bool check_reducible(struct ell_draft *draft, const struct ell_step *step)
{
	u8 class = ell_class(&draft->tpl->classes, step->nr);
	const char *pattern = ell_step_file(draft->tpl, step);
	struct ell_lexer *lex = &draft->lex;

	if (step->flags & ELL_STEP_FULL || class & ELL_HARMLESS)
		return true;
	if (draft->tpl->version == 1 || !(ELL_IS_OPEN(class) || ELL_IS_CLOSE(class)))
		return ell_lex_fail(lex, "this syscall is never reduced: add 'full' to expect it");
	if (!pattern || ell_pattern_is_any(pattern))
		return ell_lex_fail(lex, "an open or a close is reduced only if it names its file: add 'file=', or 'full'");
	draft->opens += ELL_IS_OPEN(class);
	return draft->opens <= ELL_MAX_OPENS ||
	       ell_lex_fail(lex, "at most %d opens can be reduced: use a pattern, or add 'full'",
			    ELL_MAX_OPENS);
}

static bool parse_step(struct ell_draft *draft)
{
	struct ell_template *tpl = draft->tpl;
	struct ell_step *step = &tpl->steps[tpl->step_count];
	struct ell_lexer *lex = &draft->lex;
	unsigned int seen = 0;
	u16 index;

	if (tpl->step_count > ELL_MAX_STEPS)
		return ell_lex_fail(lex, "a template has at most %d steps", ELL_MAX_STEPS);
	if (!parse_label(draft, step->label) || !parse_syscall(draft, &step->nr))
		return false;
	index = tpl->step_count++;
	draft->steps[index].line = lex->line;
	step->most = 1;

	for (;;) {
		if (ell_parse_file(draft, step, &seen))
			continue;
		if (!ell_lex_word(lex))
			break;
		if (!strcmp(lex->word, "full"))
			step->flags |= ELL_STEP_FULL;
		else if (!strcmp(lex->word, "replaceable") && ell_need_version_2(draft, "'replaceable'"))
			step->flags |= ELL_STEP_REPLACEABLE;
		else if (!strcmp(lex->word, "->"))
			parse_arrows(draft);
		else
			ell_parse_option(draft, step, &seen);
	}
	draft->steps[index].optional = seen & BIT(ELL_OPTION_TIMES) && !step->least;
	return !ell_lex_failed(lex) && check_reducible(draft, step);
}

static bool require(struct ell_lexer *lex, unsigned int seen, unsigned int needed,
		    const char *before)
{
	for (int keyword = 0; keyword < KEYWORDS; keyword++)
		if (needed & ~seen & BIT(keyword))
			return ell_lex_fail(lex, "'%s' must come before %s", keywords[keyword], before);
	return true;
}

static bool parse_line(struct ell_draft *draft, unsigned int *seen)
{
	const unsigned int needed = BIT(NAME) | BIT(EXE) | BIT(THREAD) | BIT(ARCH);
	bool has_steps = draft->tpl->step_count > 1;
	struct ell_lexer *lex = &draft->lex;
	int keyword;

	if (!ell_lex_word(lex))
		return false;
	if (!strcmp(lex->word, "->")) {
		if (!has_steps && !(*seen & BIT(START)))
			return ell_lex_fail(lex, "'->' follows a step, or 'start'");
		return parse_arrows(draft);
	}

	keyword = ell_lex_find(keywords, KEYWORDS, lex->word);
	if (keyword < 0) {
		char what[96];

		snprintf(what, sizeof(what), "the steps, and '%.40s' is no keyword", lex->word);
		return require(lex, *seen, needed, what) && parse_step(draft);
	}
	if (*seen & BIT(keyword) && (keyword != BOUNDARY || draft->tpl->version == 1))
		return ell_lex_fail(lex, "'%s' is given twice", lex->word);
	if (has_steps)
		return ell_lex_fail(lex, "'%s' must come before the steps", lex->word);
	*seen |= BIT(keyword);
	return (keyword != BOUNDARY || require(lex, *seen, BIT(ARCH), "'boundary'")) &&
	       parse_keyword(draft, keyword);
}

static bool parse(struct ell_draft *draft)
{
	struct ell_template *tpl = draft->tpl;
	struct ell_lexer *lex = &draft->lex;
	u32 longest = 0;
	unsigned int seen = 0;

	tpl->step_count = 1;
	tpl->length = ELL_MAX_LENGTH;
	tpl->duration.most = ELL_MAX_TIME_US;
	tpl->period.most = ELL_MAX_TIME_US;

	if (!parse_version(lex, tpl))
		return false;
	while (ell_lex_line(lex) && parse_line(draft, &seen))
		;
	if (tpl->step_count == 1)
		ell_lex_fail(lex, "the template has no steps");

	for (u32 i = 1; i < tpl->step_count; i++)
		longest += tpl->steps[i].most;
	if (longest < tpl->length)
		tpl->length = longest;
	if (!draft->steps[0].line)
		draft->steps[0].line = draft->steps[1].line;
	return !ell_lex_failed(lex) && ell_draft_link(draft);
}

int ell_template_compile(const u8 *text, size_t size, u8 *table,
			 struct ell_error *error)
{
	struct ell_draft *draft = ell_alloc(sizeof(*draft));
	struct ell_template *tpl = ell_template_alloc(ELL_MAX_STEPS + 1, ELL_MAX_BOUNDARIES,
						      ELL_MAX_EDGES, ELL_MAX_RANGES, ELL_MAX_POOL, 0);
	int result = -1;

	*error = (struct ell_error){ 1, "out of memory" };
	if (draft && tpl) {
		draft->tpl = tpl;
		if (ell_lex_open(&draft->lex, text, size, error) && parse(draft))
			result = ell_template_pack(tpl, table, ELL_MAX_TABLE);
		if (result < 0)
			ell_lex_fail(&draft->lex, "the template compiles to more than %d bytes",
				     ELL_MAX_TABLE);
		ell_lex_close(&draft->lex);
	}
	ell_free(tpl);
	ell_free(draft);
	return result;
}
