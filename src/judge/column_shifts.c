#include "judge/column_shifts.h"

#include <math.h>
#include <stdlib.h>

static MeanAndVariance in_original_units(MeanAndVariance encoded, const Feature *feature,
                                         double centre) {
    return (MeanAndVariance){feature->offset + feature->scale * (encoded.mean + centre),
                             square(feature->scale) * encoded.variance};
}

// Takes out the missing cells, which all hold `fill`.
static MeanAndVariance of_present_cells(MeanAndVariance all, double fill, double missing_rate) {
    const double present = 1 - missing_rate;
    if (present < 1e-9)
        return (MeanAndVariance){NAN, NAN};
    const double mean = (all.mean - fill) / present;
    const double variance = (all.variance + square(all.mean - fill)) / present - square(mean);
    return (MeanAndVariance){fill + mean, fmax(variance, 0)};
}

static void decode(const Encoder *encoder, const float *centre, Balance *balances) {
    // Backwards, since the values need the indicators' rates.
    for (int k = encoder->feature_count - 1; k >= 0; k--) {
        const Feature *feature = &encoder->features[k];
        const int indicator = encoder->sources[feature->source].indicator;
        const double moved = centre ? centre[k] : 0;
        Balance *b = &balances[k];
        if (feature->kind != FEATURE_MISSING && indicator >= 0) {
            const Balance *missing = &balances[indicator];
            const double fill = feature->fill - (float)moved;
            *b = (Balance){of_present_cells(b->train, fill, missing->train.mean),
                           of_present_cells(b->weighted, fill, missing->weighted.mean),
                           of_present_cells(b->test, fill, missing->test.mean)};
        }
        *b = (Balance){in_original_units(b->train, feature, moved),
                       in_original_units(b->weighted, feature, moved),
                       in_original_units(b->test, feature, moved)};
    }
}

// True when this is the column's largest shift so far.
static bool take_feature(const Feature *feature, const Balance *balance, ColumnShift *column) {
    const double shift = fabs(balance_shift(balance, balance->train.mean));
    const double left = fabs(balance_shift(balance, balance->weighted.mean));
    const bool is_largest = shift > column->shift;
    if ((float)left > (float)column->weighted_shift)
        column->least_balanced = feature->name;
    column->shift = fmax(column->shift, shift);
    column->weighted_shift = fmax(column->weighted_shift, left);
    return is_largest;
}

static ColumnShift shift_of(const SourceColumn *source, const Feature *features,
                            const Balance *balances) {
    ColumnShift column = {.source = source, .least_balanced = source->name};
    for (int k = source->first_feature; k < source->first_feature + source->feature_count; k++) {
        if (take_feature(&features[k], &balances[k], &column) || !column.value) {
            column.value = &balances[k];
            column.level = features[k].kind == FEATURE_RARE_LEVELS ? "(rare)" : features[k].level;
        }
    }
    if (source->indicator >= 0) {
        column.missing = &balances[source->indicator];
        take_feature(&features[source->indicator], column.missing, &column);
    }
    return column;
}

static int most_shifted_first(const void *left, const void *right) {
    const ColumnShift *a = left, *b = right;
    // As floats, so that rounding in the sums does not reorder columns that tie.
    const float gap = (float)b->shift - (float)a->shift;
    return gap != 0 ? (gap > 0 ? 1 : -1) : (int)(a->source - b->source);
}

// The largest of f normal deviates passes √(2 ln(20 f)) less than one time in fifty.
static double balance_limit(double features, int64_t n_train, int64_t n_test) {
    const double variance = 1 / (double)n_train + 1 / (double)n_test;
    return fmax(BALANCED_SHIFT, round(100 * sqrt(2 * log(20 * features) * variance)) / 100);
}

Status column_shifts_measure(Comm comm, const EncodedPair *pair, const double *weights,
                             Arena *arena, ColumnShifts *columns) {
    const Encoder *encoder = pair->encoder;
    Balance *balances = ARENA_ARRAY(arena, Balance, encoder->feature_count);
    *columns = (ColumnShifts){
        .count = encoder->source_count,
        .of = ARENA_ARRAY(arena, ColumnShift, encoder->source_count),
        .is_weighted = weights != NULL,
        .limit =
            balance_limit(encoder->feature_count, pair->train->rows.total, pair->test->rows.total),
    };
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(balance_measure(comm, pair->train, pair->test, weights, balances));
    decode(encoder, pair->centre, balances);
    for (int i = 0; i < columns->count; i++)
        columns->of[i] = shift_of(&encoder->sources[i], encoder->features, balances);
    qsort(columns->of, columns->count, sizeof *columns->of, most_shifted_first);
    return STATUS_OK;
}

const ColumnShift *column_least_balanced(const ColumnShifts *columns) {
    const ColumnShift *worst = columns->of;
    for (const ColumnShift *column = worst; column < columns->of + columns->count; column++)
        if ((float)column->weighted_shift > (float)worst->weighted_shift)
            worst = column;
    return worst;
}

int columns_over_limit(const ColumnShifts *columns, bool after_weighting) {
    int count = 0;
    for (const ColumnShift *column = columns->of; column < columns->of + columns->count; column++)
        count += (after_weighting ? column->weighted_shift : column->shift) > columns->limit;
    return count;
}
