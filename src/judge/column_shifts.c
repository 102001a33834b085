#include "judge/column_shifts.h"

#include <stdlib.h>

// Columns are compared a block at a time. Each block reads all the sampled rows of a streamed table
// again, so there it is as large as memory allows.
enum { BLOCK_COLUMNS = 16, STREAMED_BLOCK_CELLS = 1 << 22 };

// What counts is the shift that the column would have if its missing cells held its mean.
static void judge_balance(const Balance *balance, double present, bool after_weighting,
                          JudgedShift *judged) {
    const double shift = fabs(balance_shift(balance, after_weighting));
    const double gap = after_weighting ? balance->test.mean - balance->weighted.mean
                                       : balance->test_before.mean - balance->train.mean;
    double counted = shift * sqrt(present);
    if (balance->is_share)
        counted = fmin(counted, fabs(gap) * present / MIN_SHARE_DEVIATION);
    if ((float)counted > (float)judged->counted)
        *judged = (JudgedShift){.feature = balance->name, .shift = shift, .counted = counted};
}

// `present` is a share of the test rows.
static void take_balance(const Balance *balance, double present, ColumnShift *column) {
    judge_balance(balance, present, false, &column->judged_before);
    judge_balance(balance, present, true, &column->judged_after);
    const double shift = fabs(balance_shift(balance, false));
    const double left = fabs(balance_shift(balance, true));
    if (balance != column->balance.missing &&
        ((float)shift > (float)column->shift || !column->value))
        column->value = balance;
    if ((float)left > (float)column->weighted_shift)
        column->least_balanced = balance->name;
    column->shift = fmax(column->shift, shift);
    column->weighted_shift = fmax(column->weighted_shift, left);
}

static ColumnShift shift_of(const SourceColumn *source, ColumnBalance balance) {
    ColumnShift column = {.source = source,
                          .balance = balance,
                          .least_balanced = source->name,
                          .judged_before.feature = source->name,
                          .judged_after.feature = source->name};
    const double present = balance.missing ? clip(1 - balance.missing->test.mean, 0, 1) : 1;
    for (int k = 0; k < balance.count; k++)
        take_balance(&balance.of[k], present, &column);
    if (balance.missing)
        take_balance(balance.missing, 1, &column);
    return column;
}

// A few columns at a time, so that a wide table needs no more memory than a narrow one.
static Status compare_distributions(Comm comm, const Frame *const frames[2], SampledColumn sampled,
                                    ColumnShifts *columns) {
    const int64_t rows = pair_rows(sampled.sample);
    const int block = frames[0]->cells.value_spool
                          ? (int)min_i64(STREAMED_BLOCK_CELLS / rows + 1, columns->count)
                          : BLOCK_COLUMNS;
    SCOPED_ARENA(scratch);
    int *listed = ARENA_ARRAY(&scratch, int, block);
    float *cells = ARENA_ARRAY(&scratch, float, (block * rows));
    SortedColumn *sorted = sorted_column_create(&scratch, sampled.sample);
    PairSearch search;
    TRY(pair_search_begin(comm, sampled.sample, &scratch, &search));
    for (int first = 0; first < columns->count; first += block) {
        const int count = (int)min_i64(block, columns->count - first);
        for (int c = 0; c < count; c++)
            listed[c] = first + c;
        pair_gather_cells(comm, frames, sampled.sample, listed, count, cells);
        for (int c = 0; c < count; c++) {
            ColumnShift *column = &columns->of[first + c];
            sampled.source = column->source;
            sampled.balance = &column->balance;
            sampled.cells = cells + c * rows;
            CoarseBins bins;
            const ColumnDistance found = column->source->type == COLUMN_TEXT
                                             ? levels_compare(&sampled, &bins)
                                             : numbers_compare(&sampled, sorted, &bins);
            column->distance = found.distance;
            column->spread = found.spread;
            column->unsupported = found.unsupported;
            pair_search_offer(&search, &sampled, &bins,
                              fmax(found.distance.before.size, found.distance.after.size));
        }
    }
    columns->interactions = pair_search_finish(&search);
    return STATUS_OK;
}

static int furthest_first(const void *left, const void *right) {
    const ColumnShift *a = left, *b = right;
    // As floats, so that rounding in the sums does not reorder columns that tie.
    float gap = (float)b->distance.before.size - (float)a->distance.before.size;
    gap = gap != 0 ? gap : (float)b->shift - (float)a->shift;
    return gap != 0 ? (gap > 0 ? 1 : -1) : (int)(a->source - b->source);
}

// The largest of f normal deviates passes √(2 ln(20 f)) less than one time in fifty.
static double chance_shift(double features, double n_train, double n_test) {
    return round(100 * sqrt(2 * log(20 * features) * (1 / n_train + 1 / n_test))) / 100;
}

Status column_shifts_measure(Comm comm, const Frame *const frames[2], const double *fitted,
                             const PairSample *sample, bool *is_unsupported, Arena *arena,
                             ColumnShifts *columns) {
    const Encoder *encoder = frames[0]->encoder;
    const PrioritySample *train = &sample->train;
    const int features = encoder_level_features(encoder);
    SCOPED_ARENA(scratch);
    ColumnBalance *balances = ARENA_ARRAY(&scratch, ColumnBalance, encoder->source_count);
    *columns = (ColumnShifts){
        .count = encoder->source_count,
        .of = ARENA_ARRAY(arena, ColumnShift, encoder->source_count),
        .is_weighted = fitted != NULL,
        .train_name = "train",
        .test_name = "test",
        .chance_shift = chance_shift(features, train->table_plain, sample->test.table_plain),
        .chance_weighted_shift =
            chance_shift(features, train->table_weighted, sample->test.table_plain),
    };
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    TRY(balance_measure(comm, frames, fitted, arena, balances));
    for (int i = 0; i < columns->count; i++)
        columns->of[i] = shift_of(&encoder->sources[i], balances[i]);
    const SampledColumn sampled = {.sample = sample,
                                   .alpha = COLUMNS_ALPHA / columns->count,
                                   .is_unsupported = is_unsupported};
    TRY(compare_distributions(comm, frames, sampled, columns));
    qsort(columns->of, columns->count, sizeof *columns->of, furthest_first);
    return STATUS_OK;
}

void column_shifts_take_unweighted(const ColumnShifts *reverse, ColumnShifts *columns) {
    for (ColumnShift *column = columns->of; column < columns->of + columns->count; column++) {
        const ColumnShift weighted = *column, *twin = reverse->of;
        while (twin->source != column->source)
            twin++;
        for (int k = 0; k < column->balance.count + (column->balance.missing != NULL); k++)
            column->balance.of[k].test_before = twin->balance.of[k].train;
        *column = shift_of(column->source, column->balance);
        column->distance = (Gaps){twin->distance.before, weighted.distance.after};
        column->spread = (Gaps){twin->spread.before, weighted.spread.after};
        column->unsupported = weighted.unsupported;
    }
    qsort(columns->of, columns->count, sizeof *columns->of, furthest_first);
    columns->chance_shift = reverse->chance_shift;
    columns->is_test_weighted = true;
}

const ColumnShift *column_least_balanced(const ColumnShifts *columns) {
    const ColumnShift *worst = columns->of;
    for (const ColumnShift *column = worst; column < columns->of + columns->count; column++)
        if ((float)column->judged_after.counted > (float)worst->judged_after.counted)
            worst = column;
    return worst;
}

double column_deviation_ratio(const ColumnShift *column, bool after_weighting) {
    if (column->source->type == COLUMN_TEXT)
        return NAN;
    const Balance *value = column->value;
    const double variance = (after_weighting ? value->weighted : value->train).cell_variance;
    return variance > 0
               ? sqrt((after_weighting ? value->test : value->test_before).cell_variance / variance)
               : NAN;
}
