// Where the test rows are of other days or places than the training rows, the held-out rows should
// be too. Otherwise they reward a model for remembering those, and promise too low an error.
#include "commands/train/training.h"

#include "commands/shared/cluster_column.h"
#include "stats/clusters/census.h"

// Effective groups. With fewer, to hold some out would cost too much and show too little.
static const double min_groups = 10, min_group_rows = 2;

// A time is cut into so many blocks, of whole days if it covers as many as the second.
static const double time_blocks = 200, min_days = 40, day_seconds = 86400;

// The share of the training rows that have a twin, that of the test rows over it, and the draws.
static const double min_twinned_share = 0.05, max_known_share = 0.2, min_twin_groups = 50;

enum { MAX_TRIED = 4 };

static Status read_time_blocks(const Table *table, int column, uint32_t *hashes) {
    SCOPED_ARENA(scratch);
    double *times, first = INFINITY, last = -INFINITY;
    TRY(table_read_numbers(table, column, &scratch, &times));
    for (int64_t i = 0; i < table->rows.count; i++)
        first = fmin(first, times[i]), last = fmax(last, times[i]);
    first = comm_min(table->comm, first);
    const double span = comm_max(table->comm, last) - first;
    const bool has_days =
        table->columns[column].type == COLUMN_TIME && span >= min_days * day_seconds;
    const double length =
        has_days ? day_seconds * ceil(span / time_blocks / day_seconds) : span / time_blocks;
    for (int64_t i = 0; i < table->rows.count; i++) {
        const double block = (times[i] - first) / length;
        hashes[i] = isfinite(block) ? (uint32_t)mix_bits((uint64_t)block + 1)
                                    : lone_row_hash(0, table->rows.first + i);
    }
    return STATUS_OK;
}

// The search for clusters passes over repeats that chance might explain. Here it is enough that
// training rows have a twin among the training rows far more often than test rows do.
static Status take_twins(const Job *job, uint64_t seed, Arena *arena, TrainingData *data) {
    SCOPED_ARENA(scratch);
    RowMatrix sides[] = {data->train.matrix, data->test.matrix};
    Repeats repeats[2];
    for (int s = 0; s < 2; s++) {
        uint32_t *hashes = ARENA_ARRAY(&scratch, uint32_t, sides[s].rows.count);
        TRY(comm_agree(job->comm, arena_status(&scratch)));
        for (int64_t i = 0; i < sides[s].rows.count; i++)
            hashes[i] = cells_hash(matrix_rows(&sides[s], i, 1), sides[s].width);
        sides[s].clusters = hashes;
        TRY(census_repeats(job->comm, &sides[s], s == 0 ? &(RowMatrix){0} : &sides[0], seed,
                           &repeats[s]));
        if (repeats[0].within < min_twinned_share)
            return STATUS_OK;
    }
    Census census;
    TRY(census_take(job->comm, &sides[0], sides[0].clusters, seed, &census));
    if (repeats[1].across > max_known_share * repeats[0].within ||
        (double)sides[0].rows.total < min_twin_groups * census.size)
        return STATUS_OK;
    uint32_t *kept = ARENA_ARRAY(arena, uint32_t, sides[0].rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    data->train.matrix.clusters =
        memcpy(kept, sides[0].clusters, sides[0].rows.count * sizeof *kept);
    data->train.matrix.cluster_size = census.size;
    data->recorded = data->train.matrix;
    job_note(job,
             "%s of the training rows are repeated, so each is held out with its copies; "
             "--cluster none holds them out one by one",
             text_percent(repeats[0].within).text);
    return STATUS_OK;
}

Status training_find_new_groups(const Job *job, Training *training) {
    const Table *table = &training->inputs.train;
    const Screening *screening = &training->inputs.encoder.screening;
    RowMatrix *train = &training->data.train.matrix;
    uint32_t *kept = NULL;
    OmittedColumn *chosen = NULL;
    for (int i = 0, tried = 0; i < screening->omitted_count && tried < MAX_TRIED; i++) {
        const OmittedColumn omitted = screening->omitted[i];
        const bool is_time = omitted.why == OMIT_TIME || omitted.why == OMIT_NEW_TIMES;
        if (!is_time && omitted.why != OMIT_NEW_LEVELS)
            continue;
        tried++;
        const int column = table_find(table, omitted.name);
        SCOPED_ARENA(scratch);
        uint32_t *hashes = ARENA_ARRAY(&scratch, uint32_t, table->rows.count);
        TRY(comm_agree(job->comm, arena_status(&scratch)));
        int64_t missing;
        TRY(is_time && table->columns[column].type != COLUMN_TEXT
                ? read_time_blocks(table, column, hashes)
                : cluster_column_read(table, 0, column, table->rows.total, hashes, &missing));
        Census census;
        TRY(census_take(job->comm, train, hashes, training->arguments.options.seed, &census));
        if (census.size < fmax(min_group_rows, cluster_size_of(train)) ||
            (double)table->rows.total < min_groups * census.size)
            continue;
        kept = kept ? kept : ARENA_ARRAY(&training->inputs.arena, uint32_t, table->rows.count);
        TRY(comm_agree(job->comm, arena_status(&training->inputs.arena)));
        train->clusters = memcpy(kept, hashes, table->rows.count * sizeof *kept);
        train->cluster_size = census.size;
        chosen = &screening->omitted[i];
    }
    if (!chosen)
        return train->clusters ? STATUS_OK
                               : take_twins(job, training->arguments.options.seed,
                                            &training->inputs.arena, &training->data);
    chosen->is_rehearsed = true;
    training->held_out_by = chosen->name;
    training->data.recorded = *train;
    return STATUS_OK;
}
