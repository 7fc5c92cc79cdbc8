// SPDX-License-Identifier: GPL-2.0

#include "coder.h"

/* The encoder leaves out trailing zeros, and the decoder supplies them. */
static void take_byte(struct ell_coder *coder)
{
	struct ell_bytes *b = &coder->bytes;

	coder->code = coder->code << 8 | (b->at < b->size ? b->data[b->at++] : 0);
}

void ell_coder_shift(struct ell_coder *coder)
{
	while (!((coder->low ^ coder->high) >> 24)) {
		if (coder->bytes.reading)
			take_byte(coder);
		else
			ell_bytes_byte(&coder->bytes, coder->low >> 24);
		coder->low <<= 8;
		coder->high = coder->high << 8 | 0xff;
	}
}

void ell_coder_begin(struct ell_coder *coder, struct ell_bytes bytes)
{
	*coder = (struct ell_coder){ .bytes = bytes, .high = U32_MAX };
	for (int i = 0; bytes.reading && i < 4; i++)
		take_byte(coder);
}

/* The top bytes of low and high differ, so one byte falls between them. */
void ell_coder_finish(struct ell_coder *coder)
{
	if (coder->low)
		ell_bytes_byte(&coder->bytes, (coder->low >> 24) + 1);
}
