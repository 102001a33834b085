#include "train/survey/binned.h"

#include "base/order.h"

#include <math.h>

enum { MAX_MARKS = BIN_COUNT - 2, MARKED_ROWS = 1024, MIN_ROWS = 256, MAX_VALUES = 1 << 22 };

static bool has_levels(const InputLayout *layout, int column) {
    return layout->columns[column].feature_count > 1 && !layout_is_image(layout);
}

float column_value(const InputLayout *layout, const float *row, int column) {
    const InputColumn *place = &layout->columns[column];
    if (place->feature_count == 0 || layout_is_missing(layout, row, column))
        return NAN;
    if (!has_levels(layout, column))
        return row[place->first_feature];
    int level = 0;
    while (level + 1 < place->feature_count && row[place->first_feature + level] == 0)
        level++;
    return (float)level;
}

int binning_find(const Binning *binning, float value) {
    if (isnan(value))
        return HOLE_BIN;
    int bin = 0;
    if (binning->is_ordered) {
#pragma omp simd reduction(+ : bin)
        for (int k = 0; k < BIN_COUNT; k++)
            bin += value > binning->marks[k];
        return bin;
    }
    while (bin < binning->mark_count && binning->marks[bin] != value)
        bin++;
    return bin;
}

int surveyed_rows(const InputLayout *layout, int64_t rows) {
    return (int)fmin((double)rows,
                     clip((double)MAX_VALUES / layout->width, MIN_ROWS, MAX_SURVEYED_ROWS));
}

Status gather_values(Comm comm, const InputLayout *layout, const RowMatrix *sample, int rows,
                     Arena *arena, float **values) {
    const int64_t count = (int64_t)layout->column_count * rows;
    *values = ARENA_ARRAY(arena, float, count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < min_i64(sample->rows.count, rows - sample->rows.first); i++)
        for (int c = 0; c < layout->column_count; c++)
            (*values)[(int64_t)c * rows + sample->rows.first + i] =
                column_value(layout, sample->values + i * layout->width, c);
    comm_reduce_all(comm, *values, count, MPI_FLOAT, MPI_SUM);
    return STATUS_OK;
}

static void mark_quantiles(const double *sorted, int count, Binning *binning) {
    for (int k = 0; k < MAX_MARKS && count > 0; k++) {
        const float mark = (float)sorted[k * (count - 1) / (MAX_MARKS - 1)];
        if (k == 0 || mark > binning->marks[binning->mark_count - 1])
            binning->marks[binning->mark_count++] = mark;
    }
    for (int k = binning->mark_count; k < BIN_COUNT; k++)
        binning->marks[k] = INFINITY;
}

static void mark_commonest(const double *sorted, int count, Binning *binning) {
    int runs[MARKED_ROWS] = {0}; // the length of the run that ends at each place
    for (int i = 0, start = 0; i < count; i++) {
        if (i + 1 == count || sorted[i + 1] != sorted[i]) {
            runs[i] = i + 1 - start;
            start = i + 1;
        }
    }
    while (binning->mark_count < MAX_MARKS) {
        int longest = 0;
        for (int i = 1; i < count; i++)
            longest = runs[i] > runs[longest] ? i : longest;
        if (runs[longest] == 0)
            return;
        runs[longest] = 0;
        binning->marks[binning->mark_count++] = (float)sorted[longest];
    }
}

static Status choose_bins(Comm comm, const InputLayout *layout, const RowMatrix *sample,
                          Binning *binnings) {
    const int rows = (int)min_i64(sample->rows.total, MARKED_ROWS);
    SCOPED_ARENA(scratch);
    float *values;
    TRY(gather_values(comm, layout, sample, rows, &scratch, &values));
    for (int c = 0; c < layout->column_count; c++, values += rows) {
        double present[MARKED_ROWS];
        int count = 0;
        for (int i = 0; i < rows; i++)
            if (!isnan(values[i]))
                present[count++] = values[i];
        sort_values(present, count);
        binnings[c].is_ordered = !has_levels(layout, c);
        (binnings[c].is_ordered ? mark_quantiles : mark_commonest)(present, count, &binnings[c]);
    }
    return STATUS_OK;
}

static Status bin_rows(Comm comm, const InputLayout *layout, const Binning *binnings,
                       const RowMatrix *sample, Arena *arena, BinnedRows *binned) {
    const int64_t count = layout->column_count * sample->rows.total;
    *binned =
        (BinnedRows){.rows = (int)sample->rows.total, .bins = ARENA_ARRAY(arena, uint8_t, count)};
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < sample->rows.count; i++)
        for (int c = 0; c < layout->column_count; c++)
            binned_column(*binned, c)[sample->rows.first + i] = (uint8_t)binning_find(
                &binnings[c], column_value(layout, sample->values + i * layout->width, c));
    comm_reduce_all(comm, binned->bins, count, MPI_UINT8_T, MPI_BOR);
    return STATUS_OK;
}

Status survey_sample(Comm comm, const TrainingData *data, bool is_test, uint64_t seed, Arena *arena,
                     Examples *sample) {
    const Subset all = subset_of_all(is_test ? &data->test : &data->train,
                                     random_subkey(random_key(seed, "survey"), is_test));
    return subset_copy(comm, arena, all, surveyed_rows(&data->layout, all.count), sample);
}

Status binned_pair_draw(Comm comm, const TrainingData *data, uint64_t seed, Arena *arena,
                        BinnedPair *pair) {
    const InputLayout *layout = &data->layout;
    *pair = (BinnedPair){.column_count = layout->column_count,
                         .binnings = ARENA_ARRAY(arena, Binning, layout->column_count)};
    TRY(comm_agree(comm, arena_status(arena)));
    for (int is_test = 0; is_test < 2; is_test++) {
        SCOPED_ARENA(scratch);
        Examples sample;
        TRY(survey_sample(comm, data, is_test, seed, &scratch, &sample));
        if (!is_test)
            TRY(choose_bins(comm, layout, &sample.matrix, pair->binnings));
        TRY(bin_rows(comm, layout, pair->binnings, &sample.matrix, arena,
                     is_test ? &pair->test : &pair->train));
    }
    return STATUS_OK;
}

BinCounts binned_counts(BinnedRows rows, int column) {
    const uint8_t *bins = binned_column(rows, column);
    int whole[BIN_COUNT] = {0};
    for (int i = 0; i < rows.rows; i++)
        whole[bins[i]]++;
    BinCounts counts;
    for (int bin = 0; bin < BIN_COUNT; bin++)
        counts.of[bin] = whole[bin];
    return counts;
}

double bins_distance(const BinCounts *a, const BinCounts *b) {
    double in_a = 0, in_b = 0, chi2 = 0, freedom = -1, squared = 0;
    for (int bin = 0; bin < HOLE_BIN; bin++) {
        in_a += a->of[bin];
        in_b += b->of[bin];
    }
    for (int bin = 0; bin < HOLE_BIN && in_a > 0 && in_b > 0; bin++) {
        const double p = a->of[bin] / in_a, q = b->of[bin] / in_b;
        if (p + q == 0)
            continue;
        chi2 += square(p - q) * in_a * in_b / (a->of[bin] + b->of[bin]);
        squared += 2 * square(p - q) / (p + q);
        freedom++;
    }
    // Chance passes this in under one column of a thousand.
    const bool is_real = freedom > 0 && chi2 > freedom + 3.5 * sqrt(2 * freedom) + 7;
    return is_real ? sqrt(squared * (1 - freedom / chi2)) : 0;
}
