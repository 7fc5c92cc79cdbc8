// SPDX-License-Identifier: GPL-2.0
/*
 * The text is what the distribution's 'auditctl -l' prints. Running that logs several times
 * as much as the listing itself, so it is run only for rules that we have no text of.
 */

#include <err.h>
#include <time.h>

#include "kernel.h"
#include "listing.h"
#include "stock.h"
#include "util.h"

/* With its header, a record then stays under 7,500 bytes, as the module's do. */
#define PART_SIZE	7000
#define MOST_TRIES	5

struct bytes {
	char *data;
	size_t size;
};

/* As the kernel has them. */
struct rules {
	struct bytes bytes;
	size_t count;
};

static struct rules known;
static struct bytes text;	/* of those, escaped */
static bool written;

static void append(struct bytes *to, const void *data, size_t size)
{
	to->data = must_realloc(to->data, to->size + size);
	memcpy(to->data + to->size, data, size);
	to->size += size;
}

static void add_rule(const struct audit_rule_data *rule, void *data)
{
	size_t size = sizeof(*rule) + rule->buflen;
	struct rules *rules = data;

	append(&rules->bytes, rule, size < ELL_REPLY_SIZE ? size : ELL_REPLY_SIZE);
	rules->count++;
}

/* Return whether they have changed. */
static bool ask_kernel(void)
{
	struct rules now = { 0 };
	bool changed;

	kernel_each_rule(add_rule, &now);
	changed = now.bytes.size != known.bytes.size ||
		  (now.count && memcmp(now.bytes.data, known.bytes.data, now.bytes.size) != 0);
	free(known.bytes.data);
	known = now;
	return changed;
}

/* No reader of the log can then take a word of a rule for a field of the record. */
static bool is_plain(int c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       (c && strchr(",-./_", c));
}

/* Return whether it printed a line for each rule. It can give up halfway, and still succeed. */
static bool ask_stock(void)
{
	size_t lines = 0;
	FILE *listed;
	pid_t child;

	text.size = 0;
	if (!known.count)
		return true;
	listed = stock_open((char *[]){ "auditctl", "-l", NULL }, &child);
	for (int c; (c = getc(listed)) != EOF; lines += c == '\n') {
		char escaped[sizeof("%FF")];

		append(&text, escaped, snprintf(escaped, sizeof(escaped), is_plain(c) ? "%c" : "%%%02X", c));
	}
	fclose(listed);
	return !stock_wait(child) && lines == known.count;
}

/* The text counts only if the rules were the same before and after it was printed. */
static bool bring_up_to_date(bool retry)
{
	static bool has_text = true;

	for (int tries = 0; ask_kernel() || (retry && !has_text && !tries); tries++) {
		written = false;
		has_text = tries < MOST_TRIES && ask_stock();
		if (tries == MOST_TRIES)
			break;
	}
	if (!has_text)
		warnx("the rules are not in the log: they keep changing, or 'auditctl -l' does not print a line for each");
	return has_text;
}

static bool send_parts(void)
{
	size_t parts = text.size ? (text.size + PART_SIZE - 1) / PART_SIZE : 1;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	for (size_t part = 0; part < parts; part++) {
		size_t start = part * PART_SIZE, left = text.size - start;
		char message[PART_SIZE + 256];
		int err;

		snprintf(message, sizeof(message),
			 "op=ellipsis-rules version=\"1\" listing=\"%lld.%09ld\" part=\"%zu\" parts=\"%zu\" rules=\"%.*s\" res=success",
			 (long long)now.tv_sec, now.tv_nsec, part + 1, parts,
			 (int)(left < PART_SIZE ? left : PART_SIZE), left ? text.data + start : "");
		err = kernel_log(message);
		if (err) {
			warnx("the rules are not in the log: %s",
			      err == -EPERM ? "that needs CAP_AUDIT_WRITE" : strerror(-err));
			return false;
		}
	}
	written = true;
	return true;
}

bool listing_write(void)
{
	return bring_up_to_date(true) && send_parts();
}

bool listing_write_if_changed(void)
{
	return bring_up_to_date(false) && (written || send_parts());
}
