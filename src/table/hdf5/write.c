#include "table/writer_formats.h"

#include "store/json.h"
#include "table/hdf5/reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// An attribute holds 64 kB, at 16 bytes for each string.
enum { MAX_NAMES_IN_ATTRIBUTE = 4000 };
enum { MAX_DATASETS = 1000 };

// The columns that are neighbours in one dataset.
typedef struct {
    H5Array *array;
    int width;
    const int *columns;
    int64_t cell_bytes;
} Block;

typedef struct {
    H5Writer file;
    int block_count;
    Block *blocks;
    int *order; // the blocks' columns, one block after another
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
    const int count = writer->plan.column_count;
    const ArrayShape shape = {.type = VALUE_TEXT, .rank = 1, .sizes = {count}};
    const char **names = (const char **)writer->buffer;
    for (int c = 0; c < count; c++)
        names[c] = writer->plan.columns[c].name;
    if (count > MAX_NAMES_IN_ATTRIBUTE || !writer->plan.as_matrix)
        h5_put_array(h5, "columns", shape, names);
    else
        h5_put_attribute(h5, "data", "columns", shape, names);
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
    h5->blocks[h5->block_count++] =
        (Block){h5_reserve(&h5->file, "data", shape), plan->column_count, h5->order,
                stored_size(plan->columns)};
    // It tells a reader that they are worth seeking.
    if (writer->fillers)
        h5_put_attribute(&h5->file, "data", "empty_rows", (ArrayShape){.type = VALUE_INT64},
                         &plan->rows_of->left_out.count);
    if (image.height == 0)
        put_column_names(writer, &h5->file);
    put_names_checksum(plan, &h5->file, "data", 0, image.height == 0 ? plan->column_count : 0);
}

static void reserve_columns(TableWriter *writer, H5TableWriter *h5) {
    for (int c = 0; c < writer->plan.column_count; c++) {
        const OutputColumn *column = &writer->plan.columns[c];
        H5Array *array = h5_reserve(&h5->file, column->dataset,
                                    shape_of_column(column, writer->plan.total_rows));
        h5->blocks[h5->block_count++] = (Block){array, 1, h5->order + c, stored_size(column)};
        SCOPED_JSON *attributes =
            json_pack("{s:i, s:o}", "position", c, "column", json_text(column->name));
        if (!attributes)
            h5->file.output.error_number = ENOMEM;
        if (column->source && column->source->is_category)
            json_object_set_new(attributes, "category", json_integer(1));
        h5_put_attributes(&h5->file, column->dataset, attributes);
        put_names_checksum(&writer->plan, &h5->file, column->dataset, c, 1);
    }
}

// Texts share a block if their lengths are within a factor of two.
static int block_key(const OutputColumn *column) {
    return column->type == CELL_TEXT ? CELL_TEXT + 64 - __builtin_clzll(stored_size(column))
                                     : (int)column->type;
}

static void reserve_blocks(TableWriter *writer, H5TableWriter *h5, int32_t *block_of_column) {
    const TablePlan *plan = &writer->plan;
    for (int key = 0, placed = 0; placed < plan->column_count; key++) {
        Block block = {.columns = h5->order + placed};
        OutputColumn widest = {0};
        for (int c = 0; c < plan->column_count; c++) {
            if (block_key(&plan->columns[c]) != key)
                continue;
            widest.type = plan->columns[c].type;
            widest.longest = (int)max_i64(widest.longest, plan->columns[c].longest);
            block_of_column[c] = h5->block_count;
            h5->order[placed++] = c;
            block.width++;
        }
        if (block.width == 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "blocks/%d", h5->block_count);
        ArrayShape shape = shape_of_column(&widest, plan->total_rows);
        shape.rank = 2, shape.sizes[1] = block.width;
        block.array = h5_reserve(&h5->file, name, shape);
        block.cell_bytes = stored_size(&widest);
        h5->blocks[h5->block_count++] = block;
    }
    put_column_names(writer, &h5->file);
    put_names_checksum(plan, &h5->file, "blocks/0", 0, plan->column_count);
    h5_put_array(&h5->file, "column_blocks",
                 (ArrayShape){.type = VALUE_INT32, .rank = 1, .sizes = {plan->column_count}},
                 block_of_column);
}

// Opening a dataset takes as long as parsing thousands of cells, so a wide table has few.
bool table_plan_has_blocks(const TablePlan *plan) {
    return !plan->as_matrix && plan->column_count > MAX_DATASETS &&
           (!plan->format.name || strcmp(plan->format.name, TABLE_FORMAT.name) == 0);
}

static void put_index_count(const TablePlan *plan, H5Writer *file) {
    int count = 0;
    while (count < plan->column_count && plan->columns[count].is_index)
        count++;
    SCOPED_JSON *attributes = count > 0 ? json_pack("{s:i}", "index_columns", count) : NULL;
    h5_put_attributes(file, "/", attributes);
}

static Status hdf5_begin(TableWriter *writer) {
    const TablePlan *plan = &writer->plan;
    H5TableWriter *h5 = writer->state = ARENA_ARRAY(&writer->arena, H5TableWriter, 1);
    Block *blocks = ARENA_ARRAY(&writer->arena, Block, plan->column_count);
    int *order = ARENA_ARRAY(&writer->arena, int, plan->column_count);
    int32_t *block_of_column = ARENA_ARRAY(&writer->arena, int32_t, plan->column_count);
    TRY(comm_agree(writer->job->comm, arena_status(&writer->arena)));
    h5->blocks = blocks, h5->order = order;
    for (int c = 0; c < plan->column_count; c++)
        order[c] = c;
    const FileFormat format = table_plan_has_blocks(plan) ? BLOCKS_FORMAT : plan->format;
    TRY(h5_writer_begin(writer->job->comm, plan->path, format, plan->provenance, &h5->file));
    put_index_count(plan, &h5->file);
    if (plan->as_matrix)
        reserve_matrix(writer, h5);
    else if (table_plan_has_blocks(plan))
        reserve_blocks(writer, h5, block_of_column);
    else
        reserve_columns(writer, h5);
    return output_status(&h5->file.output);
}

static void store_cell(H5TableWriter *h5, CellType type, size_t size, const void *cell, char *out) {
    if (type != CELL_TEXT) {
        type == CELL_FLOAT ? memcpy(out, cell, 4) : memcpy(out, cell, 8);
        return;
    }
    const char *text = *(const char *const *)cell ? *(const char *const *)cell : "";
    const size_t length = strlen(text);
    if (length > size)
        h5->file.output.error_number = EOVERFLOW;
    memset(out, 0, size);
    memcpy(out, text, length > size ? size : length);
}

static void add_to_block(TableWriter *writer, const Block *block, int64_t count,
                         const Cells *cells) {
    H5TableWriter *h5 = writer->state;
    const int64_t size = block->cell_bytes;
    int64_t start = writer->next_row * block->width * size, used = 0;
    for (int64_t row = 0; row < count; row++) {
        for (int i = 0; i < block->width; i++, used += size) {
            if (used + size > writer->buffer_bytes) {
                h5_write_part(&h5->file, block->array, start, writer->buffer, used);
                start += used, used = 0;
            }
            const int c = block->columns[i];
            const OutputColumn *column = &writer->plan.columns[c];
            store_cell(h5, column->type, size, cell_at(column, cells[c], row),
                       writer->buffer + used);
        }
    }
    h5_write_part(&h5->file, block->array, start, writer->buffer, used);
}

static void hdf5_add(TableWriter *writer, int64_t count, const Cells *cells) {
    const H5TableWriter *h5 = writer->state;
    for (int b = 0; b < h5->block_count && count > 0; b++)
        add_to_block(writer, &h5->blocks[b], count, cells);
}

static void hdf5_add_matrix(TableWriter *writer, int64_t count, const void *values) {
    H5TableWriter *h5 = writer->state;
    const int64_t row_bytes = writer->plan.column_count * stored_size(writer->plan.columns);
    h5_write_part(&h5->file, h5->blocks[0].array, writer->next_row * row_bytes, values,
                  count * row_bytes);
}

static Status hdf5_end_part(TableWriter *writer) {
    return output_status(&((H5TableWriter *)writer->state)->file.output);
}

static Status hdf5_commit(TableWriter *writer) {
    return h5_writer_commit(&((H5TableWriter *)writer->state)->file, writer->plan.set);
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
