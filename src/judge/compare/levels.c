// A column of categories, by all its levels: also those that the encoder pooled into one feature.
#include "judge/compare/column.h"

#include "base/top_items.h"

typedef struct {
    int missing; // the place after the levels
    const LevelSum *const *sums;
    double totals[SERIES_COUNT];
} Levels;

static double share_of(const Levels *levels, int level, Series series) {
    return (double)levels->sums[series][level].weight / fmax(levels->totals[series], 1);
}

// By chance, a level's two shares are at most one standard error apart on average, and the sum of
// those gaps varies little more than a single one.
static Gap total_variation(const SampledColumn *column, const Levels *levels, Series series) {
    const PrioritySample *train = &column->sample->train, *test = &column->sample->test;
    const double n = series == SERIES_TRAIN ? train->table_plain : train->table_weighted,
                 m = test->table_plain, noise = 1 / n + 1 / m;
    double gaps = 0, errors = 0;
    for (int level = 0; level <= levels->missing; level++) {
        const double p = share_of(levels, level, series), q = share_of(levels, level, SERIES_TEST);
        const double pooled = clip((n * p + m * q) / (n + m), 0, 1);
        gaps += fabs(p - q);
        errors += sqrt(pooled * (1 - pooled) * noise);
    }
    return (Gap){gaps / 2, errors / 2 + 0.3 * sqrt(-2 * log(column->alpha) * noise)};
}

// The commonest levels have a bin each, dealt out to the two halves so as to keep them even.
static CoarseBins coarse_bins(const Levels *levels) {
    static const bool is_lower_by_rank[COARSE_BINS - 2] = {true, false, false, true, false, false};
    TopItems commonest = {.max = LENGTH_OF(is_lower_by_rank)};
    for (int level = 0; level < levels->missing; level++)
        top_items_offer(&commonest, level,
                        share_of(levels, level, SERIES_TRAIN) +
                            share_of(levels, level, SERIES_TEST));
    CoarseBins bins = {.mapper = bins_of_levels(commonest.items, commonest.count, COARSE_MISSING)};
    for (int rank = 0; rank < commonest.count; rank++)
        bins.is_lower[bin_of(&bins.mapper, (float)commonest.items[rank])] = is_lower_by_rank[rank];
    return bins;
}

// Without a shift, new rows have unseen levels about as often as training rows have a level of
// their own (Good and Turing). So a column of many rare levels is not for that unsupported.
static Unsupported find_unseen(const SampledColumn *column, const Levels *levels) {
    const PairSample *sample = column->sample;
    const int missing = levels->missing;
    const LevelSum *train = levels->sums[SERIES_TRAIN];
    double unseen = 0, alone = 0;
    Unsupported found = {0};
    for (int level = 0; level < missing; level++) {
        const double share = train[level].rows == 0 ? share_of(levels, level, SERIES_TEST) : 0;
        unseen += share;
        const double units =
            round(share_of(levels, level, SERIES_TRAIN) * (double)sample->train.counted_rows);
        const bool is_one_draw =
            fmax((double)train[level].rows, units) <= ceil(sample->train.table_design_effect);
        alone += is_one_draw ? share_of(levels, level, SERIES_TRAIN) : 0;
        found.outside += level < column->source->levels.count ? share : 0;
    }
    const double holes = train[missing].rows == 0 ? share_of(levels, missing, SERIES_TEST) : 0;
    found.outside += holes;
    found.by[SIGN_LEVEL] = is_significant_run(column, unseen - 1.5 * alone, 1) ? unseen : 0;
    found.by[SIGN_MISSING] = is_significant_run(column, holes, 1) ? holes : 0;
    for (int i = sample->train.count; i < pair_rows(sample) && unseen + holes > 0; i++) {
        const int level = isnan(column->cells[i]) ? missing : (int)column->cells[i];
        column->is_unsupported[i] |=
            train[level].rows == 0 && found.by[level == missing ? SIGN_MISSING : SIGN_LEVEL] > 0;
    }
    return found;
}

ColumnDistance levels_compare(const SampledColumn *column, CoarseBins *bins) {
    Levels levels = {.missing = known_levels(column->source), .sums = column->balance->levels};
    for (Series series = 0; series < SERIES_COUNT; series++)
        for (int level = 0; level <= levels.missing; level++)
            levels.totals[series] += (double)levels.sums[series][level].weight;
    *bins = coarse_bins(&levels);
    return (ColumnDistance){.distance = {total_variation(column, &levels, SERIES_TRAIN),
                                         total_variation(column, &levels, SERIES_CORRECTED)},
                            .unsupported = find_unseen(column, &levels)};
}
