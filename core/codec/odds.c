// SPDX-License-Identifier: GPL-2.0

#include "odds.h"

#define RATE(n)		(131072 / (2 * (n) + 3))
#define RATES(n)	RATE(n), RATE((n) + 1), RATE((n) + 2), RATE((n) + 3), RATE((n) + 4), \
			RATE((n) + 5), RATE((n) + 6)

const u16 ell_odds_rate[ELL_ODDS_MEMORY + 1] = {
	RATES(0), RATES(7), RATES(14), RATES(21), RATES(28), RATES(35), RATES(42), RATES(49),
	RATES(56),
};

/* Its bit length, from a tree, and then its bits after the leading one. */
u64 ell_pass_number(struct ell_coder *coder, struct ell_lengths *lengths, u64 number)
{
	unsigned int rest = fls64(number) - 1, node = 1;

	if (ell_pass_bit(coder, &lengths->zero, !number))
		return 0;
	for (int i = 5; i >= 0; i--)
		node = node << 1 | ell_pass_bit(coder, &lengths->node[node], rest >> i & 1);
	rest = node - 64;
	return 1ULL << rest | ell_coder_bits(coder, (int)rest, number);
}
