#include "train/survey/align.h"

#include "base/order.h"

#include <math.h>

enum { KNOTS = 256, MIN_MARKS = 3 };

// A line through points, with `from` ascending.
typedef struct {
    int count;
    double from[KNOTS], to[KNOTS];
} Mapping;

// Returns false if no cell is present.
static bool find_quantiles(const float *values, BinnedRows rows, int column, double *quantiles) {
    const uint8_t *bins = binned_column(rows, column);
    double present[MAX_SURVEYED_ROWS];
    int count = 0;
    for (int i = 0; i < rows.rows; i++)
        if (bins[i] != HOLE_BIN)
            present[count++] = values[(int64_t)column * rows.rows + i];
    sort_values(present, count);
    for (int k = 0; k < KNOTS && count > 0; k++)
        quantiles[k] = present[(2 * k + 1) * count / (2 * KNOTS)];
    return count > 0;
}

// Tied training values go to the mean of the test values that share their ranks.
static void merge_ties(Mapping *mapping) {
    for (int first = 0, end = 0; first < KNOTS; first = end) {
        double sum = 0;
        for (; end < KNOTS && mapping->from[end] == mapping->from[first]; end++)
            sum += mapping->to[end];
        mapping->from[mapping->count] = mapping->from[first];
        mapping->to[mapping->count++] = sum / (end - first);
    }
}

static double map_value(const Mapping *mapping, double value) {
    int low = 0, high = mapping->count - 1;
    if (value <= mapping->from[low] || value >= mapping->from[high])
        return mapping->to[value <= mapping->from[low] ? low : high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(mapping->from[middle] <= value ? &low : &high) = middle;
    }
    const double along = (value - mapping->from[low]) / (mapping->from[high] - mapping->from[low]);
    return mapping->to[low] + along * (mapping->to[high] - mapping->to[low]);
}

static void map_column(const TrainingData *data, int column, const Mapping *mapping) {
    const InputLayout *layout = &data->layout;
    for (int64_t i = 0; i < data->train.matrix.rows.count; i++) {
        float *row = data->train.matrix.values + i * layout->width;
        float *value = row + layout->columns[column].first_feature;
        if (!layout_is_missing(layout, row, column))
            *value = (float)map_value(mapping, *value);
    }
}

Status align_columns(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                     const bool *has_moved, int *count) {
    SCOPED_ARENA(scratch);
    float *values[2];
    for (int is_test = 0; is_test < 2; is_test++) {
        SCOPED_ARENA(rows);
        Examples sample;
        TRY(survey_sample(comm, data, is_test, seed, &rows, &sample));
        TRY(gather_values(comm, &data->layout, &sample.matrix, (int)sample.matrix.rows.total,
                          &scratch, &values[is_test]));
    }
    *count = 0;
    for (int c = 0; c < pair->column_count; c++) {
        const Binning *binning = &pair->binnings[c];
        Mapping mapping = {0};
        if (!has_moved[c] || !binning->is_ordered || binning->mark_count < MIN_MARKS ||
            !find_quantiles(values[0], pair->train, c, mapping.from) ||
            !find_quantiles(values[1], pair->test, c, mapping.to))
            continue;
        merge_ties(&mapping);
        map_column(data, c, &mapping);
        ++*count;
    }
    return STATUS_OK;
}
