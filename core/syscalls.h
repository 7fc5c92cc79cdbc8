/* SPDX-License-Identifier: GPL-2.0 */
/* The ABIs that we support, and what we know about each of their syscalls. */
#ifndef ELLIPSIS_SYSCALLS_H
#define ELLIPSIS_SYSCALLS_H

#include "port.h"

enum ell_abi { ELL_AARCH64, ELL_ARM, ELL_X86_64, ELL_ABIS };

/* Syscalls from this number up have no class. */
#define ELL_SYSCALLS	512

/* A class is these flags, and where a poll has its timeout. */
#define ELL_HARMLESS	BIT(0)
#define ELL_WAITS	BIT(1)
#define ELL_ON_DESCRIPTOR BIT(7)	/* its first argument */
/* Only of a call that does not wait: its second argument says what is asked. */
#define ELL_REQUEST	BIT(2)
/* Only of a call that is not harmless. An open's flags are its request, or else come after it. */
#define ELL_OPENS	BIT(3)
#define ELL_CLOSES	BIT(4)

#define ELL_IS_OPEN(class)		(((class) & (ELL_OPENS | ELL_HARMLESS)) == ELL_OPENS)
#define ELL_IS_CLOSE(class)		(((class) & (ELL_CLOSES | ELL_HARMLESS)) == ELL_CLOSES)
#define ELL_HAS_REQUEST(class)		(((class) & (ELL_REQUEST | ELL_WAITS)) == ELL_REQUEST)
#define ELL_TIMEOUT_ARGUMENT(class)	(((class) >> 2) & 7)
#define ELL_TIMEOUT_FORM(class)		(((class) >> 5) & 3)

enum ell_timeout_form {
	ELL_TIMEOUT_NONE,
	ELL_TIMEOUT_INT,
	ELL_TIMEOUT_LONGS,	/* points to two of the program's longs */
	ELL_TIMEOUT_TIME64,	/* points to two 64-bit words */
};

struct ell_classes {
	u8 of[ELL_SYSCALLS];
};

static inline u8 ell_class(const struct ell_classes *classes, u32 nr)
{
	return nr < ELL_SYSCALLS ? classes->of[nr] : 0;
}

void ell_classes_init(struct ell_classes *classes, enum ell_abi abi);

u32 ell_abi_arch(enum ell_abi abi);
const char *ell_abi_name(enum ell_abi abi);
const char *ell_syscall_name(enum ell_abi abi, u32 nr);

/* These return -1 for what they do not know. */
int ell_abi_find(u32 arch);
int ell_syscall_find(enum ell_abi abi, const char *name);

#endif
