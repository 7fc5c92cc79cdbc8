// SPDX-License-Identifier: GPL-2.0
/* Events, and their files, on their way to and from Python. */

#include "binding.h"

#include "../names.h"

#define RECENT_ADDRESSES	8

/* Its marks; and if it was opened, those again with the bodies of the CWD and PATH records. */
static int add_file(PyObject *files, const struct ell_file *file)
{
	static struct ell_auxiliary records;
	char data[ELL_RECORD_SIZE];
	struct ell_text text = ell_text_begin(data, sizeof(data));

	ell_file_marks(&text, file);
	if (append_new(files, PyBytes_FromString(data)))
		return -1;
	if (!(file->flags & ELL_FILE_OPENED))
		return 0;
	ell_file_give_open(file, &records);
	ell_text_add(&text, "\n");
	if (records.cwd.given)
		ell_auxiliary_cwd(&text, &records);
	ell_text_add(&text, "\n");
	ell_auxiliary_path(&text, &records, 0);
	return append_new(files, PyBytes_FromString(data));
}

static int file_of(const struct ell_event *event, struct call *call, struct decoding *d)
{
	bool opens = event->flags & ELL_HELD && ELL_IS_OPEN(ell_class(d->classes, event->nr));

	if (d->naming && d->files && d->naming->count > d->count) {
		d->index[++d->count] = PyList_GET_SIZE(d->files);
		d->opened[d->count] = d->naming->spelled.flags & ELL_FILE_OPENED;
		if (add_file(d->files, &d->naming->spelled))
			return -1;
	}
	if (opens && d->naming && !d->opened[event->file]) {
		PyErr_SetString(PyExc_ValueError, "an open in it has no file");
		return -1;
	}
	call->file = event->file ? d->index[event->file] + opens : 0;
	return 0;
}

/* One of the record's latest keeps its index, so that calls to one peer are alike. */
static int address_of(const struct ell_event *event, struct call *call, struct decoding *d)
{
	u32 count = PyList_GET_SIZE(d->addresses);

	for (u32 back = 1; back <= d->spelled && back <= RECENT_ADDRESSES; back++) {
		PyObject *known = PyList_GET_ITEM(d->addresses, count - back);

		call->address = count - back;
		if (PyBytes_GET_SIZE(known) == event->address_len &&
		    !memcmp(PyBytes_AS_STRING(known), event->address, event->address_len))
			return 0;
	}
	call->address = count;
	d->spelled++;
	return append_new(d->addresses,
			  PyBytes_FromStringAndSize((char *)event->address, event->address_len));
}

int call_of(const struct ell_event *event, struct call *call, struct decoding *decoding)
{
	*call = (struct call){
		.seq = event->seq, .time = event->wall, .nr = event->nr, .idle = event->idle,
		.step = event->step, .flags = event->flags, .key = event->key,
		.carried = event->carried,
	};
	memcpy(call->value, event->value, sizeof(call->value));
	if (file_of(event, call, decoding))
		return -1;
	return event->address_len ? address_of(event, call, decoding) : 0;
}

static bool read_open(PyObject *given, const struct ell_file *file, struct ell_auxiliary *records)
{
	struct ell_path *path = records->path;
	Py_ssize_t name_len, cwd_len;
	const char *name, *cwd;

	*path = (struct ell_path){
		.inode = file->inode, .dev = file->dev, .type = ELL_PATH_NORMAL, .found = true,
	};
	if (!PyArg_ParseTuple(given, "y#z#HIII", &name, &name_len, &cwd, &cwd_len, &path->mode,
			      &path->uid, &path->gid, &path->rdev))
		return false;
	if (name_len + cwd_len > ELL_MAX_NAMES)
		return true;
	records->items = 1;
	records->paths = 1;
	path->name = (struct ell_name){ 0, name_len, true };
	records->cwd = (struct ell_name){ name_len, cwd_len, cwd };
	memcpy(records->names, name, name_len);
	memcpy(records->names + name_len, cwd ?: "", cwd_len);
	return true;
}

bool read_file(PyObject *given, struct ell_file *file, struct ell_auxiliary *records)
{
	PyObject *identity, *open;
	u32 dev, instance;
	const char *name;
	int guessed;
	u64 inode;

	memset(records, 0, offsetof(struct ell_auxiliary, path));
	if (!PyArg_ParseTuple(given, "ypOO", &name, &guessed, &identity, &open))
		return false;
	ell_file_init(file, name);
	file->flags |= guessed ? ELL_FILE_GUESSED : 0;
	if (identity == Py_None)
		return true;
	if (!PyArg_ParseTuple(identity, "IKI", &dev, &inode, &instance))
		return false;
	ell_file_identify(file, dev, inode, instance);
	return open == Py_None || guessed || read_open(open, file, records);
}

PyObject *name_matches(PyObject *Py_UNUSED(self), PyObject *args)
{
	const char *pattern, *name;

	if (!PyArg_ParseTuple(args, "yy", &pattern, &name))
		return NULL;
	return PyBool_FromLong(ell_name_matches(pattern, name));
}
