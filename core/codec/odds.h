/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Learned odds, for the models of version 2. Stored logs depend on them to the bit.
 * Each function both encodes and decodes: it returns the value, given or decoded.
 */
#ifndef ELLIPSIS_ODDS_H
#define ELLIPSIS_ODDS_H

#include "coder.h"

#define ELL_ODDS_MEMORY	62

/* The mean of the decisions so far, or of about the latest ELL_ODDS_MEMORY. All zeros is even. */
struct ell_odds {
	s16 lean;	/* towards a one */
	u16 seen;
};

/* Of each bit length of a number. */
struct ell_lengths {
	struct ell_odds zero, node[64];
};

/* 65536 / (n + 1.5) */
extern const u16 ell_odds_rate[ELL_ODDS_MEMORY + 1];

static __always_inline void ell_odds_learn(struct ell_odds *odds, bool bit)
{
	const int furthest = ELL_EVEN - 16;
	u32 rate = ell_odds_rate[odds->seen];

	odds->seen += odds->seen < ELL_ODDS_MEMORY;
	if (bit)
		odds->lean = (s16)(odds->lean + (int)((u32)(furthest - odds->lean) * rate >> 16));
	else
		odds->lean = (s16)(odds->lean - (int)((u32)(furthest + odds->lean) * rate >> 16));
}

static __always_inline bool ell_pass_bit(struct ell_coder *coder, struct ell_odds *odds, bool bit)
{
	bit = ell_coder_bit(coder, ELL_EVEN + odds->lean, bit);
	ell_odds_learn(odds, bit);
	return bit;
}

/* By @common, and by @own as far as it has learned: in the end, about equally. */
static __always_inline bool ell_pass_bit_by_two(struct ell_coder *coder, struct ell_odds *common,
						struct ell_odds *own, bool bit)
{
	int lean = common->lean + (own->lean - common->lean) * own->seen / 128;

	bit = ell_coder_bit(coder, ELL_EVEN + lean, bit);
	ell_odds_learn(common, bit);
	ell_odds_learn(own, bit);
	return bit;
}

u64 ell_pass_number(struct ell_coder *coder, struct ell_lengths *lengths, u64 number);

/* Cheapest when @value is near @guess. */
static inline u64 ell_pass_near(struct ell_coder *coder, struct ell_lengths *lengths, u64 guess,
				u64 value)
{
	return guess + ell_unzigzag(ell_pass_number(coder, lengths, ell_zigzag(value - guess)));
}

/* What was decoded may be anything. */
static inline u32 ell_at_most(struct ell_coder *coder, u64 value, u32 most)
{
	coder->bytes.failed |= value > most;
	return value > most ? 0 : value;
}

#endif
