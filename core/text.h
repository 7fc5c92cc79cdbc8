/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the text of a record. What does not fit is cut off. */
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

void ell_text_add(struct ell_text *text, const char *string);
__printf(2, 3) void ell_text_format(struct ell_text *text, const char *format, ...);

/* These two are several times cheaper than formatting. */
void ell_text_number(struct ell_text *text, const char *before, u64 value,
		     unsigned int base);
/* Adds ' name="value"'. */
void ell_text_field(struct ell_text *text, const char *name, u64 value);

void ell_text_hex(struct ell_text *text, const u8 *data, size_t size);
void ell_text_base64(struct ell_text *text, const u8 *data, size_t size);
/* As audit does it: in quotes if that is safe, and in hex if not. */
void ell_text_untrusted(struct ell_text *text, const char *string);

#endif
