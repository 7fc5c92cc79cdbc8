/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The TPM holds a counter, and a key that signs nothing but the TPM's own statements.
 *
 * Each start has the counter attested, makes that durable, and only then advances
 * it. So whatever crashes, the log shows no value skipped, unless it was rolled back.
 */
#ifndef ELLIPSIS_SEAL_TPM_H
#define ELLIPSIS_SEAL_TPM_H

#include "line.h"

/* Each returns NULL, or why it failed. @tcti is as tss2-tctildr(3) spells it. */
const char *tpm_open(const char *tcti);
/* Make the counter if it is not there, and add what is public to the first opening. */
const char *tpm_describe(struct line *opening);
const char *tpm_attest(struct line *seal, const u8 prev[HASH_SIZE]);
const char *tpm_advance(void);
void tpm_close(void);

#endif
