// SPDX-License-Identifier: GPL-2.0

#include <ctype.h>
#include <stdint.h>
#include <strings.h>

#include "lex.h"

bool ell_lex_fail(struct ell_lexer *lex, const char *format, ...)
{
	char *cause = lex->error->cause;
	va_list args;

	if (ell_lex_failed(lex))
		return false;
	lex->error->line = lex->line ? lex->line : 1;
	va_start(args, format);
	vsnprintf(cause, sizeof(lex->error->cause), format, args);
	va_end(args);
	/* The cause quotes the file, and is bound for a terminal. */
	for (; *cause; cause++)
		if ((u8)*cause < 0x20 || (u8)*cause > 0x7e)
			*cause = '?';
	return false;
}

static size_t from_utf16(char *out, const u8 *data, size_t size)
{
	int high = data[0] == 0xff;
	size_t len = 0;

	for (size_t i = 2; i + 1 < size; i += 2) {
		unsigned int unit = data[i + high] << 8 | data[i + !high];

		if (unit >= 0x800) {
			out[len++] = (char)(0xe0 | unit >> 12);
			out[len++] = (char)(0x80 | (unit >> 6 & 0x3f));
		} else if (unit >= 0x80) {
			out[len++] = (char)(0xc0 | unit >> 6);
		}
		out[len++] = (char)(unit < 0x80 ? unit : 0x80 | (unit & 0x3f));
	}
	return len;
}

static bool starts_with(const u8 *data, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(data, mark, strlen(mark));
}

bool ell_lex_open(struct ell_lexer *lex, const u8 *data, size_t size,
		  struct ell_error *error)
{
	size_t len = 0;

	*error = (struct ell_error){ 0 };
	*lex = (struct ell_lexer){ .error = error, .line = 1 };
	if (size > ELL_MAX_TEXT)
		return ell_lex_fail(lex, "the file is larger than %d bytes", ELL_MAX_TEXT);
	lex->text = ell_alloc(size * 2 + 1);
	if (!lex->text)
		return ell_lex_fail(lex, "out of memory");

	if (starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff")) {
		size = from_utf16(lex->text, data, size);
	} else {
		size_t skip = starts_with(data, size, "\xef\xbb\xbf") ? 3 : 0;

		size -= skip;
		memcpy(lex->text, data + skip, size);
	}

	for (size_t i = 0; i < size; i++) {
		char c = lex->text[i];

		if (!c)
			return ell_lex_fail(lex, "a NUL byte: this is not a text file");
		if (c == '\r' && i + 1 < size && lex->text[i + 1] == '\n')
			continue;
		lex->text[len] = (char)(c == '\r' ? '\n' : c);
		lex->line += lex->text[len++] == '\n';
	}
	lex->text[len] = '\0';
	lex->at = lex->text;
	lex->line = 0;
	return true;
}

void ell_lex_close(struct ell_lexer *lex)
{
	ell_free(lex->text);
}

/* Skip blanks and a comment. Return true if the line has more. */
static bool more(struct ell_lexer *lex)
{
	lex->at += strspn(lex->at, " \t");
	if (*lex->at == '#')
		lex->at += strcspn(lex->at, "\n");
	return *lex->at && *lex->at != '\n' && !ell_lex_failed(lex);
}

bool ell_lex_line(struct ell_lexer *lex)
{
	if (!lex->line)
		lex->line = 1;
	else if (ell_lex_word(lex))
		return ell_lex_fail(lex, "unexpected '%.40s'", lex->word);

	while (!more(lex)) {
		if (!*lex->at || !lex->at[1] || ell_lex_failed(lex))
			return false;
		lex->at++;
		lex->line++;
	}
	return true;
}

bool ell_lex_word(struct ell_lexer *lex)
{
	size_t len;

	if (!more(lex))
		return false;
	len = strcspn(lex->at, " \t\n#");
	if (len >= sizeof(lex->word))
		return ell_lex_fail(lex, "a word is longer than %d bytes", ELL_WORD_SIZE - 1);
	for (size_t i = 0; i < len; i++)
		lex->word[i] = (char)tolower((u8)*lex->at++);
	lex->word[len] = '\0';
	return true;
}

bool ell_lex_eat(struct ell_lexer *lex, const char *start)
{
	if (!more(lex) || strncasecmp(lex->at, start, strlen(start)) != 0)
		return false;
	lex->at += strlen(start);
	return true;
}

/* Return the character that follows a backslash, or 0. */
static char unescape(struct ell_lexer *lex)
{
	char digits[3] = "";
	u8 byte = 0;

	if (*lex->at == '\\' || *lex->at == '"')
		return *lex->at++;
	if (*lex->at != 'x' || !lex->at[1])
		return 0;
	memcpy(digits, lex->at + 1, 2);
	if (ell_lex_hex(digits, &byte, 1) != 1)
		return 0;
	lex->at += 3;
	return (char)byte;
}

bool ell_lex_string(struct ell_lexer *lex, const char *what, char *out, size_t size)
{
	size_t len = 0;
	bool quoted;

	if (!more(lex))
		return ell_lex_fail(lex, "'%s' needs a value", what);
	quoted = *lex->at == '"';
	lex->at += quoted;

	while (!strchr(quoted ? "\"\n" : " \t\n", *lex->at)) {
		char c = *lex->at++;

		if (quoted && c == '\\')
			c = unescape(lex);
		if (!c)
			return ell_lex_fail(lex, "an escape is \\\\, \\\" or \\x01 to \\xff");
		if (len == size - 1)
			return ell_lex_fail(lex, "'%s' is longer than %zu bytes", what, size - 1);
		out[len++] = c;
	}
	if (quoted && *lex->at != '"')
		return ell_lex_fail(lex, "the closing quote is missing");
	lex->at += quoted;
	out[len] = '\0';
	return true;
}

static bool read_time(struct ell_lexer *lex, const char *text, u64 *us)
{
	const char *unit = text + strspn(text, "0123456789.");
	u64 scale = !strcmp(unit, "us") ? 1 : !strcmp(unit, "ms") ? 1000 :
		    !strcmp(unit, "s") || !strcmp(text, "0") ? 1000000 : 0;
	const char *c = text;

	*us = 0;
	for (; isdigit((u8)*c) && *us <= ELL_MAX_TIME_US; c++)
		*us = *us * 10 + (*c - '0') * scale;
	if (*us > ELL_MAX_TIME_US)
		return ell_lex_fail(lex, "'%.40s' is more than a day", text);
	if (c == text || !scale)
		c = NULL;
	else if (*c == '.')
		for (c++; isdigit((u8)*c) && (scale /= 10); c++)
			*us += (*c - '0') * scale;
	if (c != unit || *us > ELL_MAX_TIME_US)
		return ell_lex_fail(lex, "'%.40s' is not a time such as 250us, 2.5ms or 1s", text);
	return true;
}

static bool read_number(struct ell_lexer *lex, const char *text,
			enum ell_unit unit, u64 *value)
{
	bool negative = *text == '-';
	const char *digits = text + negative;
	char *end;

	if (unit == ELL_TIME)
		return read_time(lex, text, value);
	errno = 0;
	*value = strtoull(digits, &end, strncmp(digits, "0x", 2) ? 10 : 16);
	if (!isdigit((u8)*digits) || *end)
		return ell_lex_fail(lex, "'%.40s' is not a number (hex begins with 0x)", text);
	if (errno || (negative && *value > 1ULL << 63))
		return ell_lex_fail(lex, "'%.40s' does not fit in 64 bits", text);
	if (negative)
		*value = -*value;
	if (unit == ELL_COUNT && *value > ELL_MAX_LENGTH)
		return ell_lex_fail(lex, "a count is 0 to %d, not %.40s", ELL_MAX_LENGTH, text);
	return true;
}

bool ell_lex_range(struct ell_lexer *lex, char *text, enum ell_unit unit,
		   u64 *low, u64 *high)
{
	static const u64 highest[] = {
		[ELL_UNSIGNED] = U64_MAX,
		[ELL_SIGNED] = INT64_MAX,
		[ELL_COUNT] = ELL_MAX_LENGTH,
		[ELL_TIME] = ELL_MAX_TIME_US,
	};
	char *dots = strstr(text, "..");
	bool is_signed = unit == ELL_SIGNED || (*text == '-' && dots && dots[2]);

	if (!dots)
		return read_number(lex, text, unit, low) && read_number(lex, text, unit, high);

	*dots = '\0';
	*low = unit == ELL_SIGNED ? 1ULL << 63 : 0;
	*high = highest[unit];
	if ((*text && !read_number(lex, text, unit, low)) ||
	    (dots[2] && !read_number(lex, dots + 2, unit, high)))
		return false;
	if (is_signed ? (s64)*low > (s64)*high : *low > *high)
		return ell_lex_fail(lex, "the range %.40s..%.40s is empty", text, dots + 2);
	return true;
}

int ell_lex_hex(const char *text, u8 *out, size_t size)
{
	size_t len = strlen(text);

	if (len % 2 || len / 2 > size || strspn(text, "0123456789abcdefABCDEF") != len)
		return -1;
	for (size_t i = 0; i < len / 2; i++) {
		char pair[] = { text[2 * i], text[2 * i + 1], '\0' };

		out[i] = strtoul(pair, NULL, 16);
	}
	return (int)(len / 2);
}
