// How a table's source columns map to the numbers that a network sees, and how to hide them.
#pragma once

#include "encode/encoder.h"
#include "nn/spec.h"

enum { NO_INDICATOR = -1 };

// One source column, or one pixel. It is hidden whole: its features become 0 and its indicator 1.
typedef struct {
    const char *name;
    int first_feature, feature_count;
    int indicator;
} InputColumn;

typedef struct {
    int width; // of a stored row, and of a network's input
    // Stored rows mark a missing column by NaN features, which networks see as 0, and there are no
    // indicators. Otherwise its features are 0 already and its indicator is 1.
    bool missing_is_nan;
    int column_count;
    InputColumn *columns;
    // Both are zero unless the columns are an image's pixels.
    Shape image;
    const InputColumn *channels; // [width]: the source column of each value
} InputLayout;

// How far each of some columns is hidden in each row, from 0 to 1. Zeroed, it hides nothing.
typedef struct {
    int column_count;
    const int *columns;
    const float *values; // [rows][column_count]
} Mask;

static inline bool layout_is_image(const InputLayout *layout) {
    return layout->image.height > 0;
}

// Local. One column for each of the encoder's sources. Check arena_status afterwards.
InputLayout layout_of_encoder(Arena *arena, const Encoder *encoder);

// Sets NaN to 0.
void layout_blacken(float *values, int64_t count);

static inline bool layout_is_missing(const InputLayout *layout, const float *row, int column) {
    const InputColumn *place = &layout->columns[column];
    return layout->missing_is_nan ? isnan(row[place->first_feature]) : row[place->indicator] != 0;
}

// Collective. The share of rows in which each column is missing.
void layout_missing_rates(Comm comm, const InputLayout *layout, const RowMatrix *table,
                          double *rates);

// Hides one column of one input row.
void layout_hide(const InputColumn *column, float amount, float *row);

// Turns stored rows into inputs. With b the mask and I the indicator, features become (1 − b) x and
// the indicator b + (1 − b) I. `out` may be `rows`.
void layout_expand(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                   float *out);

// From ∂loss/∂(inputs) to ∂loss/∂(mask values).
void layout_mask_gradient(const InputLayout *layout, const float *rows, int64_t count, Mask mask,
                          const float *input_gradient, float *mask_gradient);
