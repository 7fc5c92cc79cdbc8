// SPDX-License-Identifier: GPL-2.0

#include <arpa/inet.h>
#include <ctype.h>

#include "../names.h"
#include "options.h"

static const char *const options[ELL_OPTIONS] = {
	"a0", "a1", "a2", "a3", "exit", "addr", "times", "descriptors", "file",
};

bool ell_need_version_2(struct ell_draft *draft, const char *what)
{
	return draft->tpl->version > 1 ||
	       ell_lex_fail(&draft->lex, "%s needs 'ellipsis-template 2'", what);
}

bool ell_add_to_pool(struct ell_draft *draft, struct ell_slice *slice, const void *data, size_t size)
{
	struct ell_template *tpl = draft->tpl;
	int room = tpl->version == 1 ? ELL_MAX_ADDRESS_POOL : ELL_MAX_POOL;

	if (tpl->pool_size + size > (size_t)room)
		return ell_lex_fail(&draft->lex, "a template has at most %d bytes of addresses%s", room,
				    tpl->version == 1 ? "" : " and names");
	*slice = (struct ell_slice){ tpl->pool_size, size };
	memcpy(tpl->pool + tpl->pool_size, data, size);
	tpl->pool_size += size;
	return true;
}

static bool is_new(struct ell_lexer *lex, int option, unsigned int *seen)
{
	if (*seen & BIT(option))
		return ell_lex_fail(lex, "'%s' is given twice", options[option]);
	*seen |= BIT(option);
	return true;
}

static bool parse_value(struct ell_draft *draft, struct ell_slice *slice,
			enum ell_unit unit, char *text)
{
	struct ell_template *tpl = draft->tpl;
	struct ell_lexer *lex = &draft->lex;

	if (!strcmp(text, "*"))
		return true;
	slice->first = tpl->range_count;
	for (char *next; text; text = next) {
		u64 low, high;

		next = strchr(text, '|');
		if (next)
			*next++ = '\0';
		if (!ell_lex_range(lex, text, unit, &low, &high))
			return false;
		if (slice->count++ == ELL_MAX_CHOICES)
			return ell_lex_fail(lex, "a value has at most %d choices", ELL_MAX_CHOICES);
		if (tpl->range_count == ELL_MAX_RANGES)
			return ell_lex_fail(lex, "a template has at most %d values", ELL_MAX_RANGES);
		tpl->ranges[tpl->range_count++] = (struct ell_range){ low, high - low };
	}
	return true;
}

/* HOST:PORT or [HOST]:PORT. Return the size of the socket address, or -1. */
static int read_host(char *text, u8 *address)
{
	char *port = strrchr(text, ':'), *end;
	bool six = *text == '[' && port[-1] == ']';
	unsigned long number = strtoul(port + 1, &end, 10);

	if (strcmp(port + 1, "*") != 0 && (!isdigit((u8)port[1]) || *end || !number || number > 0xffff))
		return -1;
	port[-six] = '\0';
	memset(address, 0, ELL_SOCKADDR_IN6);
	address[0] = six ? ELL_INET6 : ELL_INET;
	address[2] = number >> 8;
	address[3] = number;
	if (inet_pton(six ? AF_INET6 : AF_INET, text + six, address + (six ? 8 : 4)) != 1)
		return -1;
	return six ? ELL_SOCKADDR_IN6 : ELL_SOCKADDR_IN;
}

static bool parse_address(struct ell_draft *draft, struct ell_step *step, char *text)
{
	bool host = draft->tpl->version > 1 && strchr(text, ':');
	u8 address[ELL_MAX_ADDRESS];
	int size = host ? read_host(text, address) : ell_lex_hex(text, address, sizeof(address));

	if (!strcmp(text, "*") && !host) {
		step->flags |= ELL_STEP_ANY_ADDRESS;
		return true;
	}
	if (size <= 0)
		return ell_lex_fail(&draft->lex, "'addr' is * or the hex of a SOCKADDR record%s",
				    draft->tpl->version == 1 ? "" :
				    ", or is like 192.0.2.1:14550 or [::1]:*");
	step->flags |= host ? ELL_STEP_HOST : 0;
	return ell_add_to_pool(draft, &step->address, address, size);
}

static bool check_pattern(struct ell_lexer *lex, char *pattern)
{
	size_t len = strlen(pattern);

	if (*pattern == '/')
		return !(strstr(pattern, "//") || strstr(pattern, "/./") || strstr(pattern, "/../") ||
			 (len > 1 && pattern[len - 1] == '/')) ||
		       ell_lex_fail(lex, "no file's path has '//', '/./' or '/../', or ends in '/'");
	for (char *c = pattern; *c; c++)
		*c = (char)tolower((u8)*c);
	return ell_pattern_is_any(pattern) || ell_is_kind(pattern) ||
	       ell_lex_fail(lex, "'%.40s' is neither an absolute path nor a kind, such as udp, pipe or timerfd",
			    pattern);
}

bool ell_parse_file(struct ell_draft *draft, struct ell_step *step, unsigned int *seen)
{
	u8 class = ell_class(&draft->tpl->classes, step->nr);
	struct ell_lexer *lex = &draft->lex;
	char pattern[ELL_PATH_SIZE];

	if (!ell_lex_eat(lex, "file=") || !ell_need_version_2(draft, "'file='") ||
	    !is_new(lex, ELL_OPTION_FILE, seen))
		return false;
	if (!(class & ELL_ON_DESCRIPTOR) && !ELL_IS_OPEN(class))
		return ell_lex_fail(lex, "'file=' is for an open, or a call on a descriptor");
	if (isspace((u8)*lex->at))
		return ell_lex_fail(lex, "'file' needs a value");
	return ell_lex_string(lex, "file", pattern, sizeof(pattern)) && check_pattern(lex, pattern) &&
	       ell_add_to_pool(draft, &step->file, pattern, strlen(pattern) + 1);
}

static bool parse_descriptors(struct ell_draft *draft, struct ell_step *step, const char *text)
{
	if (!ell_need_version_2(draft, "'descriptors='"))
		return false;
	if (!(ell_class(&draft->tpl->classes, step->nr) & ELL_ON_DESCRIPTOR))
		return ell_lex_fail(&draft->lex, "'descriptors=' is for a call on a descriptor");
	step->descriptors = *text - '0';
	return (step->descriptors && step->descriptors <= ELL_MAX_DESCRIPTORS && !text[1]) ||
	       ell_lex_fail(&draft->lex, "'descriptors' is 1 to %d", ELL_MAX_DESCRIPTORS);
}

static bool parse_times(struct ell_lexer *lex, struct ell_step *step, char *text)
{
	u64 least, most;

	if (!ell_lex_range(lex, text, ELL_COUNT, &least, &most))
		return false;
	step->least = least;
	step->most = most;
	return most || ell_lex_fail(lex, "a step with times=0 can never occur");
}

bool ell_parse_option(struct ell_draft *draft, struct ell_step *step, unsigned int *seen)
{
	struct ell_lexer *lex = &draft->lex;
	char *value = strchr(lex->word, '=');
	int option;

	if (value)
		*value++ = '\0';
	option = ell_lex_find(options, ELL_OPTION_FILE, lex->word);
	if (!value || option < 0)
		return ell_lex_fail(lex, "'%.40s' is not a0= to a3=, exit=, addr=, times=, %sfull or ->",
				    lex->word,
				    draft->tpl->version == 1 ? "" : "file=, descriptors=, replaceable, ");
	if (!is_new(lex, option, seen))
		return false;

	switch (option) {
	case ELL_OPTION_ADDR:
		return parse_address(draft, step, value);
	case ELL_OPTION_TIMES:
		return parse_times(lex, step, value);
	case ELL_OPTION_DESCRIPTORS:
		return parse_descriptors(draft, step, value);
	default:
		return parse_value(draft, &step->value[option],
				   option == ELL_EXIT ? ELL_SIGNED : ELL_UNSIGNED, value);
	}
}
