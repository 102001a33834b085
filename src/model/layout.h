// How a frame's rows become the inputs of a network, and how columns are hidden in either form.
#pragma once

#include "encode/views.h"
#include "nn/spec.h"

enum { NO_INDICATOR = -1, GAP_PARTS = 256 };

// One source column, or one pixel. It is hidden whole: its features become 0 and its indicator 1.
typedef struct {
    const char *name;
    int first_feature, feature_count;
    int indicator;
    int first_cell;
    float unseen_code; // a category's first that counts as missing; infinite for a number
} InputColumn;

typedef struct {
    const Encoder *encoder;
    const Expansion *expansion;
    int row_cells; // of a frame's row
    int width;     // of a network's input
    int column_count;
    InputColumn *columns;
    float *bounds; // [2][width], the least and then the largest inputs; see bounds.h
    float *ranges; // [2][row_cells], likewise the cells of the training rows' numbers
    uint8_t *gaps; // [row_cells][GAP_PARTS]; see bounds.h
    Shape image;   // zero unless the columns are an image's pixels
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

// The cells of one column.
static inline int layout_channels(const InputLayout *layout) {
    return layout_is_image(layout) ? layout->image.channels : 1;
}

// Local. One column for each of the encoder's sources, or if `image` is not zero, for each pixel.
// The caller fills in the bounds and ranges. It borrows the encoder. Check arena_status afterwards.
InputLayout layout_create(Arena *arena, const Encoder *encoder, Shape image);

static inline bool column_is_category(const InputColumn *column) {
    return isfinite(column->unseen_code);
}

static inline bool layout_is_missing(const InputLayout *layout, const float *cells, int column) {
    const InputColumn *place = &layout->columns[column];
    return !(cells[place->first_cell] < place->unseen_code);
}

// A cell as a network sees it: a number within its bounds, the place of a level's feature, or NaN.
static inline float layout_value(const InputLayout *layout, const float *cells, int column) {
    const InputColumn *place = &layout->columns[column];
    const float cell = cells[place->first_cell], *least = layout->bounds + place->first_feature;
    if (layout_is_missing(layout, cells, column))
        return NAN;
    return (float)(column_is_category(place) ? clip(cell, 0, place->feature_count - 1)
                                             : clip(cell, least[0], least[layout->width]));
}

// Collective. The share of rows in which each column is missing.
void layout_missing_rates(Comm comm, const InputLayout *layout, const RowMatrix *cells,
                          double *rates);

// Turns rows of cells into inputs that lie within the bounds.
void layout_expand(const InputLayout *layout, const float *cells, int64_t count, float *inputs);

// The same for training rows, which need no clipping, and masks them. With b the mask and I the
// indicator, features become (1 − b) x and the indicator b + (1 − b) I.
void layout_expand_masked(const InputLayout *layout, const float *cells, int64_t count, Mask mask,
                          float *inputs);

// Local. layout_expand as a view that borrows the layout. Check arena_status afterwards.
RowMatrix layout_inputs(const InputLayout *layout, const RowMatrix *cells, Arena *arena);

// Hides one column in one row of inputs.
void layout_hide(const InputColumn *column, float amount, float *inputs);

// From ∂loss/∂(masked inputs) to ∂loss/∂(mask values). `inputs` are the unmasked ones.
void layout_mask_gradient(const InputLayout *layout, const float *inputs, int64_t count, Mask mask,
                          const float *input_gradient, float *mask_gradient);
