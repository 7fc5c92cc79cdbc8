/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sealed log: segments, each an opening and then blocks, each of those some
 * records and a seal. It is also the spool from which the vaults are fed.
 */
#ifndef ELLIPSIS_SEAL_CHAIN_H
#define ELLIPSIS_SEAL_CHAIN_H

#include "segments.h"

#define PUBLIC_NAME	"board.pub"
#define PUBLIC_FILE	STATE_FOLDER "/" PUBLIC_NAME
#define HEAD_NAME	"head.log"
#define DEFAULT_KEEP	(1024ULL << 20)

void chain_create(u64 keep, const char *tpm);
/* The key file is written last. */
void chain_create_in(const char *state_folder, const char *log_folder, u64 keep, const char *tpm);
/* Take up where the last sealer left off. If the disk takes no start, each seal tries again. */
void chain_start(void);

/* A batch's lines. Return false if they could not be stored, which a later seal tells. */
bool chain_append(const char *text, size_t size, u64 lines);
bool chain_block_takes(size_t size);
/* Seal the block with no sync. Return false if it must be chain_seal() instead. */
bool chain_end_block(void);
/*
 * Seal the block, and return whether all that was appended is now sealed and durable.
 * If the sync fails, all since the last one is taken back, and counted as dropped.
 */
bool chain_seal(const char *cause);
/* Of the blocks that are durable. */
struct position chain_end(void);

/* The first segments that not every vault has whole, and that none has. */
struct delivered {
	u64 to_all, to_any;
};

/* The log is well past what is to be kept. */
bool chain_needs_room(void);
/* Erase the older key on the disk, and make room. */
void chain_checkpoint(struct delivered delivered);

#endif
