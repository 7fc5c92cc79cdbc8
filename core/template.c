// SPDX-License-Identifier: GPL-2.0
/*
 * The table: a template compiled to bytes. It is what the kernel is given, what
 * the log carries and what the hash covers.
 */

#include "codec/bytes.h"
#include "names.h"
#include "template.h"

struct counts {
	u32 steps, edges, ranges, pool, conditions;
};

struct ell_template *ell_template_alloc(u32 steps, u32 conditions, u32 edges, u32 ranges,
					u32 pool, u32 table)
{
	size_t bytes = sizeof(struct ell_template) +
		       ranges * sizeof(struct ell_range) +
		       (steps + conditions) * sizeof(struct ell_step) + edges * sizeof(u16) +
		       pool + table;
	struct ell_template *tpl = ell_alloc(bytes);

	if (!tpl)
		return NULL;
	tpl->bytes = bytes;
	tpl->ranges = (struct ell_range *)(tpl + 1);
	tpl->steps = (struct ell_step *)(tpl->ranges + ranges);
	tpl->conditions = tpl->steps + steps;
	tpl->edges = (u16 *)(tpl->conditions + conditions);
	tpl->pool = (u8 *)(tpl->edges + edges);
	tpl->table = tpl->pool + pool;
	return tpl;
}

bool ell_is_word(const char *text)
{
	for (; *text; text++) {
		char lower = (char)(*text | 0x20);

		if ((lower < 'a' || lower > 'z') &&
		    (*text < '0' || *text > '9') && !strchr("_-.+", *text))
			return false;
	}
	return true;
}

static void pass_counts(struct ell_bytes *b, struct counts *n, u32 version)
{
	n->steps = ell_bytes_number(b, n->steps, ELL_MAX_STEPS + 1);
	n->edges = ell_bytes_number(b, n->edges, ELL_MAX_EDGES);
	n->ranges = ell_bytes_number(b, n->ranges, ELL_MAX_RANGES);
	n->pool = ell_bytes_number(b, n->pool, version == 1 ? ELL_MAX_ADDRESS_POOL : ELL_MAX_POOL);
	if (version > 1)
		n->conditions = ell_bytes_number(b, n->conditions, ELL_MAX_BOUNDARIES);
}

static void pass_window(struct ell_bytes *b, struct ell_window *window)
{
	window->most = ell_bytes_number(b, window->most, ELL_MAX_TIME_US);
	window->least = ell_bytes_number(b, window->least, window->most);
}

/* A table has only a slice's count: when reading, it takes what is next. */
static void pass_slice(struct ell_bytes *b, struct ell_slice *slice, u32 most,
		       u32 *taken, u32 total)
{
	if (most > total - *taken)
		most = total - *taken;
	slice->count = ell_bytes_number(b, slice->count, most);
	if (b->reading)
		slice->first = *taken;
	*taken += slice->count;
}

static void pass_pattern(struct ell_bytes *b, struct ell_template *tpl, struct ell_slice *slice,
			 struct counts *taken)
{
	char *pattern;

	pass_slice(b, slice, ELL_PATH_SIZE, &taken->pool, tpl->pool_size);
	pattern = (char *)tpl->pool + slice->first;
	ell_bytes_raw(b, pattern, slice->count);
	b->failed |= slice->count && (!*pattern || strnlen(pattern, slice->count) != slice->count - 1U);
}

static void pass_step(struct ell_bytes *b, struct ell_template *tpl,
		      struct ell_step *step, struct counts *taken)
{
	ell_bytes_string(b, step->label, sizeof(step->label));
	step->nr = ell_bytes_number(b, step->nr, U32_MAX);
	step->flags = ell_bytes_number(b, step->flags, tpl->version == 1 ? 3 : 15);
	step->most = ell_bytes_number(b, step->most, ELL_MAX_LENGTH);
	step->least = ell_bytes_number(b, step->least, step->most);

	for (int field = 0; field < ELL_FIELDS; field++) {
		struct ell_slice *slice = &step->value[field];
		struct ell_range *range;

		pass_slice(b, slice, ELL_MAX_CHOICES, &taken->ranges,
			   tpl->range_count);
		range = tpl->ranges + slice->first;
		for (int i = 0; i < slice->count; i++, range++) {
			u64 low = ell_zigzag(range->low);

			range->low = ell_unzigzag(ell_bytes_number(b, low, U64_MAX));
			range->span = ell_bytes_number(b, range->span, U64_MAX);
		}
	}

	pass_slice(b, &step->address, ELL_MAX_ADDRESS, &taken->pool,
		   tpl->pool_size);
	ell_bytes_raw(b, tpl->pool + step->address.first, step->address.count);
	if (tpl->version > 1) {
		pass_pattern(b, tpl, &step->file, taken);
		step->descriptors = ell_bytes_number(b, step->descriptors, ELL_MAX_DESCRIPTORS);
	}

	pass_slice(b, &step->edges, ELL_MAX_FAN_OUT, &taken->edges,
		   tpl->edge_count);
	for (int i = 0; i < step->edges.count; i++) {
		u16 *edge = &tpl->edges[step->edges.first + i];

		*edge = ell_bytes_number(b, *edge, tpl->step_count - 1);
	}
}

static void pass_template(struct ell_bytes *b, struct ell_template *tpl)
{
	struct counts taken = { 0 };

	ell_bytes_string(b, tpl->name, sizeof(tpl->name));
	ell_bytes_string(b, tpl->exe, sizeof(tpl->exe));
	ell_bytes_string(b, tpl->comm, sizeof(tpl->comm));
	tpl->abi = ell_bytes_number(b, tpl->abi, ELL_ABIS - 1);
	pass_window(b, &tpl->duration);
	pass_window(b, &tpl->period);
	tpl->length = ell_bytes_number(b, tpl->length, ELL_MAX_LENGTH);
	tpl->boundary_count = ell_bytes_number(b, tpl->boundary_count,
					       ELL_MAX_BOUNDARIES);
	for (u32 i = 0; i < tpl->boundary_count; i++)
		tpl->boundaries[i] = ell_bytes_number(b, tpl->boundaries[i],
						      ELL_SYSCALLS - 1);
	for (u32 i = 0; i < tpl->step_count; i++)
		pass_step(b, tpl, &tpl->steps[i], &taken);
	if (tpl->version == 1)
		return;
	pass_pattern(b, tpl, &tpl->container, &taken);
	for (u32 i = 0; i < tpl->condition_count; i++)
		pass_step(b, tpl, &tpl->conditions[i], &taken);
}

int ell_template_pack(struct ell_template *tpl, u8 *table, size_t room)
{
	struct ell_bytes b = ell_bytes_writer(table, room);
	struct counts n = { tpl->step_count, tpl->edge_count, tpl->range_count,
			    tpl->pool_size, tpl->condition_count };

	ell_bytes_byte(&b, tpl->version);
	pass_counts(&b, &n, tpl->version);
	pass_template(&b, tpl);
	return b.failed ? -E2BIG : (int)b.at;
}

static bool is_named(const struct ell_template *tpl, const struct ell_step *step)
{
	return step->file.count && !ell_pattern_is_any(ell_step_file(tpl, step));
}

static bool check_host(const struct ell_template *tpl, const struct ell_step *step)
{
	u8 family = step->address.count ? tpl->pool[step->address.first] : 0;

	return !(step->flags & ELL_STEP_HOST) ||
	       step->address.count == (family == ELL_INET6 ? ELL_SOCKADDR_IN6 : ELL_SOCKADDR_IN);
}

static bool may_be_held(struct ell_template *tpl, struct ell_step *step)
{
	u8 class = ell_class(&tpl->classes, step->nr);

	step->whole = ELL_IS_OPEN(class) || ELL_IS_CLOSE(class);
	if (!step->whole || !step->named)
		return class & ELL_HARMLESS;
	if (ELL_IS_CLOSE(class))
		return true;
	step->next_open = tpl->first_open;
	tpl->first_open = step - tpl->steps;
	return ++tpl->open_count <= ELL_MAX_OPENS;
}

static bool check_step(struct ell_template *tpl, struct ell_step *step)
{
	for (int field = 0; field < ELL_FIELDS; field++)
		if (step->value[field].count == 1 &&
		    !tpl->ranges[step->value[field].first].span)
			step->pinned |= BIT(field);
	if (step->address.count || step->flags & ELL_STEP_ANY_ADDRESS)
		tpl->has_addresses = true;
	step->named = is_named(tpl, step);
	tpl->holds_descriptors |= step->descriptors;

	return step->most && step->edges.count && ell_is_word(step->label) &&
	       check_host(tpl, step) &&
	       (step->flags & ELL_STEP_FULL || may_be_held(tpl, step));
}

/* Sizes and indices are sound by now; this checks meaning, and derives. */
static bool check(struct ell_template *tpl)
{
	const struct ell_slice start = tpl->steps[0].edges;

	if (!tpl->name[0] || !ell_is_word(tpl->name) || tpl->exe[0] != '/' ||
	    !tpl->length || !start.count || !ell_is_word(tpl->steps[0].label))
		return false;
	for (int i = 0; i < start.count; i++)
		if (!tpl->edges[start.first + i])
			return false;

	ell_classes_init(&tpl->classes, tpl->abi);
	for (u32 i = 0; i < tpl->boundary_count; i++)
		tpl->classes.of[tpl->boundaries[i]] |= ELL_WAITS;
	for (u32 i = 0; i < tpl->condition_count; i++) {
		if (tpl->conditions[i].nr >= ELL_SYSCALLS)
			return false;
		tpl->conditions[i].named = is_named(tpl, &tpl->conditions[i]);
		tpl->classes.of[tpl->conditions[i].nr] |= ELL_WAITS;
	}
	for (u32 i = 1; i < tpl->step_count; i++)
		if (!check_step(tpl, &tpl->steps[i]))
			return false;
	return true;
}

int ell_template_unpack(const u8 *table, size_t size, struct ell_template **out)
{
	struct ell_bytes b = ell_bytes_reader(table, size);
	struct counts n = { 0 };
	u32 version = ell_bytes_byte(&b, 0);
	struct ell_template *tpl;

	if (version > ELL_TABLE_VERSION)
		return -EPROTO;
	pass_counts(&b, &n, version);
	if (b.failed || !version || n.steps < 2 || size > ELL_MAX_TABLE)
		return -EBADMSG;

	tpl = ell_template_alloc(n.steps, n.conditions, n.edges, n.ranges, n.pool, size);
	if (!tpl)
		return -ENOMEM;
	tpl->version = version;
	tpl->step_count = n.steps;
	tpl->condition_count = n.conditions;
	tpl->edge_count = n.edges;
	tpl->range_count = n.ranges;
	tpl->pool_size = n.pool;
	tpl->table_size = size;
	memcpy(tpl->table, table, size);

	pass_template(&b, tpl);
	if (b.failed || b.at != size || !check(tpl)) {
		ell_free(tpl);
		return -EBADMSG;
	}
	*out = tpl;
	return 0;
}
