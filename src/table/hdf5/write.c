#include "table/writer_formats.h"

#include "store/json.h"
#include "table/hdf5/checksums.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// An attribute holds 64 kB, at 16 bytes for each string.
enum { MAX_NAMES_IN_ATTRIBUTE = 4000 };

typedef struct {
    H5Writer file;
    H5Array *arrays[]; // one for each dataset
} H5TableWriter;

static ArrayShape shape_of_column(const OutputColumn *column, int64_t rows) {
    static const ValueType elements[] = {[CELL_DOUBLE] = VALUE_DOUBLE,
                                         [CELL_FLOAT] = VALUE_FLOAT,
                                         [CELL_INTEGER] = VALUE_INT64,
                                         [CELL_TEXT] = VALUE_TEXT};
    return (ArrayShape){.type = elements[column->type],
                        .rank = 1,
                        .sizes = {rows},
                        .text_bytes = column->type == CELL_TEXT ? stored_size(column) : 0};
}

// For a dataset that names columns [first, first + count).
static void put_names_checksum(const TablePlan *plan, H5Writer *h5, const char *dataset, int first,
                               int count) {
    char format[64];
    snprintf(format, sizeof format, "mmd_dist %s", plan->format.name);
    uint32_t checksum = checksum_add_name(0, format);
    for (int c = first; c < first + count; c++)
        checksum = checksum_add_name(checksum, plan->columns[c].name);
    h5_put_checksum(h5, dataset, NAMES_CHECKSUM, checksum);
}

static void put_column_names(TableWriter *writer, H5Writer *h5) {
    const hsize_t count = writer->plan.column_count;
    const char **names = (const char **)writer->buffer;
    for (hsize_t c = 0; c < count; c++)
        names[c] = writer->plan.columns[c].name;
    if (count > MAX_NAMES_IN_ATTRIBUTE) {
        h5_put_texts(h5, "columns", names, (int64_t)count);
    } else if (h5->file > 0) {
        SCOPED_H5 type = h5_text_type();
        SCOPED_H5 space = H5Screate_simple(1, &count, NULL);
        SCOPED_H5 attribute = H5Acreate_by_name(h5->file, "data", "columns", type, space,
                                                H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        h5_writer_check(h5, attribute < 0 ? -1 : H5Awrite(attribute, type, names));
    }
}

static void reserve_matrix(TableWriter *writer, H5TableWriter *h5) {
    const TablePlan *plan = &writer->plan;
    const ImageShape image = plan->image;
    const ValueType type = shape_of_column(&plan->columns[0], 0).type;
    ArrayShape shape = {.type = type, .rank = 2, .sizes = {plan->total_rows, plan->column_count}};
    if (image.height > 0)
        shape =
            (ArrayShape){.type = type,
                         .rank = image.channels > 1 ? 4 : 3,
                         .sizes = {plan->total_rows, image.height, image.width, image.channels}};
    h5->arrays[0] = h5_reserve(&h5->file, "data", shape);
    if (image.height == 0)
        put_column_names(writer, &h5->file);
    put_names_checksum(plan, &h5->file, "data", 0, image.height == 0 ? plan->column_count : 0);
}

static void reserve_columns(TableWriter *writer, H5TableWriter *h5) {
    for (int c = 0; c < writer->plan.column_count; c++) {
        const OutputColumn *column = &writer->plan.columns[c];
        h5->arrays[c] = h5_reserve(&h5->file, column->dataset,
                                   shape_of_column(column, writer->plan.total_rows));
        SCOPED_JSON *attributes =
            json_pack("{s:i, s:o}", "position", c, "column", json_text(column->name));
        if (!attributes)
            h5->file.output.error_number = ENOMEM;
        h5_put_attributes(&h5->file, column->dataset, attributes);
        put_names_checksum(&writer->plan, &h5->file, column->dataset, c, 1);
    }
}

static Status hdf5_begin(TableWriter *writer) {
    const TablePlan *plan = &writer->plan;
    H5TableWriter *h5 = writer->state =
        arena_alloc(&writer->arena, 1, sizeof *h5 + plan->column_count * sizeof(H5Array *));
    TRY(comm_agree(writer->job->comm, arena_status(&writer->arena)));
    TRY(h5_writer_begin(writer->job->comm, plan->path, plan->format, plan->provenance, &h5->file));
    if (plan->as_matrix)
        reserve_matrix(writer, h5);
    else
        reserve_columns(writer, h5);
    return output_status(&h5->file.output);
}

static void store_cell(H5TableWriter *h5, const OutputColumn *column, const void *cell, char *out) {
    if (column->type != CELL_TEXT) {
        column->type == CELL_FLOAT ? memcpy(out, cell, 4) : memcpy(out, cell, 8);
        return;
    }
    const char *text = *(const char *const *)cell ? *(const char *const *)cell : "";
    const size_t size = stored_size(column), length = strlen(text);
    if (length > size)
        h5->file.output.error_number = EOVERFLOW;
    memset(out, 0, size);
    memcpy(out, text, length > size ? size : length);
}

// Columns [first, first + width) are neighbours in one dataset.
static void add_to_dataset(TableWriter *writer, int first, int width, int64_t count,
                           const Cells *cells) {
    H5TableWriter *h5 = writer->state;
    const OutputColumn *columns = writer->plan.columns;
    const int64_t size = stored_size(&columns[first]), step = writer->buffer_bytes / (size * width);
    for (int64_t start = 0; start < count; start += step) {
        char *out = writer->buffer;
        for (int64_t row = start; row < min_i64(start + step, count); row++)
            for (int c = first; c < first + width; c++, out += size)
                store_cell(h5, &columns[c], cell_at(&columns[c], cells[c], row), out);
        h5_write_part(&h5->file, h5->arrays[first], (writer->next_row + start) * size * width,
                      writer->buffer, out - writer->buffer);
    }
}

static void hdf5_add(TableWriter *writer, int64_t count, const Cells *cells) {
    const int width = writer->plan.as_matrix ? writer->plan.column_count : 1;
    for (int first = 0; first < writer->plan.column_count; first += width)
        add_to_dataset(writer, first, width, count, cells);
}

static void hdf5_add_matrix(TableWriter *writer, int64_t count, const void *values) {
    H5TableWriter *h5 = writer->state;
    const int64_t row_bytes = writer->plan.column_count * stored_size(writer->plan.columns);
    h5_write_part(&h5->file, h5->arrays[0], writer->next_row * row_bytes, values,
                  count * row_bytes);
}

static Status hdf5_end_part(TableWriter *writer) {
    return output_status(&((H5TableWriter *)writer->state)->file.output);
}

static Status hdf5_commit(TableWriter *writer) {
    return h5_writer_commit(&((H5TableWriter *)writer->state)->file);
}

static void hdf5_discard(void *state) {
    h5_writer_discard(&((H5TableWriter *)state)->file);
}

// It takes every ending that no other format does.
const WriterFormat hdf5_writer = {.ending = "",
                                  .begin = hdf5_begin,
                                  .add = hdf5_add,
                                  .end_part = hdf5_end_part,
                                  .commit = hdf5_commit,
                                  .discard = hdf5_discard,
                                  .add_matrix = hdf5_add_matrix};
