#include "table/rows/real_rows.h"

#include "table/cells/levels.h"
#include "table/parts/index.h"
#include "table/rows/search.h"

// Where a run of empty rows lies.
typedef enum { RUN_INNER, RUN_FIRST, RUN_LAST } RunPosition;

// How a table's empty rows are spread. Loose ones are in runs that chance could have made.
typedef struct {
    int64_t loose, runs;
    int64_t longest_loose;       // of an inner run
    int64_t in_blocks, trailing; // the others
    bool are_separators;
} Spread;

static bool are_many(const Table *table, int64_t rows) {
    return rows > 10 && 50 * rows > table_places(table);
}

static bool is_part_boundary(const Table *table, int64_t place) {
    const PartIndex *parts = table->parts;
    return place == 0 || place == table_places(table) ||
           (parts && parts->starts[stretch_of_place(parts->starts, parts->count, place)] == place);
}

static RunPosition position_of(const Table *table, const LeftOutRun *run) {
    const int64_t end = run->place + run->count;
    return is_part_boundary(table, end) || left_out_holds(&table->left_out, end) ? RUN_LAST
           : is_part_boundary(table, run->place)                                 ? RUN_FIRST
                                                                                 : RUN_INNER;
}

static bool is_loose(const Table *table, const LeftOutRun *run, const Spread *spread) {
    const LeftOut *left_out = &table->left_out;
    return run->kind == ROW_EMPTY && run->count <= spread->longest_loose &&
           !left_out_holds(left_out, run->place - 1) &&
           !left_out_holds(left_out, run->place + run->count);
}

static void survey_inner_runs(const Table *table, Spread *spread) {
    const LeftOut *left_out = &table->left_out;
    const double kept = (double)table->rows.total, empty = (double)left_out->by_kind[ROW_EMPTY];
    int64_t runs = 0, as_long = 0, as_far = 0, gap = 0;
    for (int64_t i = 0; i < left_out->run_count; i++)
        runs += left_out->runs[i].kind == ROW_EMPTY;
    // Chance makes runs of 1 / (1 - share) rows, and one after that share of the kept rows.
    const double limit = 20 * fmin(1 + empty / kept, kept / fmax(kept - (double)runs, 1));
    const LeftOutRun *previous = NULL;
    runs = 0;
    for (const LeftOutRun *run = left_out->runs; run < left_out->runs + left_out->run_count;
         run++) {
        if (run->kind != ROW_EMPTY || (double)run->count > limit ||
            position_of(table, run) != RUN_INNER)
            continue;
        runs++;
        spread->longest_loose = max_i64(spread->longest_loose, run->count);
        if (previous) {
            as_long += run->count == previous->count;
            as_far += run->place - previous->place == gap;
            gap = run->place - previous->place;
        }
        previous = run;
    }
    // Among so many, chance would have put some side by side.
    const bool are_dense = (double)runs * (double)runs > 7 * kept;
    spread->are_separators =
        runs >= 4 && as_long == runs - 1 && (are_dense || 4 * as_far >= 3 * (runs - 2));
}

static Spread survey(const Table *table) {
    const LeftOut *left_out = &table->left_out;
    Spread spread = {0};
    if (table->rules->options.empty_rows != ROWS_AUTO || table->column_count < 2 ||
        table->rows.total == 0 || left_out->by_kind[ROW_EMPTY] == 0)
        return spread;
    survey_inner_runs(table, &spread);
    for (const LeftOutRun *run = left_out->runs; run < left_out->runs + left_out->run_count;
         run++) {
        if (is_loose(table, run, &spread))
            spread.loose += run->count, spread.runs++;
        else if (run->kind == ROW_EMPTY)
            *(position_of(table, run) == RUN_LAST ? &spread.trailing : &spread.in_blocks) +=
                run->count;
    }
    return spread;
}

// What the kept rows say of the empty ones.
typedef struct {
    int64_t with_holes; // rows with a missing cell
    bool has_groups;    // some column changes at empty rows, and nowhere else
} Neighbours;

typedef struct {
    uint64_t previous;
    int64_t changes[2]; // between adjacent rows, and across left-out ones
} ColumnChanges;

static bool read_cell(const Scan *scan, int row, int slot, uint64_t *hash) {
    const int numbers = scan->as_numbers.count;
    *hash = 0;
    if (slot >= numbers) {
        const char *text = scan->texts[row * scan->as_texts.count + slot - numbers];
        *hash = text ? span_hash(span_of(text)) : 0;
        return text != NULL;
    }
    const double *number = &scan->numbers[row * numbers + slot];
    if (!isnan(*number))
        memcpy(hash, number, sizeof *hash);
    return !isnan(*number);
}

static Status look_at_neighbours(const Table *table, int64_t runs, Neighbours *found) {
    SCOPED_ARENA(scratch);
    SCOPED(scan_end) Scan scan = {0};
    Probes probes;
    TRY(probes_choose(table, USED_COLUMNS, INT_MAX, INT_MAX, &scratch, &probes));
    const int width = probes.numbers.count + probes.texts.count;
    ColumnChanges *columns = ARENA_ARRAY(&scratch, ColumnChanges, width);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    TRY(scan_begin_unsettled(table, probes.numbers, probes.texts, &scan));
    scan.allows_infinity = scan.is_verbatim = true;
    // Rows are compared within blocks, so that the ranks do not matter.
    scan_align_to_blocks(&scan);
    *found = (Neighbours){0};
    while (scan_next(&scan)) {
        for (int i = 0; i < scan.count; i++) {
            const int64_t row = scan.first + i;
            const bool is_compared = row % SCAN_BLOCK_ROWS != 0;
            const bool is_apart = is_compared && left_out_stretch(&table->left_out, row - 1) == 1;
            bool is_whole = true;
            for (int slot = 0; slot < width; slot++) {
                uint64_t hash;
                is_whole &= read_cell(&scan, i, slot, &hash);
                columns[slot].changes[is_apart] += is_compared && hash != columns[slot].previous;
                columns[slot].previous = hash;
            }
            found->with_holes += !is_whole;
        }
    }
    TRY(comm_agree(table->comm, scan.status));
    found->with_holes = comm_sum_i64(table->comm, found->with_holes);
    comm_reduce_all(table->comm, columns, 3 * (int64_t)width, MPI_UINT64_T, MPI_SUM);
    for (int slot = 0; slot < width; slot++)
        found->has_groups |= columns[slot].changes[0] == 0 && 2 * columns[slot].changes[1] > runs;
    return STATUS_OK;
}

static Status take_back(Table *table, const Spread *spread) {
    SCOPED(run_list_release) RunList rest = {0};
    const LeftOut *left_out = &table->left_out;
    for (int64_t i = 0; i < left_out->run_count && table->comm.rank == 0; i++)
        if (!is_loose(table, &left_out->runs[i], spread))
            run_list_add_run(&rest, left_out->runs[i]);
    // The types were decided without these rows, whose cells may be marks.
    for (Column *column = table->columns; column < table->columns + table->column_count; column++)
        column->has_marks |=
            column->type != COLUMN_TEXT &&
            (table->rules->delimiter || (column->stored.format && column->stored.format[0] == 'u'));
    table->real_empty_rows = spread->loose;
    table->doubtful_rows = 0;
    table->rows = range_of_rank(table->comm, table_places(table));
    table->left_out = (LeftOut){0};
    TRY(table_leave_out(table, &rest, 0));
    return table->left_out.count == 0 && table->reader->share_rows
               ? table->reader->share_rows(table)
               : STATUS_OK;
}

Status table_judge_empty_rows(Table *table) {
    enum { FEWEST_RUNS = 8 };
    const Spread spread = survey(table);
    const int64_t empty = spread.loose + spread.in_blocks;
    if (spread.are_separators || !are_many(table, empty))
        return STATUS_OK;
    Neighbours neighbours;
    TRY(look_at_neighbours(table, spread.runs, &neighbours));
    table->has_separators = neighbours.has_groups;
    if (neighbours.has_groups)
        return STATUS_OK;
    const bool is_scattered = spread.runs >= FEWEST_RUNS && are_many(table, spread.loose);
    if (is_scattered && 10 * neighbours.with_holes >= spread.loose)
        TRY(take_back(table, &spread));
    // Nobody's export scatters blank rows through a tenth of a table.
    else if (is_scattered && (neighbours.with_holes > 0 || 10 * spread.loose > table_places(table)))
        table->doubtful_rows = spread.loose;
    if (10 * neighbours.with_holes >= empty && are_many(table, empty - table->real_empty_rows))
        table->doubtful_rows = empty - table->real_empty_rows;
    return STATUS_OK;
}

static void keep_shared(const Table *table, const Table *other, Names no_features,
                        ColumnList *list) {
    int *columns = (int *)list->columns, count = 0;
    for (int i = 0; i < list->count; i++) {
        const Column *column = &table->columns[columns[i]];
        bool is_feature = !column->is_index && table_find(other, column->name) >= 0;
        for (int k = 0; k < no_features.count && is_feature; k++)
            is_feature =
                !no_features.names[k] || table_find(table, no_features.names[k]) != columns[i];
        if (is_feature)
            columns[count++] = columns[i];
    }
    list->count = count;
}

static Status judge_by(Table *table, const Table *other, Names no_features) {
    enum { FEWEST_WITNESSES = 3, MOST_TIMES_EXPECTED = 4 };
    const Spread spread = survey(table);
    const int64_t empty = spread.loose + spread.in_blocks + spread.trailing;
    if (spread.are_separators || table->has_separators || table->real_empty_rows > 0 ||
        (spread.loose == 0 && !are_many(table, empty)))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Probes features;
    TRY(probes_choose(other, USED_COLUMNS, INT_MAX, INT_MAX, &scratch, &features));
    keep_shared(other, table, no_features, &features.numbers);
    keep_shared(other, table, no_features, &features.texts);
    int64_t featureless = 0;
    if (features.numbers.count + features.texts.count > 0)
        TRY(count_rows_without(other, features, &featureless));
    if (featureless < FEWEST_WITNESSES)
        return STATUS_OK;
    const double expected =
        (double)featureless / (double)other->rows.total * (double)table_places(table);
    if (spread.loose > 0 &&
        (are_many(other, featureless) || (double)spread.loose <= MOST_TIMES_EXPECTED * expected))
        TRY(take_back(table, &spread));
    // Sorting gathers such rows in a block, which explains nothing if the scattered ones are there.
    const int64_t rest = empty - table->real_empty_rows;
    if (are_many(table, rest) && 2 * (double)table->real_empty_rows < expected)
        table->doubtful_rows = rest;
    return STATUS_OK;
}

Status table_pair_empty_rows(Table *train, Table *test, Names no_features) {
    TRY(judge_by(train, test, no_features));
    return judge_by(test, train, no_features);
}
