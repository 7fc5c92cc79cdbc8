// SPDX-License-Identifier: GPL-2.0

#include <arpa/inet.h>

#include "../limits.h"
#include "../text.h"
#include "lex.h"
#include "remedy.h"

#define VALUE_SIZE	512
#define SPELLED_SIZE	1100

struct value {
	u8 data[VALUE_SIZE];
	size_t size;
};

/* A record's fields, each as a template would spell it. One that is absent is empty. */
struct fields {
	char reason[SPELLED_SIZE];
	char step[SPELLED_SIZE];
	char field[SPELLED_SIZE];
	char seen[SPELLED_SIZE];
	char expected[SPELLED_SIZE];
	char file[SPELLED_SIZE];
	char descriptor[SPELLED_SIZE];
};

/* Audit writes a string in quotes or, if that is not safe, in hex. */
static void read_field(const char *fields, const char *name, struct value *value)
{
	size_t len = strlen(name);
	const char *at = fields;
	char hex[2 * VALUE_SIZE];
	int size;

	memset(value, 0, sizeof(*value));
	while (strncmp(at, name, len) != 0 || at[len] != '=') {
		at = strchr(at, ' ');
		if (!at++)
			return;
	}
	at += len + 1;
	if (*at == '"') {
		len = strcspn(++at, "\"");
		value->size = len < VALUE_SIZE ? len : VALUE_SIZE - 1;
		memcpy(value->data, at, value->size);
		return;
	}
	len = strcspn(at, " ");
	len = (len < sizeof(hex) ? len : sizeof(hex) - 1) & ~(size_t)1;
	memcpy(hex, at, len);
	hex[len] = '\0';
	size = ell_lex_hex(hex, value->data, VALUE_SIZE - 1);
	value->size = size < 0 ? 0 : size;
}

static bool is_plain(u8 c)
{
	return c > ' ' && c < 0x7f && c != '"' && c != '\\' && c != '#';
}

static void spell(const struct value *value, char *out)
{
	struct ell_text text = ell_text_begin(out, SPELLED_SIZE);
	const char *quote = "";

	for (size_t i = 0; i < value->size; i++)
		if (!is_plain(value->data[i]))
			quote = "\"";
	ell_text_add(&text, quote);
	for (size_t i = 0; i < value->size; i++) {
		u8 c = value->data[i];

		if (is_plain(c) || c == ' ' || c == '#')
			ell_text_format(&text, "%c", c);
		else
			ell_text_format(&text, "\\x%02x", c);
	}
	ell_text_add(&text, quote);
}

static void spell_address(const char *fields, const char *name, char *out)
{
	struct ell_text text = ell_text_begin(out, SPELLED_SIZE);
	char host[INET6_ADDRSTRLEN];
	u8 bytes[ELL_MAX_ADDRESS];
	struct value value;
	int size, family, port;

	read_field(fields, name, &value);
	size = ell_lex_hex((char *)value.data, bytes, sizeof(bytes));
	if (size <= 0)
		return;
	family = size < 8 || bytes[1] ? AF_UNSPEC : bytes[0];
	port = family ? bytes[2] << 8 | bytes[3] : 0;
	if (family == AF_INET && inet_ntop(family, bytes + 4, host, sizeof(host))) {
		ell_text_format(&text, "%s:", host);
	} else if (family == AF_INET6 && size >= 24 &&
		   inet_ntop(family, bytes + 8, host, sizeof(host))) {
		ell_text_format(&text, "[%s]:", host);
	} else {
		ell_text_hex(&text, bytes, size);
		return;
	}
	if (port)
		ell_text_format(&text, "%d", port);
	else
		ell_text_add(&text, "*");
}

static void spell_field(const char *fields, const char *name, char *out)
{
	struct value value;

	read_field(fields, name, &value);
	spell(&value, out);
}

static void of_value(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	ell_text_format(cause, "%s was %s, not %s", f->field, f->seen, f->expected);
	ell_text_format(change, "give step %s %s=%s|%s", f->step, f->field, f->expected, f->seen);
}

static void of_address(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	const char *port = strrchr(f->seen, ':');
	int host = port ? (int)(port + 1 - f->seen) : 0;

	ell_text_format(cause, "the address was %s", *f->seen ? f->seen : "another, or none");
	if (*f->expected)
		ell_text_format(cause, ", not %s", f->expected);
	if (host && !strncmp(f->seen, f->expected, host))
		ell_text_format(change, "give step %s addr=%.*s*", f->step, host, f->seen);
	else if (*f->seen)
		ell_text_format(change, "add a step like %s with addr=%s", f->step, f->seen);
	else
		ell_text_format(change, "give step %s addr=*", f->step);
}

static void of_file(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	if (!*f->seen || !strcmp(f->seen, "?")) {
		ell_text_format(cause, "the log cannot name the descriptor, where %s was expected",
				f->expected);
		ell_text_add(change, "record the program from its start, with its opens audited");
	} else if (!strcmp(f->field, "instance")) {
		ell_text_format(cause, "%s was not the file that the thread had used", f->seen);
		ell_text_format(change, "mark step %s replaceable", f->step);
	} else if (!strcmp(f->field, "descriptor")) {
		ell_text_format(cause, "descriptor %s (%s) was one more than the step holds",
				f->descriptor, f->seen);
		ell_text_format(change, "raise descriptors= of step %s, or leave it out", f->step);
	} else {
		ell_text_format(cause, "the file was %s, not %s", f->seen, f->expected);
		ell_text_format(change, "add a step like %s with file=%s", f->step, f->seen);
	}
}

static void add_call(struct ell_text *text, const struct fields *f)
{
	ell_text_format(text, "%s%s%s", f->seen, *f->file ? " file=" : "", f->file);
}

static void of_syscall(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	add_call(cause, f);
	ell_text_format(cause, " came in place of %s", f->expected);
	ell_text_add(change, "let a step '");
	add_call(change, f);
	ell_text_format(change, "' come where step %s can", f->step);
}

static void of_missing(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	if (!strcmp(f->seen, "end")) {
		ell_text_format(cause, "the iteration ended with a %s too few", f->expected);
		ell_text_format(change, "let 'end' come where step %s can, or lower its times=",
				f->step);
		return;
	}
	ell_text_format(cause, "%s was skipped, and next came ", f->expected);
	add_call(cause, f);
	ell_text_format(change, "let what follows step %s also come in its place", f->step);
}

static void of_extra(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	add_call(cause, f);
	if (*f->step) {
		ell_text_add(cause, " came once too often");
		ell_text_format(change, "raise times= of step %s, and the template's length",
				f->step);
		return;
	}
	ell_text_add(cause, " came after the last step");
	ell_text_add(change, "let a step '");
	add_call(change, f);
	ell_text_add(change, "' come before 'end'");
}

static void of_time(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	bool of_period = !strcmp(f->reason, "early") || !strcmp(f->reason, "late");
	bool above = !strcmp(f->reason, "slow") || !strcmp(f->reason, "late");
	const char *what = of_period ? "period" : "duration";
	const char *dots = strstr(f->expected, "..");

	ell_text_format(cause, "the %s was %s, not %s", what, f->seen, f->expected);
	if (dots && above)
		ell_text_format(change, "set '%s %.*s..%s', or ", what, (int)(dots - f->expected),
				f->expected, f->seen);
	else if (dots)
		ell_text_format(change, "set '%s %s%s', or ", what, f->seen, dots);
	ell_text_add(change, "learn the timing with 'ellipsis profile --retime'");
}

static void of_records(const struct fields *f, struct ell_text *cause, struct ell_text *change)
{
	ell_text_add(cause, "the call had records that cannot be held");
	ell_text_format(change, "mark step %s full", f->step);
}

#define UNLESS_ENDLESS \
	"none, unless it never reaches a boundary: then name one with 'ellipsis profile --boundary'"

/* A reason has a function if its words depend on the other fields. */
static const struct {
	const char *reason;
	void (*explain)(const struct fields *f, struct ell_text *cause, struct ell_text *change);
	const char *cause, *change;
} reasons[] = {
	{ "syscall", .explain = of_syscall },
	{ "argument", .explain = of_value },
	{ "result", .explain = of_value },
	{ "address", .explain = of_address },
	{ "file", .explain = of_file },
	{ "missing", .explain = of_missing },
	{ "extra", .explain = of_extra },
	{ "slow", .explain = of_time },
	{ "fast", .explain = of_time },
	{ "early", .explain = of_time },
	{ "late", .explain = of_time },
	{ "records", .explain = of_records },
	{ "identity", NULL, "its credentials, parent, terminal or path changed, or a rule key was new",
	  "none in the template: keep those steady, and use at most 7 rule keys" },
	{ "clock", NULL, "the wall clock was stepped",
	  "none in the template: slew the clock, or step it less often" },
	{ "overflow", NULL, "its ring filled before the worker ran, or events were lost",
	  "none in the template: raise the module's ring_kb or priority" },
	{ "age", NULL, "it blocked in mid-iteration",
	  "make the call in which it blocks a boundary, or raise max-age" },
	{ "flush", NULL, "it was in mid-iteration at a flush", UNLESS_ENDLESS },
	{ "bind", NULL, "it was in mid-iteration when it was bound", UNLESS_ENDLESS },
	{ "unbind", NULL, "it was in mid-iteration when it was unbound", UNLESS_ENDLESS },
};

void ell_remedy_find(const char *fields, struct ell_remedy *remedy)
{
	struct ell_text cause = ell_text_begin(remedy->cause, sizeof(remedy->cause));
	struct ell_text change = ell_text_begin(remedy->change, sizeof(remedy->change));
	struct fields f;
	size_t i = 0;

	spell_field(fields, "reason", f.reason);
	spell_field(fields, "step", f.step);
	spell_field(fields, "field", f.field);
	spell_field(fields, "file", f.file);
	spell_field(fields, "descriptor", f.descriptor);
	if (!strcmp(f.reason, "address")) {
		spell_address(fields, "seen", f.seen);
		spell_address(fields, "expected", f.expected);
	} else {
		spell_field(fields, "seen", f.seen);
		spell_field(fields, "expected", f.expected);
	}
	snprintf(remedy->seen, sizeof(remedy->seen), "%s", f.seen);

	if (*f.step)
		ell_text_format(&cause, "at step %s, ", f.step);
	while (i < ARRAY_SIZE(reasons) && strcmp(reasons[i].reason, f.reason) != 0)
		i++;
	if (i == ARRAY_SIZE(reasons)) {
		ell_text_format(&cause, "the reason was '%s'", f.reason);
		ell_text_add(&change, "none is known to this version of Ellipsis");
	} else if (reasons[i].explain) {
		reasons[i].explain(&f, &cause, &change);
	} else {
		ell_text_add(&cause, reasons[i].cause);
		ell_text_add(&change, reasons[i].change);
	}
}
