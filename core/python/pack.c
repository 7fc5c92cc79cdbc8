// SPDX-License-Identifier: GPL-2.0
/* Decodes packs, which need no table, and tells when a thread has become busy enough for them. */

#include "binding.h"

static int unpack_event(struct ell_pack *pack, struct call *call, struct decoding *decoding,
			PyObject *deviations, u32 index)
{
	struct ell_pack_deviation deviation;
	struct ell_event event;

	if (ell_pack_next(pack, &event, &deviation)) {
		PyErr_SetString(PyExc_ValueError, "its events do not decode");
		return -1;
	}
	if (deviation.reason[0] &&
	    append_new(deviations, named(NAMED_DEVIATION, "IKKy", index, deviation.at,
					 deviation.wall, deviation.reason)))
		return -1;
	return call_of(&event, call, decoding);
}

PyObject *unpack(PyObject *Py_UNUSED(self), PyObject *args)
{
	PyObject *deviations, *calls = NULL;
	struct decoding decoding = { 0 };
	static struct ell_classes classes[ELL_ABIS];
	static struct ell_pack pack;
	struct ell_pack_label label;
	const u8 *packed;
	Py_ssize_t size;
	u32 version = 1;

	if (!PyArg_ParseTuple(args, "IKIy#O!|IO!", &label.bind, &label.first, &label.events, &packed,
			      &size, &PyList_Type, &decoding.addresses, &version, &PyList_Type,
			      &decoding.files))
		return NULL;
	for (int abi = 0; !pack.learned && abi < ELL_ABIS; abi++)
		ell_classes_init(&classes[abi], abi);
	if (!pack.learned && ell_pack_init(&pack, NULL))
		return PyErr_NoMemory();
	if (ell_pack_open(&pack, version, &label, packed, size))
		return PyErr_Format(PyExc_ValueError, "its checksum does not match");

	decoding.classes = &classes[pack.abi];
	decoding.naming = &pack.naming;
	deviations = PyList_New(0);
	if (deviations)
		calls = PyBytes_FromStringAndSize(NULL,
						  (Py_ssize_t)(label.events * sizeof(struct call)));
	for (u32 i = 0; calls && i < label.events; i++)
		if (unpack_event(&pack, (struct call *)PyBytes_AS_STRING(calls) + i, &decoding,
				 deviations, i))
			Py_CLEAR(calls);
	return named(NAMED_UNPACKED, "NIN", calls, ell_abi_arch(pack.abi), deviations);
}

PyObject *keep_pace(PyObject *Py_UNUSED(self), PyObject *args)
{
	Py_ssize_t size, count = 0;
	struct ell_pace pace;
	const char *times;
	u64 time;

	if (!PyArg_ParseTuple(args, "KIy#", &pace.since, &pace.events, &times, &size))
		return NULL;
	for (; count < size / (Py_ssize_t)sizeof(time); count++) {
		memcpy(&time, times + count * sizeof(time), sizeof(time));
		if (ell_pace_is_busy(&pace, time))
			break;
	}
	return named(NAMED_PACE, "KIn", pace.since, pace.events, count);
}
