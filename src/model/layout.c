#include "model/layout.h"

#include "base/isa.h"
#include "comm/matrix.h"

InputLayout layout_create(Arena *arena, const Encoder *encoder, Shape image) {
    InputLayout layout = {.encoder = encoder,
                          .expansion = expansion_create(encoder, (FeatureView){0}, arena),
                          .row_cells = encoder->source_count,
                          .width = encoder->feature_count,
                          .bounds = ARENA_ARRAY(arena, float, 2 * (int64_t)encoder->feature_count),
                          .ranges = ARENA_ARRAY(arena, float, 2 * (int64_t)encoder->source_count),
                          .gaps = arena_alloc(arena, encoder->source_count, GAP_PARTS),
                          .image = image};
    const int channels = layout_channels(&layout);
    layout.column_count = layout.row_cells / channels;
    layout.columns = ARENA_ARRAY(arena, InputColumn, layout.column_count);
    for (int c = 0, cell = 0; c < layout.column_count && layout.columns; c++, cell += channels) {
        const SourceColumn *source = &encoder->sources[cell];
        layout.columns[c] = (InputColumn){
            .name = source->name,
            .first_feature = source->first_feature,
            .feature_count = source->feature_count * channels,
            .indicator = source->indicator,
            .first_cell = cell,
            .unseen_code = source->type == COLUMN_TEXT ? (float)known_levels(source) : INFINITY};
    }
    return layout;
}

void layout_missing_rates(Comm comm, const InputLayout *layout, const RowMatrix *cells,
                          double *rates) {
    memset(rates, 0, layout->column_count * sizeof *rates);
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const float *row = matrix_rows(cells, i, 1);
        for (int c = 0; c < layout->column_count; c++)
            rates[c] += layout_is_missing(layout, row, c);
    }
    comm_reduce_all(comm, rates, layout->column_count, MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < layout->column_count; c++)
        rates[c] /= (double)max_i64(cells->rows.total, 1);
}

void layout_hide(const InputColumn *column, float amount, float *inputs) {
    for (int k = 0; k < column->feature_count; k++)
        inputs[column->first_feature + k] *= 1 - amount;
    if (column->indicator != NO_INDICATOR)
        inputs[column->indicator] = amount + (1 - amount) * inputs[column->indicator];
}

ISA_BODY void clip_rows(const float *bounds, int width, int64_t count, float *inputs) {
    const float *min = bounds, *max = bounds + width;
    for (int64_t i = 0; i < count; i++, inputs += width) {
#pragma omp simd
        for (int k = 0; k < width; k++) {
            const float raised = inputs[k] < min[k] ? min[k] : inputs[k];
            inputs[k] = raised > max[k] ? max[k] : raised;
        }
    }
}
ISA_VARIANTS(clip_rows, (const float *bounds, int width, int64_t count, float *inputs),
             (bounds, width, count, inputs))

void layout_expand(const InputLayout *layout, const float *cells, int64_t count, float *inputs) {
    expand_rows(layout->expansion, cells, count, inputs);
    ISA_VARIANT(isa_chosen(), clip_rows)(layout->bounds, layout->width, count, inputs);
}

void layout_expand_masked(const InputLayout *layout, const float *cells, int64_t count, Mask mask,
                          float *inputs) {
    expand_rows(layout->expansion, cells, count, inputs);
    for (int64_t i = 0; i < count; i++, inputs += layout->width) {
        for (int h = 0; h < mask.column_count; h++) {
            const float amount = mask.values[i * mask.column_count + h];
            if (amount != 0)
                layout_hide(&layout->columns[mask.columns[h]], amount, inputs);
        }
    }
}

static void map_inputs(const void *layout, const void *cells, int64_t count, void *inputs) {
    layout_expand(layout, cells, count, inputs);
}

RowMatrix layout_inputs(const InputLayout *layout, const RowMatrix *cells, Arena *arena) {
    return matrix_view(cells, layout->width, map_inputs, layout, arena);
}

static float hiding_slope(const InputColumn *column, const float *inputs, const float *gradient) {
    const int indicator = column->indicator;
    float slope = indicator != NO_INDICATOR ? gradient[indicator] * (1 - inputs[indicator]) : 0;
    for (int k = column->first_feature; k < column->first_feature + column->feature_count; k++)
        slope -= gradient[k] * inputs[k];
    return slope;
}

void layout_mask_gradient(const InputLayout *layout, const float *inputs, int64_t count, Mask mask,
                          const float *input_gradient, float *mask_gradient) {
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < mask.column_count; h++)
            mask_gradient[i * mask.column_count + h] =
                hiding_slope(&layout->columns[mask.columns[h]], inputs + i * layout->width,
                             input_gradient + i * layout->width);
}
