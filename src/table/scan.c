#include "table/reader.h"

#include "base/text.h"
#include "table/cells/words.h"
#include "table/origins.h"
#include "table/stream.h"
#include "text/number_text.h"
#include "text/time_text.h"
#include "text/unicode.h"

#include <math.h>

// A chunk stays in the second-level cache. The padding lets vector loops overrun its last row.
enum { CHUNK_CELLS = 32768, CHUNK_PADDING = 8 };

static Status check_numeric(const Table *table, const Column *column) {
    if (column->type != COLUMN_TEXT)
        return STATUS_OK;
    if (column->problem)
        return REFUSE("%s", column->problem);
    return REFUSE("%s, column '%s': numbers are needed, but %s; correct it, or list it in --na if "
                  "it means missing",
                  table->path, column->name,
                  column->first_word ? column->first_word : "it is text");
}

static int *find_slots(Arena *arena, const Table *table, ColumnList *list) {
    int *slots = ARENA_ARRAY(arena, int, table->column_count);
    int *columns = ARENA_ARRAY(arena, int, list->count);
    if (!slots || !columns)
        return NULL;
    memset(slots, -1, table->column_count * sizeof *slots);
    for (int i = 0; i < list->count; i++) {
        columns[i] = list->columns[i];
        slots[columns[i]] = i;
    }
    list->columns = columns;
    return slots;
}

// To its user a table does not change by learning what it holds.
static Status settle(const Table *table, ColumnList list, Pending pending) {
    return table->reader->settle ? table->reader->settle(table->owner, list, pending) : STATUS_OK;
}

static void find_sentinels(Scan *scan) {
    const Names words = scan->table->rules->options.missing_words;
    const int width = scan->as_numbers.count;
    scan->sentinels = ARENA_ARRAY(&scan->arena, double, ((int64_t)words.count * width));
    for (int w = 0; w < words.count && scan->sentinels; w++) {
        double *sentinels = scan->sentinels + (int64_t)scan->sentinel_count * width;
        bool can_occur = false;
        for (int slot = 0; slot < width; slot++) {
            const Column *column = &scan->table->columns[scan->as_numbers.columns[slot]];
            sentinels[slot] = cell_sentinel(column, span_trim(span_of(words.names[w])));
            can_occur |= !isnan(sentinels[slot]);
        }
        scan->sentinel_count += can_occur;
    }
}

Status scan_begin(const Table *table, ColumnList as_numbers, ColumnList as_texts, Scan *scan) {
    TRY(settle(table, as_numbers, PENDING_TYPE));
    TRY(settle(table, as_texts, PENDING_TYPE));
    return scan_begin_unsettled(table, as_numbers, as_texts, scan);
}

Status scan_begin_unsettled(const Table *table, ColumnList as_numbers, ColumnList as_texts,
                            Scan *scan) {
    *scan = (Scan){table,
                   as_numbers,
                   as_texts,
                   .first = table->rows.first,
                   .end = table->rows.first + table->rows.count,
                   .capacity = SCAN_BLOCK_ROWS};
    int64_t cells = as_numbers.count;
    for (int i = 0; i < as_numbers.count; i++)
        TRY(check_numeric(table, &table->columns[as_numbers.columns[i]]));
    for (int i = 0; i < as_texts.count; i++) {
        const Column *column = &table->columns[as_texts.columns[i]];
        if (column->is_nested && !column->is_unused)
            return REFUSE("%s", column->problem);
        cells += 1 + column->longest / 64;
    }
    while (scan->capacity > 1 && scan->capacity * cells > CHUNK_CELLS)
        scan->capacity /= 2;
    Arena *arena = &scan->arena;
    scan->number_slots = find_slots(arena, table, &scan->as_numbers);
    scan->text_slots = find_slots(arena, table, &scan->as_texts);
    scan->numbers = ARENA_ARRAY(arena, double, (scan->capacity * as_numbers.count) + CHUNK_PADDING);
    scan->texts = ARENA_ARRAY(arena, const char *, (scan->capacity * as_texts.count));
    find_sentinels(scan);
    return comm_agree(table->comm, arena_status(arena));
}

Status scan_begin_all(const Table *table, Scan *scan) {
    SCOPED_ARENA(scratch);
    int *numbers = ARENA_ARRAY(&scratch, int, table->column_count), number_count = 0;
    int *texts = ARENA_ARRAY(&scratch, int, table->column_count), text_count = 0;
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int c = 0; c < table->column_count; c++)
        numbers[c] = c;
    TRY(settle(table, (ColumnList){table->column_count, numbers}, PENDING_TYPE));
    TRY(settle(table, (ColumnList){table->column_count, numbers}, PENDING_DIGITS));
    for (int c = 0; c < table->column_count; c++) {
        if (table->columns[c].needs_text)
            texts[text_count++] = c;
        else
            numbers[number_count++] = c;
    }
    TRY(scan_begin(table, (ColumnList){number_count, numbers}, (ColumnList){text_count, texts},
                   scan));
    scan->allows_infinity = scan->omits_marks = true;
    return STATUS_OK;
}

void scan_align_to_blocks(Scan *scan) {
    const int64_t total = scan->table->rows.total;
    scan->first = min_i64(round_up(scan->first, SCAN_BLOCK_ROWS), total);
    scan->end = min_i64(round_up(scan->end, SCAN_BLOCK_ROWS), total);
}

Status scan_keep_text(Scan *scan, Span text, const char **kept) {
    if (!utf8_is_valid(text))
        return REFUSE("%s holds '%s', which is not UTF-8 text; write the table again in UTF-8",
                      scan->table->path, excerpt_of(text).text);
    char *copy = text_pool_take(&scan->pool, &scan->arena, (int64_t)text.length + 1);
    if (!copy)
        return arena_status(&scan->arena);
    memcpy(copy, text.text, text.length);
    copy[text.length] = '\0';
    *kept = copy;
    return STATUS_OK;
}

// For a cell that would otherwise be missing.
static bool is_kept(const Scan *scan, const Column *column, Span cell) {
    if (scan->copy.is_key)
        return cell.length > 0 &&
               (column->type == COLUMN_TEXT || !cell_is_mark(scan->table->rules, cell));
    return is_real_word(scan->table->rules, column, cell);
}

Status scan_put_cell(Scan *scan, int row, int column, Span cell) {
    const Table *table = scan->table;
    const Column *described = &table->columns[column];
    const int number_slot = scan->number_slots[column], text_slot = scan->text_slots[column];
    const Span trimmed = span_trim(cell);
    const bool is_mark = text_slot >= 0 && described->has_marks && described->type != COLUMN_TEXT &&
                         cell_is_mark(table->rules, trimmed);
    const bool may_rewrite = !scan->is_verbatim && !described->style.is_verbatim && !is_mark;
    const bool is_rewritten = may_rewrite && described->style.is_local && !described->known;
    double value = NAN;
    if ((number_slot >= 0 || is_rewritten) &&
        !cell_number(table->rules, described, trimmed, &value))
        return refuse_changed(table->path);
    if (number_slot >= 0)
        scan->numbers[row * scan->as_numbers.count + number_slot] = value;
    if (text_slot < 0)
        return STATUS_OK;
    const char **text = &scan->texts[row * scan->as_texts.count + text_slot];
    *text = NULL;
    char plain[NUMBER_TEXT_SIZE + TIME_TEXT_SIZE];
    if ((is_mark && scan->omits_marks) || (is_rewritten ? isnan(value)
                                                        : cell_is_missing(table->rules, trimmed) &&
                                                              !is_kept(scan, described, trimmed)))
        return STATUS_OK;
    if (may_rewrite && described->known)
        cell = known_level(table->rules, described, cell, plain);
    if (is_rewritten && scan->copy.is_copy && described->type == COLUMN_TIME &&
        time_has_zone(trimmed))
        cell = (Span){plain, time_format_utc(value, plain)};
    else if (is_rewritten)
        cell = (Span){plain, described->type == COLUMN_TIME ? time_format(value, plain)
                                                            : number_format(value, plain)};
    if (cell.text == plain && cell_is_missing(table->rules, cell)) // -999,0 under --na=-999
        return STATUS_OK;
    return scan_keep_text(scan, cell, text);
}

static Status check_finite(const Scan *scan) {
    const int width = scan->as_numbers.count, cells = scan->count * width;
    const double *numbers = scan->numbers;
    double largest[CHUNK_PADDING] = {0};
    for (int i = 0; i < cells; i += CHUNK_PADDING) {
#pragma omp simd
        for (int k = 0; k < CHUNK_PADDING; k++)
            largest[k] = fabs(numbers[i + k]) > largest[k] ? fabs(numbers[i + k]) : largest[k];
    }
    bool is_suspect = false;
    for (int k = 0; k < CHUNK_PADDING; k++)
        is_suspect |= largest[k] == INFINITY;
    for (int i = 0; is_suspect && i < cells; i++)
        if (isinf(numbers[i]))
            return REFUSE("%s, column '%s': row %s is infinite; correct it, or give --na inf,-inf "
                          "to treat such cells as missing",
                          scan->table->path,
                          scan->table->columns[scan->as_numbers.columns[i % width]].name,
                          table_name_row(scan->table, scan->first + i / width).text);
    return STATUS_OK;
}

// Has the reader fill the chunk from each stretch of places that holds its rows.
static Status read_stretches(Scan *scan) {
    const Table *table = scan->table;
    const LeftOut *left_out = &table->left_out;
    const Scan whole = *scan;
    Status status = STATUS_OK;
    scan->end = left_out_place(left_out, whole.end - 1) + 1;
    for (int done = 0; done < whole.count && status == STATUS_OK; done += scan->count) {
        const int64_t row = whole.first + done;
        scan->first = left_out_place(left_out, row);
        scan->count = (int)min_i64(whole.count - done, left_out_stretch(left_out, row));
        scan->numbers = whole.numbers + done * scan->as_numbers.count;
        scan->texts = whole.texts + done * scan->as_texts.count;
        status = table->reader->read_chunk(table->state, scan);
        scan->has_started = true;
    }
    scan->first = whole.first, scan->count = whole.count, scan->end = whole.end;
    scan->numbers = whole.numbers, scan->texts = whole.texts;
    return status;
}

static Status read_chunk(Scan *scan) {
    const Table *table = scan->table;
    scan->pool.used = 0;
    if (scan->origins)
        origins_trade(scan);
    const Status status = table->left_out.count > 0 ? read_stretches(scan)
                                                    : table->reader->read_chunk(table->state, scan);
    if (scan->origins)
        origins_trade(scan);
    TRY(status);
    scan->has_started = true;
    const int width = scan->as_numbers.count;
    for (int s = 0; s < scan->sentinel_count; s++) {
        const double *sentinels = scan->sentinels + (int64_t)s * width;
        for (double *row = scan->numbers; row < scan->numbers + scan->count * width; row += width)
            for (int slot = 0; slot < width; slot++)
                row[slot] = row[slot] == sentinels[slot] ? NAN : row[slot];
    }
    if (scan->origins)
        origins_subtract(scan);
    return scan->allows_infinity ? STATUS_OK : check_finite(scan);
}

bool scan_next(Scan *scan) {
    scan->first += scan->count;
    scan->count =
        scan->status == STATUS_OK ? (int)min_i64(scan->capacity, scan->end - scan->first) : 0;
    if (scan->count > 0)
        scan->status = read_chunk(scan);
    return scan->count > 0 && scan->status == STATUS_OK;
}

Status scan_read_rows(Scan *scan, int64_t first, int count) {
    scan->first = first;
    scan->count = (int)min_i64(min_i64(count, scan->capacity), scan->end - first);
    return read_chunk(scan);
}

void scan_blank(Scan *scan, int row, int column) {
    if (scan->number_slots[column] >= 0)
        scan->numbers[row * scan->as_numbers.count + scan->number_slots[column]] = NAN;
    if (scan->text_slots[column] >= 0)
        scan->texts[row * scan->as_texts.count + scan->text_slots[column]] = NULL;
}

Status scan_status(const Scan *scan) {
    // Rank 0 alone watches the sources of an HDF5 file, so it looks once all ranks have read.
    const Status status = comm_agree(scan->table->comm, scan->status);
    // A change is the better explanation of whatever seemed wrong with a cell.
    TRY(comm_agree(scan->table->comm, table_check_unchanged(scan->table)));
    return status;
}

void scan_end(Scan *scan) {
    arena_release(&scan->arena);
}
