#include "table/array/raw_array.h"

#include "base/text.h"

typedef struct {
    BinaryTable binary;
    int64_t data_offset;
} RawArray;

static Status load_rows(BinaryTable *binary, Slab *slab) {
    const RawArray *array = (const RawArray *)binary;
    if (!slab->by_columns)
        return stream_read(binary->table->stream,
                           array->data_offset + slab->first * slab->row_bytes,
                           slab->count * slab->row_bytes, slab->data);
    const int64_t size = binary->fields[0].element.bytes, rows = binary->table->rows.total;
    for (int64_t c = 0; c < binary->table->column_count; c++)
        TRY(stream_read(binary->table->stream, array->data_offset + (c * rows + slab->first) * size,
                        slab->count * size, slab->data + c * slab->count * size));
    return STATUS_OK;
}

Status raw_array_begin(Table *table, int64_t data_offset, const char *format) {
    TRY(binary_begin_one_slab(table, sizeof(RawArray), load_rows, format));
    ((RawArray *)table->state)->data_offset = data_offset;
    return STATUS_OK;
}

Status raw_array_check_size(Table *table) {
    const RawArray *array = table->state;
    const double expected = (double)table->rows.total * (double)array->binary.slabs[0].row_bytes;
    const int64_t found = table->stream->size - array->data_offset;
    if (expected != (double)found)
        return REFUSE("%s is %s: its header announces %s rows in %.0f bytes, but %.0f follow; copy "
                      "or save it again",
                      table->path, expected > (double)found ? "cut short" : "damaged",
                      text_count(table->rows.total).text, expected, (double)found);
    return table_settle_names(table);
}
