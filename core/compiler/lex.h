/* SPDX-License-Identifier: GPL-2.0 */
/* Splits the text of a template into lines and words, and reads its values. */
#ifndef ELLIPSIS_LEX_H
#define ELLIPSIS_LEX_H

#include "../template.h"

#define ELL_WORD_SIZE	1024

struct ell_error {
	unsigned int line;
	char cause[256];
};

struct ell_lexer {
	char *text;	/* UTF-8, with '\n' for every kind of line end */
	const char *at;
	unsigned int line;
	struct ell_error *error;
	char word[ELL_WORD_SIZE];
};

/* Records the first error only, and returns false. */
__printf(2, 3) bool ell_lex_fail(struct ell_lexer *lex, const char *format, ...);

static inline bool ell_lex_failed(const struct ell_lexer *lex)
{
	return lex->error->cause[0];
}

bool ell_lex_open(struct ell_lexer *lex, const u8 *data, size_t size,
		  struct ell_error *error);
void ell_lex_close(struct ell_lexer *lex);

/* Move to the next line that has words. The current one must have none left. */
bool ell_lex_line(struct ell_lexer *lex);
/* Read the line's next word into lex->word, in lower case, or return false. */
bool ell_lex_word(struct ell_lexer *lex);
/* The same, but as it is written, or from between quotes. */
bool ell_lex_string(struct ell_lexer *lex, const char *what, char *out, size_t size);

/* If the line's next word begins with @start, in any case, move past that much. */
bool ell_lex_eat(struct ell_lexer *lex, const char *start);

/* Return the index of @name among @count names, or -1. */
static inline int ell_lex_find(const char *const *names, int count, const char *name)
{
	while (count-- && strcmp(names[count], name) != 0)
		;
	return count;
}

enum ell_unit { ELL_UNSIGNED, ELL_SIGNED, ELL_COUNT, ELL_TIME };

/* Parse N, N..M, ..M or N.. */
bool ell_lex_range(struct ell_lexer *lex, char *text, enum ell_unit unit,
		   u64 *low, u64 *high);
/* Return the number of bytes, or -1. */
int ell_lex_hex(const char *text, u8 *out, size_t size);

#endif
