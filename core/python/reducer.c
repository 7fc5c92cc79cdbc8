// SPDX-License-Identifier: GPL-2.0
/* Reducer plays the kernel's hook and worker for arrays of calls, and Log collects its records. */

#include "binding.h"

#include "../fit.h"

struct log_object {
	PyObject ob_base;
	struct ell_log log;
	PyObject *records;
	u64 position;
};

struct reducer_object {
	PyObject ob_base;
	struct ell_reducer *reducer;
	struct log_object *log;
	PyObject *table;
	struct ell_classes classes;	/* of a thread that has none */
	struct ell_identity identity;	/* that the next call has */
	bool renewed;			/* the reducer has yet to be told of it */
	PyObject *keys;			/* a tuple of what the calls' keys stand for */
	u32 placed[ELL_PLACES + 1];	/* the file that each place has, in this feed's list */
	u64 hold;	/* ns that the worker takes, on average, to find a thing due */
};

/* The core cannot pass on an exception, so callers check for one afterwards. */
static int write_record(struct ell_log *log, u64 wall, u32 *serial,
			enum ell_record_type type, const char *text)
{
	struct log_object *self = (void *)((char *)log - offsetof(struct log_object, log));
	bool begins = !*serial;

	*serial = 1;
	if (PyErr_Occurred())
		return -ENOMEM;
	if (type == ELL_EOE)
		return 0;
	return append_new(self->records, named(NAMED_RECORD, "KNKiy", self->position,
					       PyBool_FromLong(begins), wall, type, text));
}

static PyObject *done(void)
{
	return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *log_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
	struct log_object *self;
	PyObject *records;

	if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &records))
		return NULL;
	self = (struct log_object *)type->tp_alloc(type, 0);
	if (self) {
		self->log.write = write_record;
		self->records = Py_NewRef(records);
	}
	return (PyObject *)self;
}

static void log_dealloc(PyObject *object)
{
	Py_XDECREF(((struct log_object *)object)->records);
	Py_TYPE(object)->tp_free(object);
}

static PyObject *log_move(PyObject *object, PyObject *args)
{
	struct log_object *self = (struct log_object *)object;

	PyArg_ParseTuple(args, "KK", &self->position, &self->log.now);
	return done();
}

static PyObject *log_state(PyObject *object, PyObject *args)
{
	struct ell_state state = { 0 };
	int mode, packs = 0, names = 0;

	if (!PyArg_ParseTuple(args, "iI|pp", &mode, &state.max_age_ms, &packs, &names))
		return NULL;
	state.names = names;
	state.mode = mode;
	state.packing = packs ? ELL_PACK_ALL : ELL_PACK_OFF;
	ell_record_state(&((struct log_object *)object)->log, &state);
	return done();
}

static PyObject *log_repeat(PyObject *object, PyObject *args)
{
	struct table_object *table;

	if (PyArg_ParseTuple(args, "O!", &table_type, &table))
		ell_record_repeat_template(&((struct log_object *)object)->log, table->tpl);
	return done();
}

static PyMethodDef log_methods[] = {
	{ "move", log_move, METH_VARARGS, NULL },
	{ "state", log_state, METH_VARARGS, NULL },
	{ "repeat", log_repeat, METH_VARARGS, NULL },
	{ 0 }
};

PyTypeObject log_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_native.Log",
	.tp_basicsize = sizeof(struct log_object),
	.tp_new = log_new,
	.tp_dealloc = log_dealloc,
	.tp_methods = log_methods,
};

static struct ell_reducer *create(struct reducer_object *self, int abi, u32 bind, bool packs)
{
	struct ell_reducer *r;

	if (abi >= 0) {
		ell_classes_init(&self->classes, abi);
		r = ell_reducer_create_bare(abi, &self->classes, bind, &self->log->log);
	} else {
		r = ell_reducer_create(((struct table_object *)self->table)->tpl, bind,
				       &self->log->log);
	}
	if (r && (packs || abi >= 0) && ell_reducer_pack_repeats(r, true)) {
		ell_reducer_destroy(r);
		return NULL;
	}
	return r;
}

static PyObject *reducer_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
	struct reducer_object *self;
	int mode, abi = -1, packs = 0;
	struct log_object *log;
	u32 bind, max_age_ms;
	PyObject *table;

	if (!PyArg_ParseTuple(args, "O!OIiI|p", &log_type, &log, &table, &bind, &mode,
			      &max_age_ms, &packs))
		return NULL;
	if (PyLong_Check(table))
		abi = ell_abi_find(PyLong_AsUnsignedLongMask(table));
	if (abi < 0 && !PyObject_TypeCheck(table, &table_type))
		return PyErr_Format(PyExc_TypeError, "neither a table nor a known architecture");
	if (mode < ELL_MATCH || mode > ELL_EXACT)
		return PyErr_Format(PyExc_ValueError, "not a mode that reduces");
	self = (struct reducer_object *)type->tp_alloc(type, 0);
	if (!self)
		return NULL;
	self->log = (struct log_object *)Py_NewRef(log);
	self->table = Py_NewRef(table);
	self->hold = ell_hold_ns(max_age_ms) + ell_tick_ns(max_age_ms) / 2;
	self->reducer = create(self, abi, bind, packs);
	if (!self->reducer) {
		Py_DECREF(self);
		return PyErr_NoMemory();
	}
	self->reducer->mode = mode;
	return (PyObject *)self;
}

static void reducer_dealloc(PyObject *object)
{
	struct reducer_object *self = (struct reducer_object *)object;

	ell_reducer_destroy(self->reducer);
	Py_XDECREF(self->keys);
	Py_XDECREF(self->table);
	Py_XDECREF(self->log);
	Py_TYPE(object)->tp_free(object);
}

static bool fits(const char *text, size_t size)
{
	if (strlen(text) >= size)
		PyErr_SetString(PyExc_ValueError, "the identity is too long");
	return strlen(text) < size;
}

static bool read_identity(struct reducer_object *self, PyObject *given)
{
	struct ell_identity *identity = &self->identity;
	const char *task, *title;
	u64 personality;
	PyObject *keys;
	char *key;
	u32 tid;

	if (!PyArg_ParseTuple(given, "IKyyO!", &tid, &personality, &task, &title, &PyList_Type,
			      &keys) ||
	    !fits(task, sizeof(identity->task)) || !fits(title, sizeof(identity->title)))
		return false;
	for (Py_ssize_t i = 0; i < PyList_GET_SIZE(keys); i++)
		if (PyBytes_AsStringAndSize(PyList_GET_ITEM(keys, i), &key, NULL) ||
		    !fits(key, ELL_KEY_SIZE))
			return false;

	self->renewed |= !self->keys || tid != identity->tid ||
			 personality != identity->personality ||
			 strcmp(task, identity->task) != 0 || strcmp(title, identity->title) != 0;
	identity->tid = tid;
	identity->personality = personality;
	memcpy(identity->task, task, strlen(task) + 1);
	memcpy(identity->title, title, strlen(title) + 1);
	Py_XSETREF(self->keys, PyList_AsTuple(keys));
	return self->keys;
}

static bool read_event(struct reducer_object *self, struct ell_event *event,
		       const struct call *call, PyObject *addresses)
{
	PyObject *address = PyList_GetItem(addresses, call->address);
	Py_ssize_t size;
	char *data;

	if (!address || PyBytes_AsStringAndSize(address, &data, &size))
		return false;
	if (size > ELL_MAX_ADDRESS || !self->keys || call->key > PyTuple_GET_SIZE(self->keys)) {
		PyErr_SetString(PyExc_ValueError, "no kernel makes such an event");
		return false;
	}
	/* A log has no monotonic clock. The shift keeps 0 free to mean "never". */
	*event = (struct ell_event){
		.seq = call->seq, .mono = call->time + 1, .wall = call->time, .nr = call->nr,
		.idle = call->idle, .flags = call->flags & ~ELL_HELD, .address_len = size,
	};
	memcpy(event->value, call->value, sizeof(event->value));
	memcpy(event->address, data, size);
	return true;
}

static const struct ell_file *file_at(const struct ell_reducer *r, u16 place)
{
	return r->files.at[place] ? r->files.known[r->files.at[place]]->given : NULL;
}

/* Give the event its file. Return true if it is an open or a close that can be held. */
static bool name_file(struct reducer_object *self, const struct call *call,
		      struct ell_event *event, PyObject *files)
{
	struct ell_reducer *r = self->reducer;
	u8 class = ell_class(r->who.classes, call->nr);
	u16 place = ell_place(call->value[ELL_IS_OPEN(class) ? ELL_EXIT : ELL_A0]);
	const unsigned long argv[] = { call->value[ELL_A0], call->value[ELL_A1], call->value[ELL_A2] };
	PyObject *given = call->file && files ? PyList_GetItem(files, call->file) : NULL;
	static struct ell_auxiliary records;
	const struct ell_file *old;
	struct ell_file file;

	if (!given)
		return false;
	if (self->placed[place] != call->file || ELL_IS_OPEN(class)) {
		if (!read_file(given, &file, &records))
			return false;
		if (r->who.tpl && ell_only_opened(class, argv, (long)call->value[ELL_EXIT]) &&
		    ell_template_holds_open(r->who.tpl, call->nr, file.text))
			ell_file_keep_open(&file, &records);
		old = file_at(r, place);
		if (ELL_IS_OPEN(class) || !old || old->inode != file.inode ||
		    (old->flags ^ file.flags) & ELL_FILE_GUESSED || strcmp(old->text, file.text) != 0)
			ell_reducer_name(r, place, &file, false);
		self->placed[place] = call->file;
	}
	event->file = r->files.at[place];
	return event->file && (ELL_IS_OPEN(class) || ELL_IS_CLOSE(class)) &&
	       file_at(r, place)->flags & ELL_FILE_OPENED;
}

/* Do what the hook would have done. Return true if the event begins an identity. */
static bool hook(struct reducer_object *self, const struct call *call, struct ell_event *event,
		 PyObject *files)
{
	bool named = name_file(self, call, event, files);
	const char *text = call->key ?
		PyBytes_AS_STRING(PyTuple_GET_ITEM(self->keys, call->key - 1)) : NULL;
	int key = self->renewed ? -1 : ell_key_find(&self->identity, text);
	bool plain = call->flags & ELL_HELD &&
		     !!(call->flags & ELL_FAILED) == ell_is_error(call->value[ELL_EXIT]);

	if (ELL_CAN_HOLD(key, plain, self->reducer->who.classes, call->nr) ||
	    (key >= 0 && plain && named)) {
		event->flags |= ELL_HELD;
		event->key = key;
	}
	self->renewed = false;
	return key < 0 && ell_key_add(&self->identity, text);
}

/* Do what the worker would have done by the time that it saw this event. */
static void catch_up(struct reducer_object *self, const struct call *call,
		     const struct ell_event *event)
{
	self->log->position = call->position;
	self->log->log.now = call->seen;
	if (event->flags & ELL_FIRST && self->reducer->who.ident) {
		ell_reducer_reach(self->reducer, event->seq - 1);
		ell_reducer_boundary(self->reducer, ell_event_boundary(event));
	}
	if (call->seen > self->hold)
		ell_reducer_expire(self->reducer, call->seen - self->hold);
}

static PyObject *feed(PyObject *object, PyObject *args)
{
	struct reducer_object *self = (struct reducer_object *)object;
	PyObject *addresses, *held, *identity = NULL, *files = NULL;
	Py_ssize_t size, count;
	struct ell_event event;
	const char *calls;
	struct call call;

	if (!PyArg_ParseTuple(args, "y#O!|O!O!", &calls, &size, &PyList_Type, &addresses,
			      &PyTuple_Type, &identity, &PyList_Type, &files) ||
	    (identity && !read_identity(self, identity)))
		return NULL;
	memset(self->placed, 0, sizeof(self->placed));
	count = size / (Py_ssize_t)sizeof(call);
	held = PyBytes_FromStringAndSize(NULL, count);

	for (Py_ssize_t i = 0; held && i < count && !PyErr_Occurred(); i++) {
		memcpy(&call, calls + i * sizeof(call), sizeof(call));
		if (!read_event(self, &event, &call, addresses))
			break;
		catch_up(self, &call, &event);
		if (hook(self, &call, &event, files))
			ell_reducer_identify(self->reducer, &event, &self->identity);
		else
			ell_reducer_event(self->reducer, &event, call.seen);
		PyBytes_AS_STRING(held)[i] = (char)!!(event.flags & ELL_HELD);
	}
	if (PyErr_Occurred())
		Py_CLEAR(held);
	return held;
}

static struct ell_reducer *reducer_of(PyObject *object)
{
	return ((struct reducer_object *)object)->reducer;
}

static PyObject *expire(PyObject *object, PyObject *args)
{
	u64 time;

	if (PyArg_ParseTuple(args, "K", &time))
		ell_reducer_expire(reducer_of(object), time);
	return done();
}

static PyObject *heartbeat(PyObject *object, PyObject *Py_UNUSED(unused))
{
	ell_reducer_heartbeat(reducer_of(object));
	return done();
}

static PyObject *unbind(PyObject *object, PyObject *Py_UNUSED(unused))
{
	ell_reducer_unbind(reducer_of(object));
	return done();
}

static PyMethodDef reducer_methods[] = {
	{ "feed", feed, METH_VARARGS, NULL },
	{ "expire", expire, METH_VARARGS, NULL },
	{ "heartbeat", heartbeat, METH_NOARGS, NULL },
	{ "unbind", unbind, METH_NOARGS, NULL },
	{ 0 }
};

PyTypeObject reducer_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_native.Reducer",
	.tp_basicsize = sizeof(struct reducer_object),
	.tp_new = reducer_new,
	.tp_dealloc = reducer_dealloc,
	.tp_methods = reducer_methods,
};
