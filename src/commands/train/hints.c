// What train --method auto notices about columns that the user said nothing of.
#include "commands/train/training.h"

#include "train/detect/codes.h"

#include <math.h>

// And the largest value over the least.
static const double min_skewness = 1, min_ratio = 20;

Status hints_take_codes(const Job *job, Training *training) {
    const Encoder *encoder = &training->inputs.encoder;
    Names *categorical = &training->arguments.inputs.categorical;
    Arena *arena = &training->arena;
    bool *is_code = ARENA_ARRAY(arena, bool, encoder->source_count);
    const char **names =
        ARENA_ARRAY(arena, const char *, categorical->count + encoder->source_count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(find_codes(job->comm, &training->data, training->arguments.options.seed, is_code,
                   &training->inputs.has_copies));
    Names *codes = &training->codes;
    *codes = (Names){.names = names + categorical->count};
    for (int i = 0; i < categorical->count; i++)
        names[i] = categorical->names[i];
    const Table *table = &training->inputs.train;
    for (int c = 0; c < encoder->source_count; c++)
        if (is_code[c] && !table_column_is_among(table, table_find(table, encoder->sources[c].name),
                                                 training->arguments.drifted))
            codes->names[codes->count++] = arena_printf(arena, "%s", encoder->sources[c].name);
    TRY(comm_agree(job->comm, arena_status(arena)));
    *categorical = (Names){.count = categorical->count + codes->count, .names = names};
    for (int i = 0; i < codes->count; i++)
        job_note(job,
                 "column '%s' holds whole numbers between which the target jumps, so they are "
                 "taken for codes, as by --categorical",
                 codes->names[i]);
    return STATUS_OK;
}

void hints_note_skew(const Job *job, const TrainingData *data) {
    const Target *target = &data->target;
    if (target_has_classes(target) || target->is_logged)
        return;
    double cubes = 0, rows = 0, min = INFINITY, max = -INFINITY;
    for (int64_t i = 0; i < data->train.matrix.rows.count; i++) {
        const double value = data->train.targets[i];
        if (isnan(value))
            continue;
        cubes += value * square(value);
        rows++;
        min = fmin(min, value);
        max = fmax(max, value);
    }
    const double skewness = comm_sum(job->comm, cubes) / comm_sum(job->comm, rows);
    min = target_decode(target, comm_min(job->comm, min));
    max = target_decode(target, comm_max(job->comm, max));
    // The labels have been through float32, so a 0 may come back as slightly more.
    if (skewness > min_skewness && min > 1e-6 * target->scale && max > min_ratio * min)
        job_note(job,
                 "the target '%s' is positive and skewed, from %.3g to %.3g; if its errors matter "
                 "in proportion to its size, add --log-target",
                 target->name, min, max);
}
