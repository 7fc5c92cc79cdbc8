// SPDX-License-Identifier: GPL-2.0
/*
 * libsodium derives and signs in under half of OpenSSL's instructions on arm64. Neither call
 * uses what sodium_init() sets up, and that would wait for the kernel's entropy at boot.
 */

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "keys.h"

static void must(bool done)
{
	if (!done)
		die("OpenSSL failed");
}

const EVP_MD *sha256(void)
{
#if OPENSSL_VERSION_NUMBER < 0x30000000
	return EVP_sha256();
#else
	static EVP_MD *fetched;

	if (!fetched)
		fetched = EVP_MD_fetch(NULL, "SHA256", NULL);
	must(fetched);
	return fetched;
#endif
}

void hash(const void *data, size_t size, u8 digest[HASH_SIZE])
{
	must(EVP_Digest(data, size, digest, NULL, sha256(), NULL));
}

void key_load(struct key *key, const u8 secret[KEY_SIZE])
{
	memmove(key->secret, secret, KEY_SIZE);
	crypto_sign_seed_keypair(key->public, key->pair, key->secret);
}

void key_derive(struct key *next, const struct key *key)
{
	static const u8 label[] = "ellipsis: the next key";

	must(HMAC(sha256(), key->secret, KEY_SIZE, label, sizeof(label) - 1, next->secret, NULL));
	key_load(next, next->secret);
}

void key_erase(struct key *key)
{
	OPENSSL_cleanse(key, sizeof(*key));
}

void key_replace(struct key *key, struct key *next)
{
	key_erase(key);
	*key = *next;
	OPENSSL_cleanse(next, sizeof(*next));
}

void key_sign(const struct key *key, const void *data, size_t size, u8 signature[SIGNATURE_SIZE])
{
	crypto_sign_detached(signature, NULL, data, size, key->pair);
}
