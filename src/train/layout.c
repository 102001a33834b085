#include "train/layout.h"

#include <math.h>
#include <string.h>

bool layout_is_missing(const InputLayout *layout, const float *row, int column) {
    const InputColumn *place = &layout->columns[column];
    return layout->missing_is_nan ? isnan(row[place->first_feature]) : row[place->indicator] != 0;
}

void layout_missing_rates(Comm comm, const InputLayout *layout, const RowMatrix *table,
                          double *rates) {
    memset(rates, 0, layout->column_count * sizeof *rates);
    for (int64_t i = 0; i < table->rows.count; i++)
        for (int c = 0; c < layout->column_count; c++)
            rates[c] += layout_is_missing(layout, table->values + i * layout->width, c);
    comm_reduce_all(comm, rates, layout->column_count, MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < layout->column_count; c++)
        rates[c] /= (double)max_i64(table->rows.total, 1);
}

static float zero_if_nan(float value) {
    return isnan(value) ? 0 : value;
}

void layout_blacken(float *values, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        values[at] = zero_if_nan(values[at]);
}

static bool has_indicator(const InputColumn *place, int width) {
    return place->indicator != NO_INDICATOR && place->indicator < width;
}

static void copy_without_nan(const InputLayout *layout, const float *row, int out_width,
                             float *out) {
#pragma omp simd
    for (int k = 0; k < layout->width; k++)
        out[k] = zero_if_nan(row[k]);
    for (int c = 0; c < layout->column_count && out_width > layout->width; c++)
        if (has_indicator(&layout->columns[c], out_width))
            out[layout->columns[c].indicator] = layout_is_missing(layout, row, c);
}

static void hide(const InputColumn *place, float amount, int width, float *row) {
    for (int k = 0; k < place->feature_count; k++)
        row[place->first_feature + k] *= 1 - amount;
    if (has_indicator(place, width))
        row[place->indicator] = amount + (1 - amount) * row[place->indicator];
}

void layout_expand(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                   int out_width, float *out) {
    for (int64_t i = 0; i < count; i++, rows += layout->width, out += out_width) {
        if (layout->missing_is_nan)
            copy_without_nan(layout, rows, out_width, out);
        else
            memcpy(out, rows, layout->width * sizeof *out);
        for (int h = 0; h < mask.column_count; h++) {
            const float amount = mask.values[i * mask.column_count + h];
            if (amount != 0)
                hide(&layout->columns[mask.columns[h]], amount, out_width, out);
        }
    }
}

static float hiding_slope(const InputLayout *layout, const float *row, int column,
                          const float *gradient) {
    const InputColumn *place = &layout->columns[column];
    if (layout_is_missing(layout, row, column))
        return 0;
    float slope = has_indicator(place, layout->matched_width) ? gradient[place->indicator] : 0;
    for (int k = place->first_feature; k < place->first_feature + place->feature_count; k++)
        slope -= gradient[k] * zero_if_nan(row[k]);
    return slope;
}

void layout_mask_gradient(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                          const float *point_gradient, float *mask_gradient) {
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < mask.column_count; h++)
            mask_gradient[i * mask.column_count + h] =
                hiding_slope(layout, rows + i * layout->width, mask.columns[h],
                             point_gradient + i * layout->matched_width);
}
