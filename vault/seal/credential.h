/* SPDX-License-Identifier: GPL-2.0 */
/* What 'ellipsis vault enrol' gives a board: an address, its certificate and key, and the vault's. */
#ifndef ELLIPSIS_SEAL_CREDENTIAL_H
#define ELLIPSIS_SEAL_CREDENTIAL_H

#include <openssl/ssl.h>

#include "util.h"

#define CREDENTIAL_SIZE	16384

struct credential {
	char host[200], port[8];
	SSL_CTX *tls;
};

/* Return NULL, or what is wrong with the text. */
const char *credential_parse(struct credential *credential, const char *text);

#endif
