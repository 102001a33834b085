#include "table/parts/row_order.h"

#include "comm/rows.h"
#include "store/json.h"
#include "table/cells/cell.h"
#include "table/memory.h"
#include "table/parts/index.h"
#include "table/scan.h"
#include "text/number_text.h"

#include <math.h>

#define ADVICE                                                                                     \
    "give the weights that were computed for these files, or delete the columns part and row if "  \
    "the order is right"

PartKeys part_keys_find(const Table *file) {
    const int second_part = table_find(file, "part.1"), second_row = table_find(file, "row.1");
    const PartKeys keys = {second_part >= 0 ? second_part : table_find(file, "part"),
                           second_row >= 0 ? second_row : table_find(file, "row")};
    return keys.part >= 0 && keys.row >= 0 ? keys : (PartKeys){-1, -1};
}

static bool is_reordered(const Table *table) {
    return table->parts && table->parts->natural;
}

// Parts that are cut and sorted alike are in step under either order.
static bool have_like_parts(const PartIndex *a, const PartIndex *b) {
    return a->count == b->count &&
           memcmp(a->starts, b->starts, (a->count + 1) * sizeof *a->starts) == 0 &&
           memcmp(a->natural, b->natural, a->count * sizeof *a->natural) == 0;
}

Status require_plain_order(const Table *file, const char *what, const Table *table) {
    const int reordered = is_reordered(file) + is_reordered(table);
    if (reordered == 0 || (reordered == 2 && have_like_parts(file->parts, table->parts)) ||
        table->rules->options.part_order != ORDER_AUTO || memory_table_find(file->path) ||
        memory_table_find(table->path))
        return STATUS_OK;
    return REFUSE(
        "which row each of the %s in %s belongs to depends on the order of the parts of %s; "
        "give --part-order bytes if part-10 comes before part-2, as in pandas, or "
        "--part-order natural if it comes after, as in release 0.1 and Dask",
        what, file->path, is_reordered(table) ? table->path : file->path);
}

// The table's rows that lie before a place.
static int64_t rows_before(const Table *table, int64_t place) {
    int64_t low = max_i64(place - table->left_out.count, 0);
    for (int64_t high = min_i64(place, table->rows.total); low < high;) {
        const int64_t middle = (low + high) / 2;
        if (left_out_place(&table->left_out, middle) < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t row_at(const Table *table, int64_t place) {
    return left_out_holds(&table->left_out, place) ? -1 : rows_before(table, place);
}

typedef struct {
    const Table *file, *folder;
    PartKeys keys;
    json_t *numbers; // of the parts, by name
    int64_t last;    // the part of the last row, which the next is likely to be in
} KeyReader;

// CSV output may have put an apostrophe first.
static int64_t find_part(KeyReader *reader, const char *name) {
    if (strcmp(name, reader->folder->parts->names[reader->last]) == 0)
        return reader->last;
    const json_t *number = json_object_get(reader->numbers, name);
    if (!number && name[0] == '\'')
        number = json_object_get(reader->numbers, name + 1);
    return number ? reader->last = json_integer_value(number) : -1;
}

static Status find_place(KeyReader *reader, int64_t file_row, const char **texts, int64_t *place) {
    const Table *file = reader->file, *folder = reader->folder;
    const char *name = texts[0] ? texts[0] : "", *row_text = texts[1] ? texts[1] : "";
    const int64_t part = find_part(reader, name), *starts = folder->parts->starts;
    if (part < 0)
        return REFUSE(
            "%s is for other rows: its row %s is for the part '%s', which %s lacks; " ADVICE,
            file->path, table_name_row(file, file_row).text, name, folder->path);
    double row;
    if (!number_parse(span_of(row_text), &row) || row < 0 || row != floor(row) ||
        row >= (double)(starts[part + 1] - starts[part]))
        return REFUSE("%s is for other rows: it has '%s' under row for the part '%s', which has %s "
                      "rows, counted from 0; " ADVICE,
                      file->path, row_text, name, text_count(starts[part + 1] - starts[part]).text);
    *place = starts[part] + (int64_t)row;
    return STATUS_OK;
}

// Without `rows`, it only finds out whether any is out of place.
static Status read_keys(KeyReader *reader, int64_t *rows, bool *is_moved) {
    const Table *file = reader->file;
    SCOPED(scan_end) Scan scan = {0};
    const int columns[] = {reader->keys.part, reader->keys.row};
    TRY(scan_begin(file, (ColumnList){0}, (ColumnList){2, columns}, &scan));
    scan.is_verbatim = true;
    while (scan.status == STATUS_OK && (rows || !*is_moved) && scan_next(&scan)) {
        for (int64_t i = 0, place = 0; i < scan.count && scan.status == STATUS_OK; i++) {
            scan.status = find_place(reader, scan.first + i, scan.texts + 2 * i, &place);
            *is_moved |= place != left_out_place(&file->left_out, scan.first + i);
            if (rows)
                rows[scan.first + i - file->rows.first] = row_at(reader->folder, place);
        }
    }
    return scan_status(&scan);
}

Status rows_by_keys(const Table *file, PartKeys keys, const Table *folder, Arena *arena,
                    int64_t **rows) {
    const Comm comm = file->comm;
    SCOPED_JSON *numbers = json_object();
    bool is_whole = true;
    for (int64_t p = 0; p < folder->parts->count; p++)
        is_whole &= json_object_set_new(numbers, folder->parts->names[p], json_integer(p)) == 0;
    TRY(comm_agree(comm, is_whole ? STATUS_OK : FAIL("out of memory reading %s", file->path)));
    KeyReader reader = {.file = file, .folder = folder, .keys = keys, .numbers = numbers};
    bool is_moved = table_places(file) != table_places(folder);
    *rows = NULL;
    TRY(read_keys(&reader, NULL, &is_moved));
    if (!comm_any(comm, is_moved))
        return STATUS_OK;
    *rows = ARENA_ARRAY(arena, int64_t, file->rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    return read_keys(&reader, *rows, &is_moved);
}

Status rows_by_order(const Table *file, PartOrder order, const Table *folder, Arena *arena,
                     int64_t **rows) {
    const PartIndex *parts = folder->parts;
    const int64_t *natural = order == ORDER_NATURAL ? parts->natural : NULL;
    int64_t *starts = ARENA_ARRAY(arena, int64_t, parts->count + 1); // in the file
    int64_t *firsts = ARENA_ARRAY(arena, int64_t, parts->count + 1); // in the folder
    *rows = ARENA_ARRAY(arena, int64_t, file->rows.count);
    TRY(comm_agree(file->comm, arena_status(arena)));
    // The file may lack the rows that are left out.
    const bool has_all = table_places(file) == table_places(folder);
    for (int64_t p = 0; p <= parts->count; p++)
        firsts[p] = has_all ? parts->starts[p] : rows_before(folder, parts->starts[p]);
    for (int64_t k = 0; k < parts->count; k++) {
        const int64_t p = natural ? natural[k] : k;
        starts[k + 1] = starts[k] + firsts[p + 1] - firsts[p];
    }
    for (int64_t i = 0; i < file->rows.count; i++) {
        const int64_t row = file->rows.first + i;
        const int64_t at = has_all ? left_out_place(&file->left_out, row) : row;
        const int64_t k = stretch_of_place(starts, parts->count, at);
        const int64_t target = firsts[natural ? natural[k] : k] + at - starts[k];
        (*rows)[i] = has_all ? row_at(folder, target) : target;
    }
    return STATUS_OK;
}

// Each row has its words, and then the count of the values that were added up in them.
static Status collect(const Table *file, const Table *folder, const int64_t *sums, int words,
                      char *ordered) {
    for (int64_t i = 0; i < folder->rows.count; i++, sums += words + 1) {
        if (sums[words] != 1)
            return REFUSE("%s has %s for row %s in %s; " ADVICE, file->path,
                          sums[words] ? "several weights" : "no weight",
                          table_name_row(folder, folder->rows.first + i).text, folder->path);
        for (int w = 0; w < words; w++, ordered += sizeof(uint32_t))
            memcpy(ordered, &(uint32_t){(uint32_t)sums[w]}, sizeof(uint32_t));
    }
    return STATUS_OK;
}

Status rows_put_in_order(const Table *file, const int64_t *rows, const void *values, int words,
                         const Table *folder, Arena *arena, void **ordered) {
    enum { BLOCK_WORDS = 1 << 18 };
    const Comm comm = file->comm;
    const int width = words + 1, block_rows = (int)divide_up(BLOCK_WORDS, width);
    SCOPED_ARENA(scratch);
    int64_t *sent = arena_alloc(&scratch, block_rows, width * sizeof *sent);
    int64_t *targets = ARENA_ARRAY(&scratch, int64_t, block_rows);
    int64_t *sums = arena_alloc(&scratch, folder->rows.count, width * sizeof *sums);
    *ordered = arena_alloc(arena, folder->rows.count, words * sizeof(uint32_t));
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    for (int64_t next = 0; comm_any(comm, next < file->rows.count);) {
        int count = 0;
        for (; next < file->rows.count && count < block_rows; next++) {
            int64_t *out = sent + (int64_t)count * width;
            for (int w = 0; w < words; w++) {
                uint32_t word;
                memcpy(&word, (const char *)values + (next * words + w) * sizeof word, sizeof word);
                out[w] = word;
            }
            out[words] = 1;
            targets[count] = rows[next];
            count += rows[next] >= 0;
        }
        TRY(rows_scatter_add(comm, folder->rows.total, width, targets, sent, count, sums));
    }
    return comm_agree(comm, collect(file, folder, sums, words, *ordered));
}
