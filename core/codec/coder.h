/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A binary arithmetic coder. It has no odds of its own: a model gives them.
 * Like struct ell_bytes, it serves both directions: each function returns the
 * value, given or decoded. Stored logs depend on its arithmetic to the bit.
 */
#ifndef ELLIPSIS_CODER_H
#define ELLIPSIS_CODER_H

#include "bytes.h"

#define ELL_EVEN	32768	/* chances are in 65536ths */

struct ell_coder {
	struct ell_bytes bytes;
	u32 low, high;
	u32 code;	/* when decoding: the four bytes in view */
};

void ell_coder_begin(struct ell_coder *coder, struct ell_bytes bytes);
void ell_coder_finish(struct ell_coder *coder);

/* Move out the bytes that low and high have in common. */
void ell_coder_shift(struct ell_coder *coder);

static __always_inline bool ell_coder_bit(struct ell_coder *coder, u32 chance_of_one, bool bit)
{
	u64 width = coder->high - coder->low;
	u32 middle = coder->low + (u32)(width * chance_of_one >> 16);

	if (coder->bytes.reading)
		bit = coder->code <= middle;
	if (bit)
		coder->high = middle;
	else
		coder->low = middle + 1;

	if (!((coder->low ^ coder->high) >> 24))
		ell_coder_shift(coder);
	return bit;
}

/* The low @count bits of @value, at even odds. */
static inline u64 ell_coder_bits(struct ell_coder *coder, int count, u64 value)
{
	u64 result = 0;

	while (count--)
		result = result << 1 | ell_coder_bit(coder, ELL_EVEN, value >> count & 1);
	return result;
}

#endif
