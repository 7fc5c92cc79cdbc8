/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between building into the kernel and into a program. */
#ifndef ELLIPSIS_PORT_H
#define ELLIPSIS_PORT_H

#ifdef __KERNEL__

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

#define ell_alloc(size)	kvzalloc(size, GFP_KERNEL)
#define ell_free(ptr)	kvfree(ptr)

#else

#include <errno.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s64 s64;

#define ell_alloc(size)	calloc(1, size)
#define ell_free(ptr)	free(ptr)

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define BIT(n)		(1U << (n))
#define U32_MAX		0xffffffffU
#define U64_MAX		(~0ULL)
#define __printf(a, b)	__attribute__((format(printf, a, b)))
#define noinline	__attribute__((__noinline__))
#ifndef __always_inline
#define __always_inline	inline
#endif

static inline u64 div_u64(u64 dividend, u32 divisor)
{
	return dividend / divisor;
}

static inline u64 div_u64_rem(u64 dividend, u32 divisor, u32 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

static inline int fls64(u64 value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

#endif

#define ELL_NS_PER_US	1000
#define ELL_NS_PER_S	1000000000

#endif
