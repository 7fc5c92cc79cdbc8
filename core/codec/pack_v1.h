/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELLIPSIS_PACK_V1_H
#define ELLIPSIS_PACK_V1_H

#include "pack.h"

/* More than a header, a checksum and the costliest event take together. */
#define ELL_PACK_V1_SLACK	900

size_t ell_pack_v1_bytes(void);
void ell_pack_v1_reset(struct ell_pack *pack);
void ell_pack_v1_encode(struct ell_pack *pack, const struct ell_event *event,
			const struct ell_pack_deviation *deviation);
/* What cannot have been encoded fails the coder's bytes. */
void ell_pack_v1_decode(struct ell_pack *pack, struct ell_event *event,
			struct ell_pack_deviation *deviation);

#endif
