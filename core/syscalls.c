// SPDX-License-Identifier: GPL-2.0

#include "syscalls.h"

#define SLEEP	(ELL_HARMLESS | ELL_WAITS)
#define ON_FD	(ELL_HARMLESS | ELL_ON_DESCRIPTOR)
#define POLL(argument, form) \
	(SLEEP | (argument) << 2 | ELL_TIMEOUT_##form << 5)

static const struct {
	const char *name;
	u32 arch;	/* AUDIT_ARCH_* */
} abis[ELL_ABIS] = {
	[ELL_AARCH64] = { "aarch64", 0xc00000b7 },
	[ELL_ARM] = { "arm", 0x40000028 },
	[ELL_X86_64] = { "x86_64", 0xc000003e },
};

static const struct {
	const char *name;
	s16 nr[ELL_ABIS];
	u8 class;
} syscalls[] = {
#include "syscalls.def"
};

void ell_classes_init(struct ell_classes *classes, enum ell_abi abi)
{
	memset(classes, 0, sizeof(*classes));
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (syscalls[i].nr[abi] >= 0)
			classes->of[syscalls[i].nr[abi]] = syscalls[i].class;
}

u32 ell_abi_arch(enum ell_abi abi)
{
	return abis[abi].arch;
}

const char *ell_abi_name(enum ell_abi abi)
{
	return abis[abi].name;
}

int ell_abi_find(u32 arch)
{
	for (int abi = 0; abi < ELL_ABIS; abi++)
		if (abis[abi].arch == arch)
			return abi;
	return -1;
}

const char *ell_syscall_name(enum ell_abi abi, u32 nr)
{
	for (size_t i = 0; nr < ELL_SYSCALLS && i < ARRAY_SIZE(syscalls); i++)
		if (syscalls[i].nr[abi] == (int)nr)
			return syscalls[i].name;
	return NULL;
}

int ell_syscall_find(enum ell_abi abi, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (!strcmp(syscalls[i].name, name))
			return syscalls[i].nr[abi];
	return -1;
}
