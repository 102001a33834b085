#include "judge/column_shifts.h"

#include <stdlib.h>
#include <string.h>

// Columns are compared a block at a time. Each block reads all the sampled rows of a streamed table
// again, so there it is as large as memory allows.
enum { BLOCK_COLUMNS = 16, STREAMED_BLOCK_CELLS = 1 << 22 };

// That of a level with 2% of the rows. Under weights, one row can double a rarer level's share.
static const double MIN_SHARE_DEVIATION = 0.14;

static bool is_share(const Feature *feature, const SourceColumn *source, const Balance *balance) {
    const MeanAndVariance test = balance->test;
    return feature->kind != FEATURE_NUMBER ||
           (source->min == 0 && source->max == 1 &&
            test.variance > 0.999 * test.mean * (1 - test.mean) - 1e-6);
}

// What counts is the shift that the feature would have if its missing cells held its mean.
static void judge_feature(const Feature *feature, const Balance *balance, double present,
                          bool after_weighting, ColumnShift *column) {
    const double shift = fabs(balance_shift(balance, after_weighting));
    const double gap = after_weighting ? balance->test.mean - balance->weighted.mean
                                       : balance->test_before.mean - balance->train.mean;
    double counted = shift * sqrt(present);
    if (is_share(feature, column->source, balance))
        counted = fmin(counted, fabs(gap) * present / MIN_SHARE_DEVIATION);
    JudgedShift *judged = after_weighting ? &column->judged_after : &column->judged_before;
    if ((float)counted > (float)judged->counted)
        *judged = (JudgedShift){.feature = feature->name, .shift = shift, .counted = counted};
}

// True when this is the column's largest shift so far. `present` is a share of the test rows.
static bool take_feature(const Feature *feature, const Balance *balance, double present,
                         ColumnShift *column) {
    judge_feature(feature, balance, present, false, column);
    judge_feature(feature, balance, present, true, column);
    const double shift = fabs(balance_shift(balance, false));
    const double left = fabs(balance_shift(balance, true));
    const bool is_largest = shift > column->shift;
    if ((float)left > (float)column->weighted_shift)
        column->least_balanced = feature->name;
    column->shift = fmax(column->shift, shift);
    column->weighted_shift = fmax(column->weighted_shift, left);
    return is_largest;
}

static ColumnShift shift_of(const SourceColumn *source, const Feature *features,
                            const Balance *balances) {
    ColumnShift column = {.source = source,
                          .least_balanced = source->name,
                          .judged_before.feature = source->name,
                          .judged_after.feature = source->name};
    const double present =
        source->indicator < 0 ? 1 : clip(1 - balances[source->indicator].test.mean, 0, 1);
    for (int k = source->first_feature; k < source->first_feature + source->feature_count; k++) {
        if (take_feature(&features[k], &balances[k], present, &column) || !column.value) {
            column.value = &balances[k];
            column.level = features[k].kind == FEATURE_RARE_LEVELS ? "(rare)" : features[k].level;
        }
    }
    if (source->indicator >= 0) {
        column.missing = &balances[source->indicator];
        take_feature(&features[source->indicator], column.missing, 1, &column);
    }
    return column;
}

// Fills cells[count][sampled rows] on every rank.
static void gather_cells(Comm comm, const PairSample *sample, const CellReader *readers, int count,
                         float *cells) {
    const int64_t rows = sample->train.count + sample->test.count;
    memset(cells, 0, count * rows * sizeof *cells);
    for (int64_t i = 0; i < rows; i++) {
        const RowSample *side = i < sample->train.count ? &sample->train : &sample->test;
        const int64_t row = side->rows[i < sample->train.count ? i : i - sample->train.count];
        if (range_holds(side->table->rows, row))
            for (int c = 0; c < count; c++)
                cells[c * rows + i] =
                    cell_at(&readers[c], side->table, row - side->table->rows.first) + 0.0F;
    }
    comm_reduce_all(comm, cells, count * rows, MPI_FLOAT, MPI_SUM);
}

// A few columns at a time, so that a wide table needs no more memory than a narrow one.
static Status compare_distributions(Comm comm, const EncodedPair *pair, const double *fitted,
                                    SampledColumn sampled, ColumnShifts *columns) {
    const int64_t rows = sampled.sample->train.count + sampled.sample->test.count;
    const int block = pair->train->value_spool
                          ? (int)min_i64(STREAMED_BLOCK_CELLS / rows + 1, columns->count)
                          : BLOCK_COLUMNS;
    SCOPED_ARENA(scratch);
    CellReader *readers = ARENA_ARRAY(&scratch, CellReader, block);
    float *cells = ARENA_ARRAY(&scratch, float, (block * rows));
    SortedColumn *sorted = sorted_column_create(&scratch, sampled.sample);
    sampled.bins = ARENA_ARRAY(&scratch, uint8_t, rows);
    PairSearch search;
    TRY(pair_search_begin(comm, sampled.sample, &scratch, &search));
    for (int first = 0, categories = 0; first < columns->count; first += block) {
        const int count = (int)min_i64(block, columns->count - first);
        for (int c = 0; c < count; c++) {
            readers[c] = cell_reader(pair, first + c, categories);
            categories += readers[c].source->type == COLUMN_TEXT;
        }
        gather_cells(comm, sampled.sample, readers, count, cells);
        for (int c = 0; c < count; c++) {
            ColumnShift *column = &columns->of[first + c];
            ColumnDistance found;
            sampled.reader = readers[c];
            sampled.cells = cells + c * rows;
            if (column->source->type == COLUMN_TEXT)
                TRY(levels_compare(comm, &sampled, fitted, &found));
            else
                found = numbers_compare(&sampled, column->value, column->missing, sorted);
            column->distance = found.distance;
            column->spread = found.spread;
            column->unsupported = found.unsupported;
            pair_search_offer(&search, &sampled,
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

Status column_shifts_measure(Comm comm, const EncodedPair *pair, const double *fitted,
                             const PairSample *sample, bool *is_unsupported, Arena *arena,
                             ColumnShifts *columns) {
    const Encoder *encoder = pair->encoder;
    const RowSample *train = &sample->train;
    Balance *balances = ARENA_ARRAY(arena, Balance, encoder->feature_count);
    *columns = (ColumnShifts){
        .count = encoder->source_count,
        .of = ARENA_ARRAY(arena, ColumnShift, encoder->source_count),
        .balances = balances,
        .is_weighted = fitted != NULL,
        .train_name = "train",
        .test_name = "test",
        .chance_shift =
            chance_shift(encoder->feature_count, train->table_plain, sample->test.table_plain),
        .chance_weighted_shift =
            chance_shift(encoder->feature_count, train->table_weighted, sample->test.table_plain),
    };
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(balance_measure(comm, pair, fitted, balances));
    for (int i = 0; i < columns->count; i++)
        columns->of[i] = shift_of(&encoder->sources[i], encoder->features, balances);
    const SampledColumn sampled = {.sample = sample,
                                   .surprise = log(100.0 * columns->count),
                                   .is_unsupported = is_unsupported};
    TRY(compare_distributions(comm, pair, fitted, sampled, columns));
    qsort(columns->of, columns->count, sizeof *columns->of, furthest_first);
    return STATUS_OK;
}

void column_shifts_take_unweighted(const ColumnShifts *reverse, const Encoder *encoder,
                                   ColumnShifts *columns) {
    for (int k = 0; k < encoder->feature_count; k++)
        columns->balances[k].test_before = reverse->balances[k].train;
    for (ColumnShift *column = columns->of; column < columns->of + columns->count; column++) {
        const ColumnShift weighted = *column, *twin = reverse->of;
        while (twin->source != column->source)
            twin++;
        *column = shift_of(column->source, encoder->features, columns->balances);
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
    const double variance = (after_weighting ? value->weighted : value->train).variance;
    return variance > 0
               ? sqrt((after_weighting ? value->test : value->test_before).variance / variance)
               : NAN;
}
