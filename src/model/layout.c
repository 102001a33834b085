#include "model/layout.h"

#include <math.h>
#include <string.h>

InputLayout layout_of_encoder(Arena *arena, const Encoder *encoder) {
    const InputLayout layout = {.width = encoder->feature_count,
                                .missing_is_nan = encoder->purpose == ENCODE_PIXELS,
                                .column_count = encoder->source_count,
                                .columns = ARENA_ARRAY(arena, InputColumn, encoder->source_count)};
    for (int c = 0; c < layout.column_count && layout.columns; c++) {
        const SourceColumn *source = &encoder->sources[c];
        layout.columns[c] = (InputColumn){.name = source->name,
                                          .first_feature = source->first_feature,
                                          .feature_count = source->feature_count,
                                          .indicator = source->indicator};
    }
    return layout;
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
#pragma omp simd
    for (int64_t at = 0; at < count; at++)
        values[at] = zero_if_nan(values[at]);
}

void layout_hide(const InputColumn *column, float amount, float *row) {
    for (int k = 0; k < column->feature_count; k++)
        row[column->first_feature + k] *= 1 - amount;
    if (column->indicator != NO_INDICATOR)
        row[column->indicator] = amount + (1 - amount) * row[column->indicator];
}

void layout_expand(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                   float *out) {
    if (count > 0 && out != rows)
        memcpy(out, rows, count * layout->width * sizeof *out);
    if (layout->missing_is_nan)
        layout_blacken(out, count * layout->width);
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < mask.column_count; h++) {
            const float amount = mask.values[i * mask.column_count + h];
            if (amount != 0)
                layout_hide(&layout->columns[mask.columns[h]], amount, out + i * layout->width);
        }
}

static float hiding_slope(const InputLayout *layout, const float *row, int column,
                          const float *gradient) {
    const InputColumn *place = &layout->columns[column];
    if (layout_is_missing(layout, row, column))
        return 0;
    float slope = place->indicator != NO_INDICATOR ? gradient[place->indicator] : 0;
    for (int k = place->first_feature; k < place->first_feature + place->feature_count; k++)
        slope -= gradient[k] * zero_if_nan(row[k]);
    return slope;
}

void layout_mask_gradient(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                          const float *input_gradient, float *mask_gradient) {
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < mask.column_count; h++)
            mask_gradient[i * mask.column_count + h] =
                hiding_slope(layout, rows + i * layout->width, mask.columns[h],
                             input_gradient + i * layout->width);
}
