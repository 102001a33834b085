#include "commands/shared/cluster_column.h"

#include "comm/rows.h"
#include "table/cells/levels.h"
#include "table/scan.h"

// The first rows of a table show whether a column is worth a pass. Of the n rows of a shuffled
// table, √(128 n) hold 64 pairs if every row has one twin.
enum { PROBE_ROWS = 1 << 16, MAX_PASSES = 4, MAX_IDS = 64 };

typedef struct {
    Comm comm;
    uint64_t seed;
    const Table *tables[2];
    Inputs *inputs;
    int passes;
    double best;        // design effect
    Omission *best_why; // or NULL
    uint32_t *kept[2];
} Search;

Status cluster_column_read(const Table *table, int side, int column, int64_t rows, uint32_t *hashes,
                           int64_t *missing) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){0}, (ColumnList){1, &column}, &scan));
    scan.omits_marks = true;
    scan.end = max_i64(scan.first, min_i64(scan.end, rows));
    *missing = 0;
    while (scan_next(&scan)) {
        for (int i = 0; i < scan.count; i++) {
            *missing += !scan.texts[i];
            *hashes++ = scan.texts[i] ? (uint32_t)span_hash(level_name(scan.texts[i]))
                                      : lone_row_hash(side, scan.first + i);
        }
    }
    TRY(scan_status(&scan));
    *missing = comm_sum_i64(table->comm, *missing);
    return STATUS_OK;
}

// A table that lacks the column gets no clusters, and nor does one whose rows are counted.
static Status read_side(const Search *search, KeyCandidate candidate, int side, bool is_probe,
                        Arena *arena, RowMatrix *rows) {
    const Table *table = search->tables[side];
    const int column = table->path ? table_find(table, candidate.name) : -1;
    if (column < 0 || table->columns[column].is_nested ||
        search->inputs->weights[side].counted_rows)
        return STATUS_OK;
    const int64_t all = table->rows.total, probe = llrint(sqrt(128.0 * (double)all)),
                  total = is_probe ? min_i64(all, max_i64(PROBE_ROWS, probe)) : all,
                  first = min_i64(table->rows.first, total),
                  count = min_i64(table->rows.count, total - first);
    const RowRange own = {.first = first, .count = count, .total = total};
    rows->rows = range_of_rank(search->comm, total);
    uint32_t *read = ARENA_ARRAY(arena, uint32_t, count),
             *hashes = total < all ? ARENA_ARRAY(arena, uint32_t, rows->rows.count) : read;
    TRY(comm_agree(search->comm, arena_status(arena)));
    rows->clusters = hashes;
    int64_t missing;
    TRY(cluster_column_read(table, side, column, total, read, &missing));
    if (total < all)
        TRY(rows_redistribute(search->comm, sizeof *read, own, read, rows->rows, hashes));
    return census_dissolve_common(search->comm, rows, side, search->seed, hashes);
}

static Status keep(Search *search, KeyCandidate candidate, const RowMatrix rows[2],
                   const bool has_clusters[2]) {
    Inputs *inputs = search->inputs;
    for (int side = 0; side < 2; side++) {
        inputs->frames[side].cells.clusters = NULL;
        if (!has_clusters[side])
            continue;
        const int64_t count = rows[side].rows.count;
        if (!search->kept[side])
            search->kept[side] = ARENA_ARRAY(&inputs->arena, uint32_t, count);
        TRY(comm_agree(search->comm, arena_status(&inputs->arena)));
        inputs->frames[side].cells.clusters =
            memcpy(search->kept[side], rows[side].clusters, count * sizeof(uint32_t));
    }
    inputs->cluster_name = candidate.name;
    search->best_why = candidate.why;
    return STATUS_OK;
}

static Status try_column(Search *search, KeyCandidate candidate) {
    SCOPED_ARENA(scratch);
    RowMatrix rows[2] = {0};
    bool may = search->passes < MAX_PASSES;
    for (int is_probe = !candidate.repeats; is_probe >= 0 && may; is_probe--) {
        search->passes += !is_probe;
        for (int side = 0; side < 2; side++)
            if (rows[side].rows.total < search->tables[side]->rows.total)
                TRY(read_side(search, candidate, side, is_probe, &scratch, &rows[side]));
        TRY(clusters_may_be_key(search->comm, rows, candidate.is_feature, search->seed, &may));
    }
    double best = 0;
    bool has_clusters[2] = {0};
    for (int side = 0; side < 2 && may; side++) {
        if (rows[side].rows.total == 0)
            continue;
        Frame frame = search->inputs->frames[side];
        frame.cells.clusters = rows[side].clusters;
        KeyTrial trial;
        TRY(clusters_try_key(search->comm, frame, candidate.is_id, search->seed, &trial));
        has_clusters[side] = trial.is_evident || trial.may_follow;
        best = fmax(best, trial.is_evident ? trial.design_effect : 0);
    }
    if (best <= search->best)
        return STATUS_OK;
    search->best = best;
    return keep(search, candidate, rows, has_clusters);
}

int cluster_column_list_ids(const Inputs *inputs, int most, KeyCandidate *candidates) {
    const Screening *screening = &inputs->encoder.screening;
    int count = 0;
    if (inputs->train_id >= 0)
        candidates[count++] =
            (KeyCandidate){inputs->train.columns[inputs->train_id].name, .is_id = true};
    for (int i = 0; i < screening->omitted_count && count < most; i++) {
        OmittedColumn *column = &screening->omitted[i];
        if ((column->why == OMIT_ID || column->why == OMIT_NEW_LEVELS) &&
            column->repetition != VALUES_DIFFER)
            candidates[count++] =
                (KeyCandidate){column->name, .is_id = column->why == OMIT_ID,
                               .repeats = column->repetition == VALUES_REPEAT, .why = &column->why};
    }
    return count;
}

Status cluster_column_read_repeating(Comm comm, uint64_t seed, Inputs *inputs,
                                     KeyCandidate candidate, Arena *arena, RowMatrix rows[2]) {
    const Search search = {comm, seed, {&inputs->train, &inputs->test}, .inputs = inputs};
    RowMatrix first[2] = {0};
    TRY(read_side(&search, candidate, 0, !candidate.repeats, arena, &first[0]));
    bool repeats;
    TRY(clusters_may_be_key(comm, first, false, seed, &repeats));
    if (!repeats)
        return STATUS_OK;
    rows[0] = first[0];
    if (rows[0].rows.total < inputs->train.rows.total)
        TRY(read_side(&search, candidate, 0, false, arena, &rows[0]));
    return read_side(&search, candidate, 1, false, arena, &rows[1]);
}

Status cluster_column_find(Job *job, const InputArguments *arguments, uint64_t seed, Inputs *read,
                           Inputs *inputs) {
    if (arguments->cluster)
        return STATUS_OK;
    job_phase(job, "clusters");
    Search search = {job->comm, seed, {&read->train, &read->test}, .inputs = inputs};
    const Encoder *encoder = &read->encoder;
    KeyCandidate ids[MAX_IDS];
    const int id_count = cluster_column_list_ids(read, MAX_IDS, ids);
    for (int k = 0; k < id_count; k++)
        TRY(try_column(&search, ids[k]));
    for (int s = 0, tried = 0; s < encoder->source_count && tried < MAX_PASSES; s++) {
        if (!encoder->sources[s].may_be_key)
            continue;
        tried++;
        TRY(try_column(&search, (KeyCandidate){encoder->sources[s].name, .is_feature = true}));
    }
    // It is plain now why the tables share no level, so the verdict need not ask.
    if (search.best_why)
        *search.best_why = OMIT_ID;
    return STATUS_OK;
}
