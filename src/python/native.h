// What the files of the extension mmd_dist._native share. Only shared_tables.c looks behind the
// public API.
#pragma once

// The stable ABI, so that one wheel serves every later Python. Builds without the GIL lack it.
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030A0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "mmd_dist/mmd_dist.h"

#include <stdlib.h>
#include <string.h>

// Handles travel through Python as capsules of these names, which destroy them.
#define OPTIONS_CAPSULE "mmd_dist.options"
#define TABLE_CAPSULE "mmd_dist.table"
#define MODEL_CAPSULE "mmd_dist.model"

// None for NULL. A path in a message need not be UTF-8.
PyObject *text_object(const char *text);

// Sets the exception for a failed call, and returns NULL.
PyObject *raise_status(mmd_dist_status status);

// A capsule that owns the table, or the exception for `status`. Steals `memory`, which the table
// borrows and which may be NULL.
PyObject *wrap_table(mmd_dist_status status, mmd_dist_table *table, PyObject *memory);

// Their signatures are in mmd_dist/_native.pyi.
PyObject *array_table(PyObject *module, PyObject *arguments);
PyObject *stream_table(PyObject *module, PyObject *capsule);
PyObject *columns_table(PyObject *module, PyObject *column);
PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *share_table(PyObject *module, PyObject *arguments);
PyObject *shared_table_part(PyObject *module, PyObject *arguments);
PyObject *start_mpi(PyObject *module, PyObject *environment);
PyObject *finish_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *is_mpi_started(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *describe_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *has_bundled_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *world(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
