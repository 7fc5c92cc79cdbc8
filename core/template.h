/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A template: an automaton whose states are steps.
 *
 * Step 0 is no syscall. An iteration starts there, and is complete when an
 * edge leads back to it. Of the edges out of a step, the first whose target
 * accepts the event is taken.
 */
#ifndef ELLIPSIS_TEMPLATE_H
#define ELLIPSIS_TEMPLATE_H

#include "abi.h"
#include "event.h"
#include "syscalls.h"

#define ELL_TEXT_VERSION	1
#define ELL_TABLE_VERSION	1

/* Holds v if v - low <= span, so it serves signed values too. */
struct ell_range {
	u64 low;
	u64 span;
};

/* A stretch of one of the template's arrays. */
struct ell_slice {
	u16 first;
	u16 count;
};

#define ELL_STEP_FULL		BIT(0)	/* expected, but logged in full */
#define ELL_STEP_ANY_ADDRESS	BIT(1)
#define ELL_STEP_FLAGS		(ELL_STEP_FULL | ELL_STEP_ANY_ADDRESS)

struct ell_step {
	u32 nr;
	u16 least, most;	/* occurrences in an iteration that has it */
	struct ell_slice edges;
	struct ell_slice address;
	struct ell_slice value[ELL_FIELDS];	/* empty if free */
	u8 flags;
	u8 pinned;		/* derived: a bit for each field */
	char label[ELL_LABEL_SIZE];
};

/* Microseconds. A bound of ELL_MAX_TIME_US is none. */
struct ell_window {
	u64 least, most;
};

struct ell_template {
	char name[ELL_NAME_SIZE];
	char exe[ELL_EXE_SIZE];
	char comm[ELL_COMM_SIZE];
	enum ell_abi abi;
	struct ell_window duration, period;
	u32 length;		/* most events in an iteration */
	u32 boundary_count;
	u32 boundaries[ELL_MAX_BOUNDARIES];

	u32 step_count, edge_count, range_count, pool_size;
	struct ell_step *steps;
	u16 *edges;
	struct ell_range *ranges;
	u8 *pool;		/* socket addresses */

	/* Derived when a table is unpacked. */
	struct ell_classes classes;
	bool has_addresses;
	u8 *table;
	u32 table_size;
	u32 bytes;		/* of memory */

	/* The owner sets the hash, and record.c keeps the rest. */
	u8 hash[ELL_HASH_SIZE];
	bool told, used;
};

/* Release a template with ell_free(). The counts that it is given are room. */
struct ell_template *ell_template_alloc(u32 steps, u32 edges, u32 ranges,
					u32 pool, u32 table);

/* Return the size of the table, or -E2BIG. */
int ell_template_pack(struct ell_template *tpl, u8 *table, size_t room);

/* Trusts nothing in the table. Returns 0, -EBADMSG, -EPROTO or -ENOMEM. */
int ell_template_unpack(const u8 *table, size_t size, struct ell_template **out);

/* Names and labels reach the log unquoted by anything but '"'. */
bool ell_is_word(const char *text);

static inline bool ell_template_same_thread(const struct ell_template *a,
					    const struct ell_template *b)
{
	return a->abi == b->abi && !strcmp(a->comm, b->comm) &&
	       !strcmp(a->exe, b->exe);
}

#endif
