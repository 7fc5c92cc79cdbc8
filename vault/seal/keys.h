/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ed25519 keys that evolve. Each is derived from the one before, which is then
 * erased, and nothing leads back from it.
 */
#ifndef ELLIPSIS_SEAL_KEYS_H
#define ELLIPSIS_SEAL_KEYS_H

#include <openssl/evp.h>
#include <sodium.h>

#include "util.h"

#define KEY_SIZE	32
#define HASH_SIZE	32
#define SIGNATURE_SIZE	64

struct key {
	u8 secret[KEY_SIZE];
	u8 public[KEY_SIZE];
	u8 pair[crypto_sign_SECRETKEYBYTES];
};

void key_load(struct key *key, const u8 secret[KEY_SIZE]);
void key_derive(struct key *next, const struct key *key);
/* Erase @key, and move @next into its place. */
void key_replace(struct key *key, struct key *next);
void key_erase(struct key *key);
void key_sign(const struct key *key, const void *data, size_t size, u8 signature[SIGNATURE_SIZE]);

const EVP_MD *sha256(void);
void hash(const void *data, size_t size, u8 digest[HASH_SIZE]);

#endif
