// SPDX-License-Identifier: GPL-2.0

#include "reason.h"

static void add_syscall(struct ell_text *text, const char *field,
			enum ell_abi abi, u32 nr)
{
	const char *name = ell_syscall_name(abi, nr);

	if (name)
		ell_text_format(text, " %s=\"%s\"", field, name);
	else
		ell_text_format(text, " %s=\"syscall-%u\"", field, nr);
}

static void add_expected_value(struct ell_text *text,
			       const struct ell_template *tpl,
			       struct ell_slice slice)
{
	ell_text_add(text, " expected=\"");
	for (int i = 0; i < slice.count; i++) {
		const struct ell_range *range = &tpl->ranges[slice.first + i];

		ell_text_format(text, "%s%lld", i ? "|" : "", (s64)range->low);
		if (range->span)
			ell_text_format(text, "..%lld", (s64)(range->low + range->span));
	}
	ell_text_add(text, "\"");
}

static void add_timing(struct ell_text *text, const struct ell_window *window,
		       u64 seen)
{
	ell_text_format(text, " seen=\"%lluus\" expected=\"%lluus..", seen,
			window->least);
	if (window->most < ELL_MAX_TIME_US)
		ell_text_format(text, "%lluus", window->most);
	ell_text_add(text, "\"");
}

static void add_file(struct ell_text *text, const char *field, const struct ell_file *file)
{
	ell_text_format(text, " %s=", field);
	ell_text_untrusted(text, file ? file->text : "");
}

static void add_fault(struct ell_text *text, const struct ell_template *tpl,
		      const struct ell_deviation *deviation, const struct ell_file *file)
{
	static const char *const faults[] = { "name", "instance", "descriptor" };
	const char *pattern = ell_step_file(tpl, &tpl->steps[deviation->step]);

	ell_text_format(text, " field=\"%s\"", faults[deviation->field]);
	add_file(text, "seen", file);
	ell_text_add(text, " expected=");
	ell_text_untrusted(text, pattern ?: "*");
	if (deviation->field == ELL_OTHER_DESCRIPTOR)
		ell_text_field(text, "descriptor", (u32)deviation->seen);
}

static void add_address(struct ell_text *text, const char *field, const u8 *address, size_t len)
{
	ell_text_format(text, " %s=\"", field);
	ell_text_hex(text, address, len);
	ell_text_add(text, "\"");
}

void ell_reason_fields(struct ell_text *text, const struct ell_template *tpl,
		       const struct ell_deviation *deviation, const struct ell_event *event,
		       const struct ell_file *file)
{
	static const char *const fields[] = { "a0", "a1", "a2", "a3", "exit" };
	const struct ell_step *step = &tpl->steps[deviation->step];

	ell_text_add(text, "reason=\"");
	ell_text_add(text, ell_reason_name(deviation->reason));
	ell_text_add(text, "\"");
	if (step->label[0] && deviation->step)
		ell_text_format(text, " step=\"%s\"", step->label);
	else if (deviation->step)
		ell_text_field(text, "step", deviation->step);

	switch (deviation->reason) {
	case ELL_WHY_SYSCALL:
	case ELL_WHY_MISSING:
	case ELL_WHY_EXTRA:
		if (deviation->seen == U64_MAX)
			ell_text_add(text, " seen=\"end\"");
		else
			add_syscall(text, "seen", tpl->abi, deviation->seen);
		if (deviation->reason != ELL_WHY_EXTRA)
			add_syscall(text, "expected", tpl->abi, step->nr);
		if (file)
			add_file(text, "file", file);
		break;
	case ELL_WHY_FILE:
		add_fault(text, tpl, deviation, file);
		break;
	case ELL_WHY_ADDRESS:
		add_address(text, "seen", event->address, event->address_len);
		add_address(text, "expected", tpl->pool + step->address.first, step->address.count);
		break;
	case ELL_WHY_ARGUMENT:
	case ELL_WHY_RESULT:
		ell_text_format(text, " field=\"%s\" seen=\"%lld\"",
				fields[deviation->field], (s64)deviation->seen);
		add_expected_value(text, tpl, step->value[deviation->field]);
		break;
	case ELL_WHY_SLOW:
	case ELL_WHY_FAST:
		add_timing(text, &tpl->duration, deviation->seen);
		break;
	case ELL_WHY_EARLY:
	case ELL_WHY_LATE:
		add_timing(text, &tpl->period, deviation->seen);
		break;
	default:
		break;
	}
}

void ell_reason_copy(char *to, const char *reason)
{
	size_t len = strnlen(reason, ELL_REASON_SIZE);

	if (len == ELL_REASON_SIZE)
		while (--len && reason[len] != ' ')
			;
	memcpy(to, reason, len);
	to[len] = '\0';
}

struct ell_cost *ell_cost_of(struct ell_cost *costs, const struct ell_deviation *deviation,
			     const char *reason)
{
	u32 kind = deviation->reason << 24 | deviation->field << 16 | deviation->step;
	struct ell_cost *cheapest = costs;

	for (struct ell_cost *cost = costs; cost < costs + ELL_COSTS; cost++) {
		if (cost->kind == kind)
			return cost;
		if (cost->events < cheapest->events)
			cheapest = cost;
	}
	cheapest->kind = kind;
	cheapest->events = 0;
	ell_reason_copy(cheapest->reason, reason);
	return cheapest;
}

const struct ell_cost *ell_costliest(const struct ell_cost *costs)
{
	const struct ell_cost *most = costs;

	for (const struct ell_cost *cost = costs; cost < costs + ELL_COSTS; cost++)
		if (cost->events > most->events)
			most = cost;
	return most;
}
