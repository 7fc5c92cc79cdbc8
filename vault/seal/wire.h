/* SPDX-License-Identifier: GPL-2.0 */
/* One connection to a vault. docs/sealed-format.md has the frames. */
#ifndef ELLIPSIS_SEAL_WIRE_H
#define ELLIPSIS_SEAL_WIRE_H

#include <zlib.h>

#include "credential.h"
#include "state.h"

/* A slow link carries so much within the timeout. */
#define WIRE_CHUNK	(64UL << 10)

struct wire {
	int fd;
	SSL *tls;
	z_stream packer;
	u64 sent;		/* bytes that TLS has written */
	char failure[256];
	u8 frame[2 * WIRE_CHUNK];
};

/* Each sets *@stored to the end of what the vault has, or returns false and sets @failure. */
bool wire_open(struct wire *wire, const struct credential *credential, struct position end,
	       struct position *stored);
bool wire_send(struct wire *wire, struct position at, const u8 *data, size_t size,
	       struct position *stored);
void wire_close(struct wire *wire);

#endif
