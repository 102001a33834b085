// What the files of the extension mmd_dist._native share. It uses the public API alone.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "mmd_dist/mmd_dist.h"

// Handles travel through Python as capsules of these names, which destroy them.
#define OPTIONS_CAPSULE "mmd_dist.options"
#define TABLE_CAPSULE "mmd_dist.table"
#define MODEL_CAPSULE "mmd_dist.model"

// None for NULL. A path in a message need not be UTF-8.
PyObject *text_object(const char *text);

// Sets the exception for a failed call, and returns NULL.
PyObject *raise_status(mmd_dist_status status);

// Their signatures are in mmd_dist/_native.pyi.
PyObject *array_table(PyObject *module, PyObject *arguments);
PyObject *stream_table(PyObject *module, PyObject *capsule);
PyObject *columns_table(PyObject *module, PyObject *column);
PyObject *start_mpi(PyObject *module, PyObject *environment);
PyObject *finish_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *is_mpi_started(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
PyObject *describe_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none));
