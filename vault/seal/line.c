// SPDX-License-Identifier: GPL-2.0

#include <time.h>

#include "line.h"

static __printf(2, 3) void add(struct line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line->len += vsnprintf(line->text + line->len, LINE_SIZE - line->len, format, args);
	va_end(args);
	if (line->len >= LINE_SIZE)
		die("a signed line is too long");
}

void line_begin(struct line *line, const char *kind)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	line->len = 0;
	add(line, LINE_PREFIX "msg=audit(%lld.%03lld:0):", (long long)now.tv_sec,
	    now.tv_nsec / NS_PER_MS);
	line_word(line, "ellipsis", kind);
}

void line_word(struct line *line, const char *name, const char *value)
{
	add(line, " %s=\"%s\"", name, value);
}

void line_number(struct line *line, const char *name, u64 value)
{
	add(line, " %s=\"%llu\"", name, value);
}

/* In unpadded base64url. */
void line_bytes(struct line *line, const char *name, const void *data, size_t size)
{
	char text[LINE_SIZE];

	if (size > LINE_SIZE / 2)
		die("a signed line is too long");
	EVP_EncodeBlock((u8 *)text, data, (int)size);
	for (char *at = text; *at; at++) {
		if (*at == '+')
			*at = '-';
		else if (*at == '/')
			*at = '_';
	}
	text[strcspn(text, "=")] = '\0';
	line_word(line, name, text);
}

void line_sign(struct line *line, const struct key *key)
{
	u8 signature[SIGNATURE_SIZE];

	key_sign(key, line->text, line->len, signature);
	line_bytes(line, "sig", signature, sizeof(signature));
	add(line, "\n");
}

bool is_signed_line(const char *text, size_t len)
{
	return len >= strlen(LINE_PREFIX) && !memcmp(text, LINE_PREFIX, strlen(LINE_PREFIX));
}

/* Ed25519 gives the same signature each time. */
bool line_seals(const char *text, size_t len, const struct key *key, const u8 digest[HASH_SIZE])
{
	const char *signature = memmem(text, len, " sig=", strlen(" sig="));
	struct line again = { .len = 0 };

	line_bytes(&again, "hash", digest, HASH_SIZE);
	if (!signature || len > LINE_SIZE / 2 || !memmem(text, len, again.text, again.len))
		return false;
	again.len = signature - text;
	memcpy(again.text, text, again.len);
	line_sign(&again, key);
	return again.len == len && !memcmp(again.text, text, len);
}
