/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sealed log: segments, each an opening and then blocks, each of those some
 * records and a seal. It is also the spool from which the vaults are fed.
 */
#ifndef ELLIPSIS_SEAL_CHAIN_H
#define ELLIPSIS_SEAL_CHAIN_H

#include "state.h"

#define PUBLIC_FILE	STATE_FOLDER "/board.pub"

struct path segment_path(u64 segment);

void chain_create(u64 keep, const char *tpm);
/* Take up where the last sealer left off, however it ended. */
void chain_start(void);

/* Whole lines. Return false if there was no room for them, which the next seal reports. */
bool chain_append(const char *text, size_t size, u64 lines);
bool chain_block_is_full(void);
/* On return the block is durable. It is false if the disk had no room for the seal. */
bool chain_seal(const char *cause);
struct position chain_end(void);

/* The first segments that not every vault has whole, and that none has. */
struct delivered {
	u64 to_all, to_any;
};

/* Erase the older key on the disk, and make room. */
void chain_checkpoint(struct delivered delivered);

#endif
