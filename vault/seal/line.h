/* SPDX-License-Identifier: GPL-2.0 */
/* A signed line of the sealed log. docs/sealed-format.md has their kinds. */
#ifndef ELLIPSIS_SEAL_LINE_H
#define ELLIPSIS_SEAL_LINE_H

#include "keys.h"

/* The type is in auditd's own range, in which neither the kernel nor a user can log. */
#define LINE_PREFIX	"type=UNKNOWN[1290] "
#define LINE_SIZE	2048

struct line {
	char text[LINE_SIZE];
	size_t len;
};

void line_begin(struct line *line, const char *kind);
void line_word(struct line *line, const char *name, const char *value);
void line_number(struct line *line, const char *name, u64 value);
void line_bytes(struct line *line, const char *name, const void *data, size_t size);
/* It ends the line. */
void line_sign(struct line *line, const struct key *key);

bool is_signed_line(const char *text, size_t len);
/* Whether this is a whole line that @key signed, with this hash of its records. */
bool line_seals(const char *text, size_t len, const struct key *key, const u8 digest[HASH_SIZE]);

#endif
