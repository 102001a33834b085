// A table in memory as one file, which the ranks of `jobs` map. It holds the table's own
// structures, with places in the file where they had pointers. Each rank takes a part, and touches
// no other.
#include "python/native.h"

#include "api/handles.h"
#include "store/output.h"
#include "table/arrow/cells.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The Pythons of conda and uv lack os.memfd_create, as they are built for an older glibc.
PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    enum { CLOSE_ON_EXEC = 1 };
    const long file = syscall(SYS_memfd_create, "mmd_dist", CLOSE_ON_EXEC);
    return file < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(file);
}

// ---- Writing. A failure sets the exception, and what follows it writes nothing.

typedef struct {
    int file;
    int64_t size;
    PyObject *places; // by address and size, since batches share dictionaries and texts
} Image;

// A place is odd, unlike NULL, even if it lies before the file's start.
static void *as_pointer(int64_t place) {
    return (void *)(intptr_t)(2 * place + 1); // NOLINT(performance-no-int-to-ptr)
}

static void write_at(const Image *image, const char *bytes, int64_t size, int64_t place) {
    const int error = PyErr_Occurred() ? 0 : write_fully(image->file, place, bytes, size);
    if (error) {
        errno = error;
        PyErr_SetFromErrno(PyExc_OSError);
    }
}

static int64_t append(Image *image, const void *bytes, int64_t size) {
    const int64_t place = (image->size + 15) / 16 * 16;
    write_at(image, bytes, size, place);
    image->size = place + size;
    return place;
}

static void *put(Image *image, const void *bytes, int64_t size) {
    return bytes ? as_pointer(append(image, bytes, size)) : NULL;
}

// Only the bytes from `start` to `end`, as a batch may be a small slice of a large buffer.
static void *put_range(Image *image, const char *buffer, int64_t start, int64_t end) {
    if (!buffer || PyErr_Occurred())
        return NULL;
    const int64_t size = max_i64(end - start, 0);
    PyObject *key = Py_BuildValue("LL", (long long)(intptr_t)(buffer + start), (long long)size);
    PyObject *known = key ? PyDict_GetItem(image->places, key) : NULL;
    const int64_t place = known ? PyLong_AsLongLong(known) : append(image, buffer + start, size);
    PyObject *value = PyErr_Occurred() ? NULL : PyLong_FromLongLong(place);
    if (value)
        PyDict_SetItem(image->places, key, value);
    Py_XDECREF(value);
    Py_XDECREF(key);
    return as_pointer(place - start);
}

static void **pointers(int64_t count) {
    void **list = calloc(count + 1, sizeof *list);
    if (!list)
        PyErr_NoMemory();
    return list;
}

static void *put_pointers(Image *image, void **list, int64_t count) {
    void *place = put(image, list, count * (int64_t)sizeof *list);
    free(list);
    return place;
}

static void *put_text(Image *image, const char *text) {
    return text ? put(image, text, (int64_t)strlen(text) + 1) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): a table, its columns and their dictionaries
static struct ArrowSchema image_of_schema(Image *image, const struct ArrowSchema *schema) {
    struct ArrowSchema copy = {.format = put_text(image, schema->format),
                               .name = put_text(image, schema->name),
                               .metadata =
                                   put(image, schema->metadata, arrow_metadata_size(schema)),
                               .flags = schema->flags,
                               .n_children = schema->n_children};
    void **children = pointers(schema->n_children);
    for (int64_t i = 0; i < schema->n_children && children; i++) {
        const struct ArrowSchema child = image_of_schema(image, schema->children[i]);
        children[i] = put(image, &child, sizeof child);
    }
    copy.children = put_pointers(image, children, schema->n_children);
    if (schema->dictionary) {
        const struct ArrowSchema dictionary = image_of_schema(image, schema->dictionary);
        copy.dictionary = put(image, &dictionary, sizeof dictionary);
    }
    return copy;
}

static int64_t offset_at(const void *offsets, int bytes, int64_t position) {
    return bytes == 4 ? ((const int32_t *)offsets)[position] : ((const int64_t *)offsets)[position];
}

// What the cells from `start` to `end` need of one buffer.
static void *put_buffer(Image *image, ArrowType type, const struct ArrowArray *array,
                        int64_t buffer, int64_t start, int64_t end) {
    const void *const *buffers = array->buffers;
    const int64_t last = array->n_buffers - 1;
    if (start >= end)
        return put(image, buffers[buffer], 0);
    if (buffer == 0 || type.storage == STORED_BITS)
        return put_range(image, buffers[buffer], start / 8, (end + 7) / 8);
    if (buffer == 1)
        return put_range(image, buffers[1], start * type.bytes,
                         (end + (type.storage == STORED_OFFSETS)) * type.bytes);
    if (type.storage == STORED_OFFSETS && buffers[1])
        return put_range(image, buffers[2], offset_at(buffers[1], type.bytes, start),
                         offset_at(buffers[1], type.bytes, end));
    // The last buffer of views has the sizes of those before it.
    if (type.storage == STORED_VIEWS && buffer < last)
        return put_range(image, buffers[buffer], 0, offset_at(buffers[last], 8, buffer - 2));
    return NULL;
}

// The `count` rows from `first` on. A column of lists keeps its type alone, as no cell of it is
// read. NOLINTNEXTLINE(misc-no-recursion)
static struct ArrowArray image_of_array(Image *image, const struct ArrowSchema *schema,
                                        const struct ArrowArray *array, int64_t first,
                                        int64_t count) {
    const ArrowType type = arrow_plain_type(schema->format);
    const bool is_struct = strcmp(schema->format, "+s") == 0,
               has_runs = strcmp(schema->format, "+r") == 0;
    const int64_t start = array->offset + first,
                  end = array->offset + min_i64(first + count, array->length);
    struct ArrowArray copy = {
        .length = array->length,
        .null_count = array->null_count == 0 ? 0 : -1,
        .offset = array->offset,
        .n_buffers = type.storage != STORED_NOWHERE || is_struct ? array->n_buffers : 0,
        .n_children = min_i64(array->n_children, schema->n_children)};
    void **buffers = pointers(copy.n_buffers), **children = pointers(copy.n_children);
    for (int64_t i = 0; i < copy.n_buffers && buffers; i++)
        buffers[i] = put_buffer(image, type, array, i, start, end);
    for (int64_t i = 0; i < copy.n_children && children; i++) {
        const struct ArrowArray *own = array->children[i];
        const struct ArrowArray child =
            image_of_array(image, schema->children[i], own, is_struct ? start : 0,
                           is_struct  ? end - start
                           : has_runs ? own->length
                                      : 0);
        children[i] = put(image, &child, sizeof child);
    }
    copy.buffers = put_pointers(image, buffers, copy.n_buffers);
    copy.children = put_pointers(image, children, copy.n_children);
    if (schema->dictionary && array->dictionary) {
        const struct ArrowArray dictionary = image_of_array(
            image, schema->dictionary, array->dictionary, 0, array->dictionary->length);
        copy.dictionary = put(image, &dictionary, sizeof dictionary);
    }
    return copy;
}

static ArrowData image_of_arrow(Image *image, const ArrowData *data) {
    ArrowData copy = {.schema = image_of_schema(image, &data->schema),
                      .batch_count = data->batch_count};
    struct ArrowArray *batches = calloc(data->batch_count + 1, sizeof *batches);
    if (!batches)
        PyErr_NoMemory();
    for (int64_t i = 0; i < data->batch_count && batches; i++) {
        batches[i] =
            image_of_array(image, &data->schema, &data->batches[i], 0, data->batches[i].length);
    }
    copy.batches = put(image, batches, data->batch_count * (int64_t)sizeof *batches);
    free(batches);
    return copy;
}

static int64_t row_bytes(const ArrayData *array) {
    int64_t bytes = array->element.bytes;
    for (int i = 1; i < array->dimensions; i++)
        bytes *= array->sizes[i];
    return bytes;
}

PyObject *share_table(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    Image image = {.size = sizeof(mmd_dist_table)};
    if (!PyArg_ParseTuple(arguments, "Oi", &capsule, &image.file))
        return NULL;
    const mmd_dist_table *table = PyCapsule_GetPointer(capsule, TABLE_CAPSULE);
    if (!table || !(image.places = PyDict_New()))
        return NULL;
    mmd_dist_table copy = *table;
    if (table->is_arrow)
        copy.arrow = image_of_arrow(&image, &table->arrow);
    else
        copy.array.values =
            put(&image, table->array.values, table->rows * row_bytes(&table->array));
    write_at(&image, (const char *)&copy, sizeof copy, 0);
    Py_DECREF(image.places);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

// ---- Reading. The mapping is private, so each rank has its own pointers.

static void *located(char *base, const void *place) {
    return base + ((intptr_t)place - 1) / 2;
}

static void *located_or_null(char *base, const void *place) {
    return place ? located(base, place) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void locate_schema(char *base, struct ArrowSchema *schema) {
    schema->format = located_or_null(base, schema->format);
    schema->name = located_or_null(base, schema->name);
    schema->metadata = located_or_null(base, schema->metadata);
    schema->children = located(base, schema->children);
    for (int64_t i = 0; i < schema->n_children; i++)
        locate_schema(base, schema->children[i] = located(base, schema->children[i]));
    if (schema->dictionary)
        locate_schema(base, schema->dictionary = located(base, schema->dictionary));
}

// NOLINTNEXTLINE(misc-no-recursion)
static void locate_array(char *base, struct ArrowArray *array) {
    array->buffers = located(base, array->buffers);
    for (int64_t i = 0; i < array->n_buffers; i++)
        array->buffers[i] = located_or_null(base, array->buffers[i]);
    array->children = located(base, array->children);
    for (int64_t i = 0; i < array->n_children; i++)
        locate_array(base, array->children[i] = located(base, array->children[i]));
    if (array->dictionary)
        locate_array(base, array->dictionary = located(base, array->dictionary));
}

static bool take_batches(char *base, RowRange part, ArrowData *data) {
    const struct ArrowArray *all = located(base, data->batches);
    const int64_t count = data->batch_count;
    locate_schema(base, &data->schema);
    data->batch_count = 0;
    data->batches = calloc(count + 1, sizeof *all);
    for (int64_t i = 0, first = 0; i < count && data->batches; first += all[i++].length) {
        const int64_t start = max_i64(part.first - first, 0),
                      end = min_i64(part.first + part.count - first, all[i].length);
        if (start >= end)
            continue;
        struct ArrowArray *batch = &data->batches[data->batch_count++];
        *batch = all[i];
        batch->offset += start;
        batch->length = end - start;
        locate_array(base, batch);
    }
    return data->batches;
}

// The mapping lasts as long as the process, which makes one run.
PyObject *shared_table_part(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int file, rank, size;
    if (!PyArg_ParseTuple(arguments, "iii", &file, &rank, &size))
        return NULL;
    char *base = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE, file, 0);
    if (base == MAP_FAILED)
        return PyErr_SetFromErrno(PyExc_OSError);
    mmd_dist_table *table = malloc(sizeof *table);
    if (!table)
        return PyErr_NoMemory();
    memcpy(table, base, sizeof *table);
    const RowRange part = range_of_part(table->rows, rank, size);
    table->rows = table->array.sizes[0] = part.count;
    if (table->array.values)
        table->array.values =
            (char *)located(base, table->array.values) + part.first * row_bytes(&table->array);
    if (!table->is_arrow || take_batches(base, part, &table->arrow))
        return wrap_table(MMD_DIST_OK, table, NULL);
    free(table);
    return PyErr_NoMemory();
}
