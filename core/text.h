/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the text of a record. What does not fit is left out. */
#ifndef ELLIPSIS_TEXT_H
#define ELLIPSIS_TEXT_H

#include "port.h"

struct ell_text {
	char *data;
	size_t size;
	size_t len;
};

static inline struct ell_text ell_text_begin(char *data, size_t size)
{
	data[0] = '\0';
	return (struct ell_text){ .data = data, .size = size };
}

/* These are inline so that copying a literal costs a store or two. */
static __always_inline void ell_text_put(struct ell_text *text, const char *data,
					 size_t len)
{
	if (len >= text->size - text->len)
		return;
	memcpy(text->data + text->len, data, len);
	text->len += len;
	text->data[text->len] = '\0';
}

static __always_inline void ell_text_add(struct ell_text *text, const char *string)
{
	ell_text_put(text, string, __builtin_strlen(string));
}

void ell_text_digits(struct ell_text *text, u64 value, unsigned int base);

static __always_inline void ell_text_number(struct ell_text *text, const char *before,
					    u64 value, unsigned int base)
{
	ell_text_add(text, before);
	ell_text_digits(text, value, base);
}

/* Adds ' name="value"'. */
#define ell_text_field(text, name, value) \
	ell_text_quoted(text, " " name "=\"", value)

static __always_inline void ell_text_quoted(struct ell_text *text, const char *before,
					    u64 value)
{
	ell_text_number(text, before, value, 10);
	ell_text_add(text, "\"");
}

__printf(2, 3) void ell_text_format(struct ell_text *text, const char *format, ...);

void ell_text_hex(struct ell_text *text, const u8 *data, size_t size);
void ell_text_base64(struct ell_text *text, const u8 *data, size_t size);
/* As audit does it: in quotes if that is safe, and in hex if not. */
void ell_text_untrusted_bytes(struct ell_text *text, const char *data, size_t size);

static inline void ell_text_untrusted(struct ell_text *text, const char *string)
{
	ell_text_untrusted_bytes(text, string, strlen(string));
}

#endif
