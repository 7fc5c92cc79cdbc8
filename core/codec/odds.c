// SPDX-License-Identifier: GPL-2.0

#include "odds.h"

const u16 ell_odds_rate[ELL_ODDS_MEMORY + 1] = {
	43690, 26214, 18724, 14563, 11915, 10082, 8738, 7710, 6898, 6241, 5698, 5242, 4854,
	4519, 4228, 3971, 3744, 3542, 3360, 3196, 3048, 2912, 2788, 2674, 2570, 2473,
	2383, 2299, 2221, 2148, 2080, 2016, 1956, 1899, 1846, 1795, 1747, 1702, 1659,
	1618, 1579, 1542, 1506, 1472, 1440, 1409, 1379, 1351, 1323, 1297, 1272, 1248,
	1224, 1202, 1180, 1159, 1139, 1120, 1101, 1083, 1065, 1048, 1032,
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
