// Where the test rows are of other days or places than the training rows, the held-out rows should
// be too. Otherwise they reward a model for remembering those, and promise too low an error.
#include "commands/train/training.h"

#include "commands/shared/cluster_column.h"
#include "stats/clusters/census.h"

// Effective groups. With fewer, to hold some out would cost too much and show too little.
static const double min_groups = 10, min_group_rows = 2;

// A time is cut into so many blocks, of whole days if it covers as many as the second.
static const double time_blocks = 200, min_days = 40, day_seconds = 86400;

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
        return STATUS_OK;
    chosen->is_rehearsed = true;
    training->held_out_by = chosen->name;
    training->data.recorded = *train;
    return STATUS_OK;
}
