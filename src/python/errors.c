#include "python/native.h"

PyObject *text_object(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *raise_status(mmd_dist_status status) {
    const char *name = status == MMD_DIST_BAD_INPUT ? "InputError"
                       : status == MMD_DIST_STOPPED ? "Stopped"
                                                    : "RunError";
    PyObject *message = text_object(mmd_dist_error_message());
    PyObject *errors = message ? PyImport_ImportModule("mmd_dist._errors") : NULL;
    PyObject *type = errors ? PyObject_GetAttrString(errors, name) : NULL;
    if (type)
        PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}
