#include "api/handles.h"

#include <stdlib.h>

static Status hand_over(Status status, mmd_dist_table made, mmd_dist_table **table) {
    if (!table)
        status = REFUSE("a new table needs somewhere to store its handle");
    else
        *table = status == STATUS_OK ? malloc(sizeof **table) : NULL;
    if (status == STATUS_OK && *table) {
        **table = made;
        return STATUS_OK;
    }
    arrow_data_release(&made.arrow);
    return status == STATUS_OK ? FAIL("out of memory for a table") : status;
}

static Status describe_array(mmd_dist_type type, const int64_t *sizes, ArrayData *array) {
    static const struct {
        ElementKind kind;
        int bytes;
    } elements[] = {
        [MMD_DIST_FLOAT64] = {ELEMENT_FLOAT, 8},   [MMD_DIST_FLOAT32] = {ELEMENT_FLOAT, 4},
        [MMD_DIST_INT64] = {ELEMENT_SIGNED, 8},    [MMD_DIST_INT32] = {ELEMENT_SIGNED, 4},
        [MMD_DIST_INT16] = {ELEMENT_SIGNED, 2},    [MMD_DIST_INT8] = {ELEMENT_SIGNED, 1},
        [MMD_DIST_UINT64] = {ELEMENT_UNSIGNED, 8}, [MMD_DIST_UINT32] = {ELEMENT_UNSIGNED, 4},
        [MMD_DIST_UINT16] = {ELEMENT_UNSIGNED, 2}, [MMD_DIST_UINT8] = {ELEMENT_UNSIGNED, 1},
        [MMD_DIST_BOOL] = {ELEMENT_UNSIGNED, 1}};
    if ((unsigned)type > MMD_DIST_BOOL)
        return REFUSE("an array's type must be an mmd_dist_type, not %d", (int)type);
    if (array->dimensions < 1 || array->dimensions > LENGTH_OF(array->sizes) || !sizes)
        return REFUSE("an array needs 1 to 4 dimensions and their sizes, and has %d",
                      array->dimensions);
    array->element = (Element){.kind = elements[type].kind, .bytes = elements[type].bytes};
    array->is_boolean = type == MMD_DIST_BOOL;
    bool is_empty = false;
    for (int i = 0; i < array->dimensions; i++) {
        if (sizes[i] < 0)
            return REFUSE("an array cannot have a negative size");
        array->sizes[i] = sizes[i];
        is_empty |= sizes[i] == 0;
    }
    return array->values || is_empty ? STATUS_OK
                                     : REFUSE("an array has rows, but its values are NULL");
}

mmd_dist_status mmd_dist_table_from_array(mmd_dist_type type, int dimensions, const int64_t *sizes,
                                          const void *values, mmd_dist_table **table) {
    mmd_dist_table made = {.array = {.dimensions = dimensions, .values = values}};
    const Status status = describe_array(type, sizes, &made.array);
    made.rows = made.array.sizes[0];
    return (mmd_dist_status)hand_over(status, made, table);
}

mmd_dist_status mmd_dist_table_from_arrow(struct ArrowArrayStream *stream, mmd_dist_table **table) {
    mmd_dist_table made = {.is_arrow = true};
    const Status status = arrow_data_take(stream, "the table", &made.arrow);
    for (int64_t i = 0; i < made.arrow.batch_count; i++)
        made.rows += max_i64(made.arrow.batches[i].length, 0);
    return (mmd_dist_status)hand_over(status, made, table);
}

void mmd_dist_table_destroy(mmd_dist_table **table) {
    if (table && *table) {
        arrow_data_release(&(*table)->arrow);
        free(*table);
        *table = NULL;
    }
}
