// SPDX-License-Identifier: GPL-2.0

#include "records.h"

static enum type type_of(struct span type, struct span body)
{
	if (is(type, "SYSCALL"))
		return TYPE_SYSCALL;
	if (is(type, "PATH"))
		return TYPE_PATH;
	if (is(type, "CWD"))
		return TYPE_CWD;
	if (is(type, "FD_PAIR"))
		return TYPE_FD_PAIR;
	if (is(type, "MMAP"))
		return TYPE_MMAP;
	if (is(type, "OPENAT2"))
		return TYPE_OPENAT2;
	if (is(type, "SOCKETCALL"))
		return TYPE_SOCKETCALL;
	if (is(type, "OBJ_PID"))
		return TYPE_OBJ_PID;
	if (is(type, "URINGOP") || is(type, "UNKNOWN[1336]"))
		return TYPE_URINGOP;
	if (is(type, "UNKNOWN[1337]"))
		return TYPE_OPENAT2;
	if (is(type, "ANOM_ABEND") || is(type, "SECCOMP"))
		return TYPE_DEATH;
	if (is(type, "LANDLOCK_ACCESS") || is(type, "UNKNOWN[1423]"))
		return TYPE_DENIAL;
	if (is(type, "LANDLOCK_DOMAIN") || is(type, "UNKNOWN[1424]"))
		return TYPE_DOMAIN;
	if (is(type, "AVC") || is(type, "AVC_PATH") || starts(type, "APPARMOR") ||
	    (starts(type, "UNKNOWN[150") && length(type) == strlen("UNKNOWN[1500]")) ||
	    (is(type, "KERNEL_OTHER") && starts(body, " op=ellipsis-intent ")))
		return TYPE_RULING;
	return TYPE_OTHER;
}

enum type next_record(struct span *text, struct span *body)
{
	struct span type = take_record(text, body);
	char *enrichment = memchr(body->at, ENRICHMENT, length(*body));

	if (enrichment)
		body->end = enrichment;
	return type_of(type, *body);
}

static bool is_of_name(char c)
{
	return Py_ISALNUM(c) || c == '_' || c == '-';
}

/* A user's message is in single quotes, and has fields of its own. */
bool next_field(struct span *body, struct span *name, struct span *value)
{
	char *equals = length(*body) ? memchr(body->at, '=', length(*body)) : NULL, *at;

	if (!equals)
		return false;
	for (at = equals; at > body->at && is_of_name(at[-1]);)
		at--;
	*name = (struct span){ at, equals };

	value->at = equals + 1;
	at = value->at < body->end && *value->at == '"' ?
	     memchr(value->at + 1, '"', body->end - value->at - 1) : NULL;
	if (at)
		at++;
	else
		for (at = value->at; at < body->end && *at != ' ' && *at != '\'';)
			at++;
	body->at = value->end = at;
	return true;
}

struct span field_of(struct span body, const char *wanted)
{
	struct span name, value;

	while (next_field(&body, &name, &value))
		if (is(name, wanted))
			return value;
	return span_of("");
}

struct span unquoted(struct span word)
{
	if (length(word) > 1 && *word.at == '"' && word.end[-1] == '"')
		return (struct span){ word.at + 1, word.end - 1 };
	return word;
}

static int digit_of(char c)
{
	if (Py_ISDIGIT(c))
		return c - '0';
	return Py_ISXDIGIT(c) ? Py_TOLOWER(c) - 'a' + 10 : 16;
}

bool to_number(struct span word, int base, int64_t *number)
{
	bool negative = eat(&word, "-");
	uint64_t value = 0;

	if (base == 16)
		eat(&word, "0x");
	if (!length(word))
		return false;
	for (; length(word); word.at++)
		if (digit_of(*word.at) >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_of(*word.at), &value))
			return false;
	*number = (int64_t)(negative ? -value : value);
	return true;
}

bool to_id(struct span word, int64_t *number)
{
	int64_t value;

	if (!to_number(unquoted(word), 10, &value) || value < 0 || value > UINT32_MAX)
		return false;
	*number = value;
	return true;
}

static bool is_nameless(struct span name)
{
	return !length(name) || is(name, "(null)") || is(name, "\"\"");
}

/* With a directory descriptor, the kernel gives a parent the working directory's name. */
bool read_item(struct span body, struct item *item)
{
	struct span name, value, none = span_of("");

	*item = (struct item){ none, none, none, 0 };
	while (next_field(&body, &name, &value)) {
		if (is(name, "item"))
			to_id(value, &item->number);
		else if (is(name, "name"))
			item->name = value;
		else if (is(name, "inode"))
			item->inode = value;
		else if (is(name, "dev"))
			item->device = unquoted(value);
		else if (is(name, "nametype") || is(name, "objtype"))
			return !is_nameless(item->name) && !is(unquoted(value), "PARENT");
	}
	/* A name in hex that ends the record may have been cut short. */
	return !is_nameless(item->name) && (item->name.end != body.end || body.end[-1] == '"');
}

static void add_item(struct records *records, struct span body)
{
	struct item item;

	if (!read_item(body, &item)) {
		records->starts_nameless |= !item.number && is_nameless(item.name);
		return;
	}
	if (!records->named || item.number < records->lowest.number)
		records->lowest = item;
	if (!records->named++ || item.number >= records->highest.number)
		records->highest = item;
}

struct records *indexed(struct records *records)
{
	struct span text = records->text, body;

	if (records->indexed)
		return records;
	*records = (struct records){ .text = text, .indexed = true };
	while (length(text)) {
		enum type type = next_record(&text, &body);

		if (!records->first[type].at)
			records->first[type] = body;
		if (type == TYPE_PATH)
			add_item(records, body);
	}
	return records;
}

static char *extend(struct buffer *buffer, size_t size)
{
	buffer->at = make_room(buffer->at, buffer->count + size + 1, &buffer->room, 1);
	buffer->count += size;
	return buffer->at + buffer->count - size;
}

void put(struct buffer *buffer, struct span text)
{
	if (length(text))
		memcpy(extend(buffer, length(text)), text.at, length(text));
}

void put_text(struct buffer *buffer, const char *text)
{
	put(buffer, span_of(text));
}

void put_number(struct buffer *buffer, int64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", (long long)number);
	put_text(buffer, text);
}

void put_decoded(struct buffer *buffer, struct span value)
{
	char *room = extend(buffer, length(value));
	struct span text = decoded(value, room);

	memmove(room, text.at, length(text));
	buffer->count -= length(value) - length(text);
}

/* Only the tables read this, and they take hex for any string. */
void put_encoded(struct buffer *buffer, struct span text)
{
	for (; length(text); text.at++)
		snprintf(extend(buffer, 2), 3, "%02X", (unsigned char)*text.at);
}
