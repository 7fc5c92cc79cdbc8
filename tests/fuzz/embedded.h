/* SPDX-License-Identifier: GPL-2.0 */
/* A Python for the fuzzers of the extensions that need one. */
#ifndef ELLIPSIS_FUZZ_EMBEDDED_H
#define ELLIPSIS_FUZZ_EMBEDDED_H

#include "../../auditlog/input/scan/scan.h"

#include <sanitizer/asan_interface.h>

#define require(condition)	((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void start_python(void)
{
	PyPreConfig early;
	PyConfig config;

	/* Python's own allocator would hide its objects from the sanitizer. */
	PyPreConfig_InitIsolatedConfig(&early);
	early.allocator = PYMEM_ALLOCATOR_MALLOC;
	require(!PyStatus_Exception(Py_PreInitialize(&early)));
	PyConfig_InitIsolatedConfig(&config);
	config.site_import = 0;
	require(!PyStatus_Exception(PyConfig_SetBytesString(&config, &config.home,
							    getenv("PYTHONHOME"))));
	require(!PyStatus_Exception(Py_InitializeFromConfig(&config)));
	PyConfig_Clear(&config);
}

/* Its owner keeps it alive. Python would cache a name that is not interned, like a leak. */
static PyObject *field(PyObject *owner, const char *name)
{
	PyObject *key = PyUnicode_InternFromString(name);
	PyObject *value = PyObject_GetAttr(owner, key);

	require(value);
	Py_DECREF(key);
	Py_DECREF(value);
	return value;
}

#endif
