#include "table/weights_file.h"

#include "base/text.h"
#include "store/json.h"
#include "table/cells/cell.h"
#include "table/cells/levels.h"
#include "table/parts/index.h"
#include "table/parts/row_order.h"
#include "table/scan.h"
#include "text/number_text.h"
#include "text/unicode.h"

#include <math.h>

static const char GROUP_WEIGHT[] = "group_weight";

static const char *noun_of(const char *flag) {
    return text_ends_with(flag, "counts") ? "count" : "weight";
}

static Status check_weights(const Table *table, const char *noun, const char *where,
                            const double *weights, bool *has_positive) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (!(weights[i] >= 0))
            return REFUSE("%s: the %s in row %s is %s; every row needs a %s of 0 or more", where,
                          noun, table_name_row(table, table->rows.first + i).text,
                          isnan(weights[i]) ? "missing" : "negative", noun);
        *has_positive |= weights[i] > 0;
    }
    return STATUS_OK;
}

static Status check_all(const Table *table, const char *flag, const char *where,
                        const double *weights) {
    bool has_positive = false;
    TRY(comm_agree(table->comm,
                   check_weights(table, noun_of(flag), where, weights, &has_positive)));
    if (!comm_any(table->comm, has_positive))
        return REFUSE("%s: every %s is 0; some rows must count", where, noun_of(flag));
    return STATUS_OK;
}

Status table_weights_in_column(const Table *table, const char *flag, int column, Arena *arena,
                               double **weights) {
    const Column *named = &table->columns[column];
    char where[ERROR_MESSAGE_SIZE / 2];
    snprintf(where, sizeof where, "%s, column '%s'", table->path, named->name);
    if (named->type == COLUMN_TIME)
        return REFUSE("%s holds dates, which cannot be %ss", where, noun_of(flag));
    TRY(table_read_numbers(table, column, arena, weights));
    return check_all(table, flag, where, *weights);
}

// CSV output may have put an apostrophe first, and a conversion may have rewritten a number.
static bool is_same_id(const char *beside_weight, const char *in_table) {
    const Span a = level_name(beside_weight + (beside_weight[0] == '\'' && in_table[0] != '\''));
    const Span b = level_name(in_table);
    if (span_equals(a, b))
        return true;
    double x, y;
    return number_parse(a, &x) && number_parse(b, &y) && x == y && fabs(x) < 0x1p53;
}

// Moves a scan of one column of texts on to a row. NULL is missing, or follows a failure.
static const char *text_at(Scan *scan, int64_t row) {
    while (row >= scan->first + scan->count)
        if (!scan_next(scan))
            return NULL;
    return scan->texts[row - scan->first];
}

// A file of weights, and the table that it is meant for.
typedef struct {
    Table *file;
    const Table *rows;
    int weight, id; // its columns; the second may be -1
    PartKeys keys;
} WeightsFile;

// One more column that the table also has is the --id that was written with the weights.
static int find_id(const WeightsFile *w) {
    const Table *file = w->file;
    const int in_group = table_find(file, GROUP_WEIGHT);
    if (file->column_count != (w->keys.part >= 0 ? 4 : 2) + (in_group >= 0) ||
        file->owner == w->rows->owner)
        return -1;
    int id = 0;
    while (id == w->weight || id == in_group || id == w->keys.part || id == w->keys.row)
        id++;
    return !file->columns[id].is_index && table_find(w->rows, file->columns[id].name) >= 0 ? id
                                                                                           : -1;
}

static Status scan_ids(const Table *table, const int *column, Scan *scan) {
    TRY(scan_begin(table, (ColumnList){0}, (ColumnList){1, column}, scan));
    scan->is_verbatim = true;
    scan->copy = (CopyMode){.is_copy = true, .is_key = true};
    return STATUS_OK;
}

// Gives this rank's rows of the table their ids from the file, each in `size` bytes.
static Status move_ids(const WeightsFile *w, const int64_t *targets, Arena *arena, char **ids,
                       int64_t *size) {
    const Table *file = w->file;
    SCOPED_ARENA(scratch);
    char *texts = NULL;
    *size = 1;
    for (int pass = 0; pass < 2; pass++) {
        SCOPED(scan_end) Scan scan = {0};
        TRY(scan_ids(file, &w->id, &scan));
        while (scan_next(&scan))
            for (int i = 0; i < scan.count; i++) {
                const char *text = scan.texts[i] ? scan.texts[i] : "";
                if (texts)
                    snprintf(texts + (scan.first + i - file->rows.first) * *size, *size, "%s",
                             text);
                else
                    *size = max_i64(*size, (int64_t)strlen(text) + 1);
            }
        TRY(scan_status(&scan));
        *size = round_up((int64_t)comm_max(file->comm, (double)*size), 4);
        texts = texts ? texts : arena_alloc(&scratch, file->rows.count, *size);
        TRY(comm_agree(file->comm, arena_status(&scratch)));
    }
    return rows_put_in_order(file, targets, texts, (int)(*size / 4), w->rows, arena, (void **)ids);
}

// `targets` is as for rows_put_in_order, or NULL for a file that is lined up with the table.
static Status check_ids(const WeightsFile *w, const int64_t *targets) {
    if (w->id < 0)
        return STATUS_OK;
    const Table *file = w->file, *rows = w->rows;
    const Column *beside = &file->columns[w->id];
    const int id = table_find(rows, beside->name);
    SCOPED_ARENA(scratch);
    SCOPED(scan_end) Scan in_file = {0};
    SCOPED(scan_end) Scan in_table = {0};
    char *moved = NULL;
    int64_t size = 0;
    TRY(targets ? move_ids(w, targets, &scratch, &moved, &size) : STATUS_OK);
    TRY(scan_ids(file, &w->id, &in_file));
    TRY(scan_ids(rows, &id, &in_table));
    const int64_t end = rows->rows.first + rows->rows.count;
    for (int64_t row = rows->rows.first;
         row < end && in_file.status == STATUS_OK && in_table.status == STATUS_OK; row++) {
        const char *found =
            moved ? moved + (row - rows->rows.first) * size : text_at(&in_file, row);
        const char *expected = text_at(&in_table, row);
        if (found && found[0] && expected && !is_same_id(found, expected) &&
            !copy_is_same_value(beside, found, &rows->columns[id], expected))
            in_file.status = REFUSE(
                "%s is for other rows, or another order: in row %s, its '%s' is '%s' and "
                "that of %s is '%s'; sort them alike, or run kmm on this table",
                file->path, table_name_row(rows, row).text, beside->name,
                excerpt_of(span_of(found)).text, rows->path, excerpt_of(span_of(expected)).text);
    }
    TRY(scan_status(&in_file));
    return scan_status(&in_table);
}

// Whether a word of the command, or the end of a path in it, is the last name in `path`.
static bool command_names(const char *command, const char *path) {
    Span name = span_of(path);
    while (span_take_last(&name, "/"))
        continue;
    for (int end = name.length, at = 0; at < end; at++)
        if (path[at] == '/')
            name = (Span){path + at + 1, end - at - 1};
    for (const char *at = command; name.length > 0 && *at; at++) {
        if (!strchr(" '=/", *at) || strncmp(at + 1, name.text, name.length) != 0)
            continue;
        const char *end = at + 1 + name.length;
        if (strchr(" '", end[strspn(end, "/")]))
            return true;
    }
    return false;
}

static Status order_by_ids(const WeightsFile *w, PartOrder *order) {
    bool fits[ORDER_NATURAL + 1] = {0};
    for (PartOrder tried = ORDER_NATURAL; tried >= ORDER_BYTES; tried--) {
        SCOPED_ARENA(scratch);
        int64_t *targets;
        TRY(rows_by_order(w->file, tried, w->rows, &scratch, &targets));
        const Status status = check_ids(w, targets);
        fits[tried] = status == STATUS_OK;
        if (!fits[tried] &&
            (status != STATUS_BAD_INPUT || (tried == ORDER_BYTES && !fits[ORDER_NATURAL])))
            return status;
    }
    if (fits[ORDER_BYTES] != fits[ORDER_NATURAL])
        *order = fits[ORDER_BYTES] ? ORDER_BYTES : ORDER_NATURAL;
    return STATUS_OK;
}

// NULL where each weight already lies at its row.
static Status find_targets(const Job *job, const WeightsFile *w, Arena *arena, int64_t **targets) {
    const Table *file = w->file, *rows = w->rows;
    *targets = NULL;
    if (rows->parts && w->keys.part >= 0)
        return rows_by_keys(file, w->keys, rows, arena, targets);
    PartOrder order = ORDER_AUTO;
    if (rows->parts && rows->parts->natural) {
        if (file->command_of_0_1 && command_names(file->command_of_0_1, rows->path))
            order = ORDER_NATURAL;
        else if (w->id >= 0)
            TRY(order_by_ids(w, &order));
    }
    if (order != ORDER_NATURAL)
        return order == ORDER_BYTES ? STATUS_OK : require_plain_order(file, "weights", rows);
    job_note(job,
             "%s has the parts of %s in natural order, as release 0.1 wrote them; each weight is "
             "moved to its own row",
             file->path, rows->path);
    return rows_by_order(file, order, rows, arena, targets);
}

static int find_weights(const Table *file) {
    const int column = file->column_count == 1 ? 0 : table_find(file, "weight");
    return column >= 0 ? column : table_find(file, "weights");
}

// Only /weights of an HDF5 file has been opened so far. Ids and keys are beside it, if the file is
// a table as a whole.
static Status open_whole(const Table *file, ReadOptions options, Table *whole) {
    if (file->column_count > 1 || strcmp(json_text_at(file->layout, "dataset"), "/weights") != 0)
        return STATUS_OK;
    char path[PATH_MAX];
    Span name = span_of(file->path);
    span_take_last(&name, ":/weights");
    snprintf(path, sizeof path, "%.*s", name.length, name.text);
    options.usual_dataset = NULL;
    const Status status = table_open(file->comm, path, &options, whole);
    if (status != STATUS_OK || find_weights(whole) < 0 || whole->column_count == 1 ||
        table_places(whole) != table_places(file))
        table_close(whole);
    return status == STATUS_BAD_INPUT ? STATUS_OK : status;
}

static Status refuse_count(const char *flag, const Table *file, const Table *rows) {
    return REFUSE("%s has %s %ss, but the %s table has %s rows; give the %ss "
                  "that were computed for this table",
                  file->path, text_count(file->rows.total).text, noun_of(flag),
                  strstr(flag, "--test") ? "test" : "training", text_count(table_places(rows)).text,
                  noun_of(flag));
}

// The tables' dialect does not apply: weights are usually a file of ours.
Status weights_file_read(const Job *job, const char *flag, const char *path, const Table *rows,
                         Arena *arena, double **weights) {
    SCOPED(table_close) Table file = {0};
    SCOPED(table_close) Table whole = {0};
    const ReadOptions options = {.encoding = rows->rules->options.encoding,
                                 .part_order = rows->rules->options.part_order,
                                 .total_rows = ROWS_KEEP,
                                 .usual_dataset = "weights"};
    TRY(table_open(rows->comm, path, &options, &file));
    TRY(open_whole(&file, options, &whole));
    int column = find_weights(&file);
    if (column < 0)
        TRY(table_require(&file, "weight", flag, &column));
    if (table_places(&file) != table_places(rows) && file.rows.total != rows->rows.total)
        return refuse_count(flag, &file, rows);
    WeightsFile w = {.file = whole.path ? &whole : &file, .rows = rows};
    w.weight = find_weights(w.file);
    w.keys = part_keys_find(w.file);
    w.id = find_id(&w);
    SCOPED_ARENA(scratch);
    int64_t *targets;
    TRY(find_targets(job, &w, &scratch, &targets));
    if (!targets) {
        TRY(table_line_up(&file, rows));
        TRY(whole.path ? table_line_up(&whole, rows) : STATUS_OK);
        if (file.rows.total != rows->rows.total || w.file->rows.total != rows->rows.total)
            return refuse_count(flag, &file, rows);
        TRY(check_ids(&w, NULL));
        TRY(table_read_numbers(&file, column, arena, weights));
        return check_all(&file, flag, file.path, *weights);
    }
    double *in_file;
    TRY(check_ids(&w, targets));
    TRY(table_read_numbers(w.file, w.weight, &scratch, &in_file));
    TRY(rows_put_in_order(w.file, targets, in_file, 2, rows, arena, (void **)weights));
    return check_all(rows, flag, file.path, *weights);
}

Status table_write_weights(const Job *job, TablePlan file, const Table *table, int id, int width,
                           const double *weights) {
    OutputColumn columns[3] = {
        {.name = "weight", .type = CELL_DOUBLE, .dataset = "weights", .fill = fill_with_zero}};
    Cells cells[3] = {{weights, width}};
    if (width == 2) {
        columns[1] = (OutputColumn){GROUP_WEIGHT, CELL_DOUBLE, .fill = fill_with_zero};
        cells[1] = (Cells){weights + (table->rows.count > 0), width};
    }
    if (table_is_outdated(table))
        job_warn(
            job,
            "%s changed during the run; the weights are for its rows as they were at the start",
            table->path);
    file.format = WEIGHTS_FORMAT;
    file.total_rows = table->rows.total;
    file.rows_of = table;
    file.names_parts = true;
    file.column_count = width + (id >= 0);
    file.columns = columns;
    return table_write_with_id(job, &file, cells,
                               (IdColumn){.table = table, .column = id, .place = width});
}
