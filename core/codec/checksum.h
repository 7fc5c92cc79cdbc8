/* SPDX-License-Identifier: GPL-2.0 */
/* FNV-1a. It finds damage, and is no defence against forgery. */
#ifndef ELLIPSIS_CHECKSUM_H
#define ELLIPSIS_CHECKSUM_H

#include "bytes.h"

#define ELL_CHECKSUM_SIZE	4
#define ELL_CHECKSUM_SEED	2166136261U

static inline u32 ell_checksum_mix(u32 sum, const u8 *data, size_t size)
{
	while (size--)
		sum = (sum ^ *data++) * 16777619;
	return sum;
}

/* Of the @count numbers that a record has in plain text, and then its packed bytes. */
static inline void ell_checksum(u32 sum, const u64 *label, size_t count, const u8 *packed,
				size_t size, u8 out[ELL_CHECKSUM_SIZE])
{
	for (size_t i = 0; i < count; i++) {
		u8 number[10];
		struct ell_bytes b = ell_bytes_writer(number, sizeof(number));

		ell_bytes_number(&b, label[i], U64_MAX);
		sum = ell_checksum_mix(sum, number, b.at);
	}
	sum = ell_checksum_mix(sum, packed, size);
	for (int i = 0; i < ELL_CHECKSUM_SIZE; i++)
		out[i] = sum >> 8 * i;
}

#endif
