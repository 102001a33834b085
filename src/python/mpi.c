// Starting and ending MPI, which the library leaves to its caller.
#include "python/native.h"

#include <unistd.h>

static char **copy_list(char *const *texts) {
    size_t count = 0;
    while (texts && texts[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    return copy && count > 0 ? memcpy(copy, texts, count * sizeof *copy) : copy;
}

// MPI_Init reads the given environment and adds to it. The process then gets its own back: with
// MPI's additions, an mpirun that it starts would take itself for a part of this job.
PyObject *start_mpi(PyObject *Py_UNUSED(module), PyObject *environment) {
    // These are never freed, since anybody may have kept a pointer from getenv.
    static char **own, **given;
    const Py_ssize_t count = PyList_Size(environment);
    if (count < 0)
        return NULL;
    own = copy_list(environ);
    given = calloc(count + 1, sizeof *given);
    if (!own || !given)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!(given[i] = PyBytes_AsString(PyList_GetItem(environment, i))))
            return NULL;
    Py_INCREF(environment);
    int level;
    environ = given;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    environ = own;
    Py_RETURN_NONE;
}

PyObject *finish_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    int has_ended;
    MPI_Finalized(&has_ended);
    if (!has_ended)
        MPI_Finalize();
    Py_RETURN_NONE;
}

PyObject *is_mpi_started(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    int is_started;
    MPI_Initialized(&is_started);
    return PyBool_FromLong(is_started);
}

PyObject *describe_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(text, &length);
    return PyUnicode_FromString(text);
}

PyObject *has_bundled_mpi(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return PyBool_FromLong(HAS_BUNDLED_MPI);
}

PyObject *world(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return Py_BuildValue("iii", (int)MPI_Comm_c2f(MPI_COMM_WORLD), rank, size);
}
