// Table handles over Python's memory. A capsule's context keeps that memory alive.
#include "python/native.h"

#include "table/arrow/abi.h"

static void destroy(PyObject *capsule) {
    mmd_dist_table *table = PyCapsule_GetPointer(capsule, TABLE_CAPSULE);
    mmd_dist_table_destroy(&table);
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

PyObject *wrap_table(mmd_dist_status status, mmd_dist_table *table, PyObject *memory) {
    PyObject *capsule =
        status == MMD_DIST_OK ? PyCapsule_New(table, TABLE_CAPSULE, destroy) : raise_status(status);
    if (capsule) {
        PyCapsule_SetContext(capsule, memory);
    } else {
        mmd_dist_table_destroy(&table);
        Py_XDECREF(memory);
    }
    return capsule;
}

// Of bytes or a contiguous NumPy array, which stay where they are for as long as they live.
static const char *address_of(PyObject *object) {
    const char *bytes;
    Py_ssize_t size;
    return PyArg_Parse(object, "y#", &bytes, &size) ? bytes : NULL;
}

PyObject *array_table(PyObject *Py_UNUSED(module), PyObject *arguments) {
    enum { MOST_DIMENSIONS = 4 };
    int type;
    PyObject *array, *shape;
    if (!PyArg_ParseTuple(arguments, "iOO!", &type, &array, &PyTuple_Type, &shape))
        return NULL;
    const int dimensions = (int)PyTuple_Size(shape);
    int64_t sizes[MOST_DIMENSIONS];
    for (int i = 0; i < Py_MIN(dimensions, MOST_DIMENSIONS); i++)
        sizes[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
    const void *values = address_of(array);
    if (PyErr_Occurred())
        return NULL;
    mmd_dist_table *table = NULL;
    const mmd_dist_status status =
        mmd_dist_table_from_array(type, dimensions, sizes, values, &table);
    return wrap_table(status, table, Py_NewRef(array));
}

// The producer may run a query on threads that need the interpreter.
PyObject *stream_table(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream)
        return NULL;
    mmd_dist_table *table = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const mmd_dist_status status = mmd_dist_table_from_arrow(stream, &table);
    PyEval_RestoreThread(thread);
    return wrap_table(status, table, NULL);
}

// One Arrow array and its type, and the stream of which it is the only batch.
typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
} Node;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((Node *)stream->private_data)->schema;
    return 0;
}

static int give_batch(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    Node *node = stream->private_data;
    *batch = node->array;
    node->array.release = NULL;
    return 0;
}

// Steals `object`, which may be NULL after a failure.
static PyObject *keep(PyObject *memory, PyObject *object) {
    const int failure = !object || PyList_Append(memory, object) != 0;
    Py_XDECREF(object);
    return failure ? NULL : object;
}

static void *allocate(PyObject *memory, size_t size) {
    PyObject *block = keep(memory, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size + 1));
    return block ? memset(PyByteArray_AsString(block), 0, size) : NULL;
}

static Node *make_node(PyObject *column, PyObject *memory);

// NOLINTNEXTLINE(misc-no-recursion): a table, its columns and their dictionaries
static int add_children(PyObject *children, PyObject *memory, Node *node) {
    const Py_ssize_t count = PyTuple_Size(children);
    node->schema.n_children = node->array.n_children = count;
    node->schema.children = allocate(memory, count * sizeof(void *));
    node->array.children = allocate(memory, count * sizeof(void *));
    if (!node->schema.children || !node->array.children)
        return -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        Node *child = make_node(PyTuple_GetItem(children, i), memory);
        if (!child)
            return -1;
        node->schema.children[i] = &child->schema;
        node->array.children[i] = &child->array;
    }
    return 0;
}

// Borrows an array from the capsules of its own library, which release it.
static int adopt(PyObject *capsules, const char *name, const char *metadata, Node *node) {
    PyObject *schema_capsule, *array_capsule;
    if (!PyArg_ParseTuple(capsules, "OO", &schema_capsule, &array_capsule))
        return -1;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(schema_capsule, "arrow_schema");
    const struct ArrowArray *array =
        schema ? PyCapsule_GetPointer(array_capsule, "arrow_array") : NULL;
    if (!array)
        return -1;
    node->schema = *schema, node->array = *array;
    node->schema.name = name;
    node->schema.metadata = metadata ? metadata : schema->metadata;
    return 0;
}

// `column` is an ArrowColumn of mmd_dist/_frames.py.
// NOLINTNEXTLINE(misc-no-recursion)
static Node *make_node(PyObject *column, PyObject *memory) {
    enum { ARROW_FLAG_NULLABLE = 2 };
    const char *name, *format, *metadata;
    long long length;
    Py_ssize_t metadata_size;
    PyObject *buffers, *dictionary, *children, *capsules;
    Node *node = allocate(memory, sizeof *node);
    if (!node || !PyArg_ParseTuple(column, "yyLO!OO!z#O", &name, &format, &length, &PyTuple_Type,
                                   &buffers, &dictionary, &PyTuple_Type, &children, &metadata,
                                   &metadata_size, &capsules))
        return NULL;
    if (capsules != Py_None)
        return adopt(capsules, name, metadata, node) == 0 ? node : NULL;
    node->schema = (struct ArrowSchema){.format = format,
                                        .name = name,
                                        .metadata = metadata,
                                        .flags = ARROW_FLAG_NULLABLE,
                                        .release = release_schema};
    node->array = (struct ArrowArray){.length = length,
                                      .n_buffers = Py_MIN(PyTuple_Size(buffers), 3),
                                      .buffers = node->buffers,
                                      .release = release_array};
    for (int i = 0; i < node->array.n_buffers; i++) {
        PyObject *bytes = PyTuple_GetItem(buffers, i);
        if (bytes != Py_None && !(node->buffers[i] = address_of(bytes)) && PyErr_Occurred())
            return NULL;
    }
    node->array.null_count = node->buffers[0] ? -1 : 0; // -1: not counted
    if (dictionary != Py_None) {
        Node *labels = make_node(dictionary, memory);
        if (!labels)
            return NULL;
        node->schema.dictionary = &labels->schema;
        node->array.dictionary = &labels->array;
    }
    return add_children(children, memory, node) == 0 ? node : NULL;
}

PyObject *columns_table(PyObject *Py_UNUSED(module), PyObject *column) {
    PyObject *memory = Py_BuildValue("[O]", column);
    Node *root = memory ? make_node(column, memory) : NULL;
    if (!root) {
        Py_XDECREF(memory);
        return NULL;
    }
    struct ArrowArrayStream stream = {.get_schema = give_schema,
                                      .get_next = give_batch,
                                      .release = release_stream,
                                      .private_data = root};
    mmd_dist_table *table = NULL;
    const mmd_dist_status status = mmd_dist_table_from_arrow(&stream, &table);
    return wrap_table(status, table, memory);
}
