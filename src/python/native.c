// The extension mmd_dist._native: options, runs and models. mmd_dist/_native.pyi has the
// signatures.
#include "python/native.h"

#include <time.h>

// Taking the interpreter's lock can wait for other threads, and a unit of work may be microseconds.
static const double seconds_between_looks = 0.05;

static PyObject *none_or_raise(mmd_dist_status status) {
    return status == MMD_DIST_OK ? Py_NewRef(Py_None) : raise_status(status);
}

static void destroy_options(PyObject *capsule) {
    mmd_dist_options *options = PyCapsule_GetPointer(capsule, OPTIONS_CAPSULE);
    mmd_dist_options_destroy(&options);
}

static void destroy_model(PyObject *capsule) {
    mmd_dist_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    mmd_dist_model_destroy(&model);
}

static PyObject *wrap_model(mmd_dist_model *model) {
    PyObject *capsule =
        model ? PyCapsule_New(model, MODEL_CAPSULE, destroy_model) : Py_NewRef(Py_None);
    if (!capsule)
        mmd_dist_model_destroy(&model);
    return capsule;
}

static PyObject *options_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *command;
    mmd_dist_options *options;
    if (!PyArg_ParseTuple(arguments, "s", &command))
        return NULL;
    const mmd_dist_status status = mmd_dist_options_create_for(command, &options);
    if (status != MMD_DIST_OK)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(options, OPTIONS_CAPSULE, destroy_options);
    if (!capsule) {
        mmd_dist_options_destroy(&options);
        return NULL;
    }
    return Py_BuildValue("Ns", capsule, mmd_dist_options_help(options));
}

static PyObject *options_set(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *value;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "OsO", &capsule, &name, &value))
        return NULL;
    mmd_dist_options *options = PyCapsule_GetPointer(capsule, OPTIONS_CAPSULE);
    if (!options)
        return NULL;
    if (PyCapsule_IsValid(value, TABLE_CAPSULE))
        return none_or_raise(
            mmd_dist_options_set_table(options, name, PyCapsule_GetPointer(value, TABLE_CAPSULE)));
    if (PyCapsule_IsValid(value, MODEL_CAPSULE))
        return none_or_raise(
            mmd_dist_options_set_model(options, PyCapsule_GetPointer(value, MODEL_CAPSULE)));
    char *text;
    if (PyBytes_AsStringAndSize(value, &text, NULL) != 0)
        return NULL;
    return none_or_raise(mmd_dist_options_set(options, name, text));
}

// A run's way back into the interpreter. An exception stays set in `thread`, and stops the run.
typedef struct {
    PyThreadState *thread;
    PyObject *progress, *warning;
    double next_look;
    int has_raised;
} Caller;

static int on_progress(void *context, const char *phase, double fraction) {
    Caller *caller = context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (caller->has_raised || now < caller->next_look)
        return caller->has_raised;
    caller->next_look = now + seconds_between_looks;
    PyEval_RestoreThread(caller->thread);
    if (PyErr_CheckSignals() == 0)
        Py_XDECREF(PyObject_CallFunction(caller->progress, "sd", phase, fraction));
    caller->has_raised = PyErr_Occurred() != NULL;
    caller->thread = PyEval_SaveThread();
    return caller->has_raised;
}

static void on_warning(void *context, const char *message) {
    Caller *caller = context;
    if (caller->has_raised)
        return;
    PyEval_RestoreThread(caller->thread);
    Py_XDECREF(PyObject_CallFunction(caller->warning, "N", text_object(message)));
    caller->has_raised = PyErr_Occurred() != NULL;
    caller->thread = PyEval_SaveThread();
}

static PyObject *unpack_result(mmd_dist_result *result, mmd_dist_status status) {
    const long long rows = mmd_dist_result_rows(result), width = mmd_dist_result_width(result);
    const void *values = mmd_dist_result_values(result), *masks = mmd_dist_result_masks(result);
    PyObject *cells =
        values  ? PyByteArray_FromStringAndSize(values, rows * width * (Py_ssize_t)sizeof(double))
        : masks ? PyByteArray_FromStringAndSize(masks, rows * width)
                : Py_NewRef(Py_None);
    return Py_BuildValue("NNLLNNN", text_object(mmd_dist_result_summary(result)),
                         text_object(mmd_dist_result_report(result)),
                         (long long)mmd_dist_result_first_row(result), width, cells,
                         wrap_model(mmd_dist_result_take_model(result)),
                         text_object(status == MMD_DIST_OK ? NULL : mmd_dist_error_message()));
}

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *fortran_comm;
    Caller caller = {0};
    if (!PyArg_ParseTuple(arguments, "OOOO", &capsule, &fortran_comm, &caller.progress,
                          &caller.warning))
        return NULL;
    mmd_dist_options *options = PyCapsule_GetPointer(capsule, OPTIONS_CAPSULE);
    MPI_Comm comm = fortran_comm == Py_None ? MPI_COMM_SELF
                                            : MPI_Comm_f2c((MPI_Fint)PyLong_AsLong(fortran_comm));
    if (PyErr_Occurred())
        return NULL;
    mmd_dist_result *result;
    mmd_dist_options_set_callbacks(options, on_progress, on_warning, &caller);
    caller.thread = PyEval_SaveThread();
    const mmd_dist_status status = mmd_dist_run(comm, options, &result);
    PyEval_RestoreThread(caller.thread);
    // Ctrl-C explains a failure better than whatever it interrupted.
    PyObject *unpacked = caller.has_raised || PyErr_CheckSignals() != 0 ? NULL
                         : result ? unpack_result(result, status)
                                  : raise_status(status);
    mmd_dist_result_destroy(&result);
    return unpacked;
}

static PyObject *load_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path;
    mmd_dist_model *model;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const mmd_dist_status status = mmd_dist_model_load(path, &model);
    PyEval_RestoreThread(thread);
    return status == MMD_DIST_OK ? wrap_model(model) : raise_status(status);
}

static PyObject *model_from_bytes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *bytes;
    Py_ssize_t size;
    mmd_dist_model *model;
    if (!PyArg_ParseTuple(arguments, "y#", &bytes, &size))
        return NULL;
    const mmd_dist_status status = mmd_dist_model_from_bytes(bytes, size, &model);
    return status == MMD_DIST_OK ? wrap_model(model) : raise_status(status);
}

static PyObject *save_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "Oy", &capsule, &path))
        return NULL;
    const mmd_dist_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    return model ? none_or_raise(mmd_dist_model_save(model, path)) : NULL;
}

static PyObject *model_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const mmd_dist_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    int64_t size;
    const char *bytes = mmd_dist_model_bytes(model, &size);
    return model ? PyBytes_FromStringAndSize(bytes, size) : NULL;
}

static PyObject *model_target(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const mmd_dist_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    return model ? text_object(mmd_dist_model_target(model)) : NULL;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return text_object(mmd_dist_version());
}

#define FUNCTION(name, arguments)                                                                  \
    { .ml_name = #name, .ml_meth = (name), .ml_flags = (arguments) }

static PyMethodDef functions[] = {FUNCTION(options_create, METH_VARARGS),
                                  FUNCTION(options_set, METH_VARARGS),
                                  FUNCTION(run, METH_VARARGS),
                                  FUNCTION(array_table, METH_VARARGS),
                                  FUNCTION(stream_table, METH_O),
                                  FUNCTION(columns_table, METH_O),
                                  FUNCTION(memory_file, METH_NOARGS),
                                  FUNCTION(share_table, METH_VARARGS),
                                  FUNCTION(shared_table_part, METH_VARARGS),
                                  FUNCTION(load_model, METH_VARARGS),
                                  FUNCTION(model_from_bytes, METH_VARARGS),
                                  FUNCTION(save_model, METH_VARARGS),
                                  FUNCTION(model_bytes, METH_O),
                                  FUNCTION(model_target, METH_O),
                                  FUNCTION(start_mpi, METH_O),
                                  FUNCTION(finish_mpi, METH_NOARGS),
                                  FUNCTION(is_mpi_started, METH_NOARGS),
                                  FUNCTION(describe_mpi, METH_NOARGS),
                                  FUNCTION(has_bundled_mpi, METH_NOARGS),
                                  FUNCTION(world, METH_NOARGS),
                                  FUNCTION(version, METH_NOARGS),
                                  {0}};

PyMODINIT_FUNC PyInit__native(void); // NOLINT(bugprone-reserved-identifier): Python's rule

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier)
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "mmd_dist._native",
                                 .m_methods = functions};
    return PyModuleDef_Init(&module);
}
