// SPDX-License-Identifier: GPL-2.0

#include "text.h"

void ell_text_format(struct ell_text *text, const char *format, ...)
{
	size_t room = text->size - text->len;
	va_list args;
	size_t len;

	va_start(args, format);
	len = vsnprintf(text->data + text->len, room, format, args);
	va_end(args);
	text->len += len < room ? len : room - 1;
}

void ell_text_digits(struct ell_text *text, u64 value, unsigned int base)
{
	/* Copying a constant size is quickest, so the digits have zeros after them. */
	enum { MOST = 24 };
	char digits[2 * MOST] = "", *at = digits + MOST;

	if (text->size - text->len < MOST)
		return;
	do {
		u32 digit;

		value = div_u64_rem(value, base, &digit);
		*--at = "0123456789abcdef"[digit];
	} while (value);
	memcpy(text->data + text->len, at, MOST);
	text->len += digits + MOST - at;
}

void ell_text_hex(struct ell_text *text, const u8 *data, size_t size)
{
	static const char digits[] = "0123456789ABCDEF";

	for (size_t i = 0; i < size; i++) {
		char pair[] = { digits[data[i] >> 4], digits[data[i] & 15] };

		ell_text_put(text, pair, sizeof(pair));
	}
}

/* The URL-safe alphabet, without padding. */
void ell_text_base64(struct ell_text *text, const u8 *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

	for (size_t i = 0; i < size; i += 3) {
		size_t count = size - i < 3 ? size - i : 3;
		u32 bits = 0;
		char group[4];

		for (size_t j = 0; j < count; j++)
			bits |= data[i + j] << (16 - 8 * j);
		for (int j = 0; j < 4; j++)
			group[j] = digits[bits >> (18 - 6 * j) & 63];
		ell_text_put(text, group, count + 1);
	}
}

void ell_text_untrusted_bytes(struct ell_text *text, const char *data, size_t size)
{
	const u8 *bytes = (const u8 *)data;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '"' || bytes[i] < 0x21 || bytes[i] > 0x7e) {
			ell_text_hex(text, bytes, size);
			return;
		}
	}
	ell_text_put(text, "\"", 1);
	ell_text_put(text, data, size);
	ell_text_put(text, "\"", 1);
}
