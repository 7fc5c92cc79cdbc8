// SPDX-License-Identifier: GPL-2.0
/* The syntax of single records. Each helper consumes text only if it fits. */

#include "scan.h"

#define NS_PER_S	1000000000LL
#define LAST_SECOND	(INT64_MAX / NS_PER_S - 1)

static inline unsigned int digit_of(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

static inline bool eat_number(struct span *s, unsigned int base, uint64_t most,
			      uint64_t *value)
{
	char *at = s->at;

	for (*value = 0; at < s->end && digit_of(*at) < base; at++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit_of(*at), value))
			return false;
	if (at == s->at || *value > most)
		return false;
	s->at = at;
	return true;
}

static bool eat_u32(struct span *s, unsigned int base, uint32_t *out)
{
	uint64_t value;
	bool fits = eat_number(s, base, UINT32_MAX, &value);

	*out = value;
	return fits;
}

static bool eat_time(struct span *s, int64_t *time)
{
	uint64_t seconds, fraction;
	const char *start;

	if (!eat_number(s, 10, LAST_SECOND, &seconds) || !eat(s, "."))
		return false;
	start = s->at;
	if (!eat_number(s, 10, UINT64_MAX, &fraction) || s->at - start > 9)
		return false;
	for (long digits = s->at - start; digits < 9; digits++)
		fraction *= 10;
	*time = (int64_t)(seconds * NS_PER_S + fraction);
	return true;
}

static enum kind kind_of(struct span type, struct span body)
{
	if (is(type, "SYSCALL"))
		return SYSCALL;
	if (is(type, "PROCTITLE"))
		return PROCTITLE;
	if (is(type, "SOCKADDR"))
		return SOCKADDR;
	if (is(type, "EOE"))
		return EOE;
	if (is(type, "KERNEL_OTHER") && eat(&body, "ellipsis=\""))
		return ELLIPSIS;
	return eat(&type, "DAEMON_") ? DAEMON : OTHER;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* Trimming twice must change nothing: a line that is left for the next block is trimmed again. */
struct span trimmed(struct span line)
{
	do {
		while (length(line) && is_blank(*line.at))
			line.at++;
	} while (eat(&line, "\xef\xbb\xbf"));
	while (length(line) && is_blank(line.end[-1]))
		line.end--;
	return line;
}

/* An empty line, or what ausearch prints between events. */
bool is_decoration(struct span line)
{
	return !length(line) || is(line, "----") || eat(&line, "time->");
}

/* A signed line of a sealed log, which is no event. */
bool is_seal(struct span line)
{
	return eat(&line, "type=UNKNOWN[1290] ") && memmem(line.at, length(line), " ellipsis=\"", 11);
}

/* A user's message and auditd's enrichment can hold anything, so they are never looked into. */
static bool has_second_header(struct span body)
{
	static const char opening[] = " msg=audit(";
	const size_t before = sizeof(opening) - 2;

	for (char *at = body.at; (at = memchr(at, '(', body.end - at)); at++)
		if ((size_t)(at - body.at) >= before && !memcmp(at - before, opening, before))
			return !memmem(body.at, at - body.at, "msg='", 5) &&
			       !memchr(body.at, ENRICHMENT, at - body.at);
	return false;
}

/* Does it end as auditd's enrichment does, without the separator? _enrichment.py finds where. */
static bool may_lack_separator(struct span body)
{
	const char *equals = memrchr(body.at, '=', length(body));

	if (!equals || equals == body.at)
		return false;
	return (body.end[-1] == '}' || (equals[-1] >= 'A' && equals[-1] <= 'Z')) &&
	       !memchr(body.at, ENRICHMENT, length(body));
}

/* Is it one record as auditd writes them: with a named type, and a stamp in milliseconds? */
bool is_native(struct span s)
{
	uint64_t number;
	const char *start;

	eat_node(&s);
	if (!eat(&s, "type=") || !length(s) || *s.at < 'A')
		return false;
	eat_word(&s);
	if (!eat(&s, " msg=audit(") || !eat_number(&s, 10, UINT64_MAX, &number) || !eat(&s, "."))
		return false;
	start = s.at;
	return eat_number(&s, 10, 999, &number) && s.at - start <= 3 && eat(&s, ":") &&
	       !has_second_header(s) && !may_lack_separator(s);
}

/* dialects.py follows a serial with these, where it had to supply a part of the header. */
static bool eat_provisos(struct span *s, struct record *record)
{
	record->flags = eat(s, "?") ? EVENT_UNNUMBERED : 0;
	record->flags |= eat(s, "~") ? EVENT_ASSUMED : 0;
	return eat(s, ")");
}

bool parse_record(struct record *record)
{
	struct span s = record->line, type;
	char *enrichment;

	record->node = eat_node(&s);
	if (!eat(&s, "type="))
		return false;
	type = eat_word(&s);
	if (!length(type) || !eat(&s, " msg=audit(") || !eat_time(&s, &record->time) ||
	    !eat(&s, ":") || !eat_u32(&s, 10, &record->serial) || !eat_provisos(&s, record))
		return false;
	eat(&s, ":");
	eat(&s, " ");

	enrichment = memchr(s.at, ENRICHMENT, length(s));
	record->body = (struct span){ s.at, enrichment ? enrichment : s.end };
	record->kind = kind_of(type, record->body);
	return true;
}

static bool parse_result(struct span *s, struct event *event)
{
	bool negative;

	if (!eat(s, " success="))
		return true;
	event->flags |= EVENT_FINISHED;
	if (eat(s, "no") || eat(s, "\"no\""))
		event->flags |= EVENT_FAILED;
	else if (!eat(s, "yes") && !eat(s, "\"yes\""))
		return false;
	if (!eat(s, " exit="))
		return false;
	if (eat(s, "?"))
		return true;

	negative = eat(s, "-");
	if (!eat_number(s, 10, UINT64_MAX, &event->value[4]))
		return false;
	if (negative)
		event->value[4] = -event->value[4];
	event->known |= 1 << 4;
	return true;
}

/* Some kernels append these same fields without our quotes. */
static bool parse_mark(struct span word, struct event *event)
{
	char *equals = memchr(word.at, '=', length(word));
	struct span name = { word.at, equals }, value = { equals, word.end };
	uint64_t number;

	if (!equals)
		return false;
	value.at++;
	if (eat(&value, "\"") && (!length(value) || *--value.end != '"'))
		return false;

	if (is(name, "reconstructed")) {
		event->flags |= EVENT_RECONSTRUCTED;
		event->expected = event->bind && event->seq;
		return is(value, "1");
	}
	if (is(name, "expected")) {
		event->expected = false;
		return is(value, "0");
	}
	if (is(name, "earliest") || is(name, "latest")) {
		event->flags |= EVENT_BOUNDED;
		return eat_time(&value, is(name, "latest") ? &event->latest : &event->time);
	}
	if (is(name, "idle") && is(value, "?")) {
		event->flags |= EVENT_FIRST;
		return true;
	}

	if (!eat_number(&value, 10, is(name, "seq") ? INT64_MAX / 2 : UINT32_MAX, &number) ||
	    length(value))
		return false;
	if (is(name, "tid")) {
		event->tid = number;
	} else if (is(name, "nsec") && number < NS_PER_S) {
		event->time += (int64_t)number - event->time % NS_PER_S;
		event->flags |= EVENT_PRECISE;
	} else if (is(name, "bind")) {
		event->bind = number;
	} else if (is(name, "seq")) {
		event->seq = number;
	} else if (is(name, "idle")) {
		event->idle = number;
		event->flags |= EVENT_FIRST | EVENT_IDLE;
	} else if (is(name, "shadow")) {
		event->flags |= EVENT_SHADOW;
	} else {
		return false;
	}
	return true;
}

/* A file's name, and then perhaps its device and inode. */
static bool parse_file_mark(struct span word, struct span *marks)
{
	char *space = word.at - 1;

	if (!length(*marks) && eat(&word, "file="))
		marks->at = space;
	else if (marks->end != space || !eat(&word, "file_id="))
		return false;
	marks->end = word.end;
	return true;
}

static bool has_open_quote(struct span word)
{
	char *quote = memchr(word.at, '"', length(word));

	return quote && (quote == word.at || quote[-1] == '=') &&
	       !memchr(quote + 1, '"', word.end - quote - 1);
}

/* A copy and paste can drop the separator before the enrichment. */
static bool runs_into_enrichment(struct span *key)
{
	char *end = memmem(key->at, length(*key), "ARCH=", 5);

	if (!end || end == key->at || (end[-1] != ')' && end[-1] != '"') || key->end[-1] == '"')
		return false;
	key->end = end;
	return true;
}

bool parse_syscall(struct span s, struct event *event, struct syscall_text *text)
{
	static const char arguments[][5] = { " a0=", " a1=", " a2=", " a3=" };
	struct span word;
	uint32_t items;

	if (!eat(&s, "arch=") || !eat_u32(&s, 16, &event->arch) ||
	    !eat(&s, " syscall=") || !eat_u32(&s, 10, &event->nr) ||
	    (eat(&s, " per=") && !eat_u32(&s, 16, &event->personality)) ||
	    !parse_result(&s, event))
		return false;
	for (int i = 0; i < 4; i++) {
		if (!eat(&s, arguments[i]))
			return false;
		if (eat_number(&s, 16, UINT64_MAX, &event->value[i]))
			event->known |= 1 << i;
		else if (!eat(&s, "?"))
			return false;
	}
	if (!eat(&s, " items=") || !eat_u32(&s, 10, &items))
		return false;

	text->file = (struct span){ s.at, s.at };
	text->task = (struct span){ s.at, memmem(s.at, length(s), " key=", 5) };
	if (!text->task.end) {
		/* The oldest kernels have no keys, and end with the executable. */
		text->task.end = s.end;
		text->key = (struct span){ s.end, s.end };
		text->usual = false;
		word = (struct span){ memmem(s.at, length(s), " exe=\"", 6), s.end };
		return word.at && !has_open_quote(word) && s.end[-1] == '"';
	}
	s.at = text->task.end + 5;
	text->key = eat_word(&s);
	text->usual = !items && event->flags & EVENT_FINISHED;
	if (runs_into_enrichment(&text->key)) {
		text->usual = false;
		return true;
	}
	for (word = text->key; eat(&s, " ");) {
		word = eat_word(&s);
		text->usual &= parse_file_mark(word, &text->file) || parse_mark(word, event);
	}
	/* A record that ends within its key or a quoted value was cut short. */
	return length(text->key) && !has_open_quote(word) &&
	       (*text->key.at != '(' || is(text->key, "(null)"));
}

/* Leave only the digits in @body. */
bool parse_hex_field(struct span *body, const char *name)
{
	if (!eat(body, name) || !length(*body) || length(*body) % 2)
		return false;
	for (const char *c = body->at; c < body->end; c++)
		if (digit_of(*c) == 16 || *c >= 'a')
			return false;
	return true;
}

bool parse_title(struct span body)
{
	return eat(&body, "proctitle=") && !has_open_quote(body);
}
