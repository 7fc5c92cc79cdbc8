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

#define ELL_TEXT_VERSION	2
/* A table has the version of its text. */
#define ELL_TABLE_VERSION	2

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
/* From version 2 on */
#define ELL_STEP_HOST		BIT(2)	/* of its address, only the host counts, and a port if not 0 */
#define ELL_STEP_REPLACEABLE	BIT(3)

#define ELL_INET		2
#define ELL_INET6		10
#define ELL_SOCKADDR_IN		16
#define ELL_SOCKADDR_IN6	28

struct ell_step {
	u32 nr;
	u16 least, most;	/* occurrences in an iteration that has it */
	struct ell_slice edges;
	struct ell_slice address;
	struct ell_slice value[ELL_FIELDS];	/* empty if free */
	struct ell_slice file;			/* a pattern and its NUL, or empty */
	u8 flags;
	u8 descriptors;		/* that it holds on to; 0 for any */
	/* Derived */
	u16 next_open;		/* after an open that is held: the next such step, or 0 */
	u8 pinned;		/* a bit for each field */
	bool named;		/* it accepts only some files */
	bool whole;		/* it is an open or a close */
	char label[ELL_LABEL_SIZE];
};

/* Microseconds. A bound of ELL_MAX_TIME_US is none. */
struct ell_window {
	u64 least, most;
};

struct ell_template {
	u32 version;
	char name[ELL_NAME_SIZE];
	char exe[ELL_EXE_SIZE];
	char comm[ELL_COMM_SIZE];
	struct ell_slice container;	/* a pattern and its NUL, or empty for the host */
	enum ell_abi abi;
	struct ell_window duration, period;
	u32 length;		/* most events in an iteration */
	u32 boundary_count;
	u32 boundaries[ELL_MAX_BOUNDARIES];
	u32 condition_count;
	struct ell_step *conditions;	/* calls that are boundaries if they fit */

	u32 step_count, edge_count, range_count, pool_size;
	struct ell_step *steps;
	u16 *edges;
	struct ell_range *ranges;
	u8 *pool;		/* socket addresses and patterns */

	/* Derived when a table is unpacked. */
	struct ell_classes classes;
	bool has_addresses, holds_descriptors;
	u16 open_count, first_open;	/* of the steps at which an open is held */
	u8 *table;
	u32 table_size;
	u32 bytes;		/* of memory */

	/* The owner sets the hash, and record.c keeps the rest. */
	u8 hash[ELL_HASH_SIZE];
	bool told, used;
};

/* Release a template with ell_free(). The counts that it is given are room. */
struct ell_template *ell_template_alloc(u32 steps, u32 conditions, u32 edges, u32 ranges,
					u32 pool, u32 table);

/* Return the size of the table, or -E2BIG. */
int ell_template_pack(struct ell_template *tpl, u8 *table, size_t room);

/* Trusts nothing in the table. Returns 0, -EBADMSG, -EPROTO or -ENOMEM. */
int ell_template_unpack(const u8 *table, size_t size, struct ell_template **out);

/* Names and labels reach the log unquoted by anything but '"'. */
bool ell_is_word(const char *text);

static inline const char *ell_step_file(const struct ell_template *tpl, const struct ell_step *step)
{
	return step->file.count ? (const char *)tpl->pool + step->file.first : NULL;
}

/* Version 1 binds anywhere. */
static inline const char *ell_template_container(const struct ell_template *tpl)
{
	if (tpl->container.count)
		return (const char *)tpl->pool + tpl->container.first;
	return tpl->version == 1 ? "*" : "";
}

static inline bool ell_template_allows(const struct ell_template *tpl, struct ell_slice slice,
				       u64 value)
{
	const struct ell_range *range = tpl->ranges + slice.first;

	for (int i = 0; i < slice.count; i++)
		if (value - range[i].low <= range[i].span)
			return true;
	return false;
}

#endif
