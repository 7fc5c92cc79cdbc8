// SPDX-License-Identifier: GPL-2.0
/* What is asked of nearly every event of a server's log, and is too slow in Python. */

#include "scan.h"

#define MAX_TYPES	32
#define MAX_TYPE	40
#define MAX_ITEM	1000000

struct item {
	struct span name, device, inode;
	long number;
};

/* Take the next line of an event's text, and return its type. */
static struct span next_record(struct span *text, struct span *body)
{
	char *newline = memchr(text->at, '\n', length(*text));
	struct span line = { text->at, newline ? newline : text->end }, type;

	text->at = newline ? newline + 1 : text->end;
	eat_node(&line);
	eat(&line, "type=");
	type = eat_word(&line);
	eat(&line, " ");
	eat_word(&line);
	*body = line;
	return type;
}

static struct span value_of(struct span body, const char *field)
{
	char *found = memmem(body.at, length(body), field, strlen(field));

	body.at = found ? found + strlen(field) : body.end;
	return eat_word(&body);
}

static struct span unquoted(struct span word)
{
	if (length(word) > 1 && *word.at == '"' && word.end[-1] == '"')
		return (struct span){ word.at + 1, word.end - 1 };
	return word;
}

static long leading_number(struct span word)
{
	long number = 0;

	for (; length(word) && *word.at >= '0' && *word.at <= '9' && number < MAX_ITEM; word.at++)
		number = number * 10 + (*word.at - '0');
	return number;
}

/* With a directory descriptor, the kernel gives a parent the working directory's name. */
static bool read_item(struct span body, struct item *item)
{
	char *enrichment = memchr(body.at, ENRICHMENT, length(body));
	struct span role;

	body.end = enrichment ? enrichment : body.end;
	*item = (struct item){
		.name = value_of(body, " name="),
		.device = unquoted(value_of(body, " dev=")),
		.inode = value_of(body, " inode="),
	};
	role = value_of(body, " nametype=");
	role = unquoted(length(role) ? role : value_of(body, " objtype="));
	item->number = leading_number(value_of(body, " item="));
	/* A name in hex that ends the record may have been cut short. */
	return length(item->name) && !is(item->name, "(null)") && !is(item->name, "\"\"") &&
	       !is(role, "PARENT") && (item->name.end < body.end || item->name.end[-1] == '"');
}

static PyObject *bytes_of(struct span span)
{
	return PyBytes_FromStringAndSize(span.at, (Py_ssize_t)length(span));
}

static PyObject *describe(const struct item *item)
{
	return new_result(RESULT_ITEM, (PyObject *[]){
		bytes_of(item->name), bytes_of(item->device), bytes_of(item->inode),
	});
}

static bool text_of_argument(PyObject *argument, struct span *text)
{
	Py_ssize_t size;

	if (PyBytes_AsStringAndSize(argument, &text->at, &size))
		return false;
	text->end = text->at + size;
	return true;
}

PyObject *named_files(PyObject *Py_UNUSED(self), PyObject *argument)
{
	struct item first = { 0 }, last = { 0 }, item;
	struct span text, body, directory;
	int count = 0;

	if (!text_of_argument(argument, &text))
		return NULL;
	for (directory = (struct span){ text.at, text.at }; length(text);) {
		struct span type = next_record(&text, &body);

		if (is(type, "CWD")) {
			directory = value_of(body, " cwd=");
		} else if (is(type, "PATH") && read_item(body, &item)) {
			first = !count || item.number < first.number ? item : first;
			last = !count++ || item.number >= last.number ? item : last;
		}
	}
	if (!count)
		Py_RETURN_NONE;
	return new_result(RESULT_NAMED_FILES, (PyObject *[]){
		bytes_of(directory), describe(&first), describe(&last), PyLong_FromLong(count),
	});
}

PyObject *record_types(PyObject *Py_UNUSED(self), PyObject *argument)
{
	char list[MAX_TYPES * (MAX_TYPE + 1) + 1] = " ";
	struct span text, body;
	size_t size = 1;

	if (!text_of_argument(argument, &text))
		return NULL;
	while (length(text) && size + MAX_TYPE < sizeof(list)) {
		struct span type = next_record(&text, &body);
		size_t more = length(type) < MAX_TYPE ? length(type) : MAX_TYPE;

		memcpy(list + size, type.at, more);
		list[size + more] = ' ';
		if (!memmem(list, size, list + size - 1, more + 2))
			size += more + 1;
	}
	return PyUnicode_DecodeUTF8(list + 1, size > 1 ? (Py_ssize_t)size - 2 : 0, "backslashreplace");
}
