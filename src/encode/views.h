// Read-only views of a frame. They hold no table, only a window into which rows are expanded as
// they are asked for. All functions are local; check arena_status afterwards. A view borrows the
// frame's cells and its encoder, and keeps its weights.
#pragma once

#include "encode/frame.h"

// Zeroed, numbers are the frame's own cells.
typedef struct {
    bool is_literal;     // numbers are as --scale defines them, however wild some are
    const float *centre; // [feature_count], taken from every row; or NULL
} FeatureView;

// The encoder's features. For a kernel, the matrix also has the categories' codes.
RowMatrix frame_features(const Frame *frame, FeatureView view, Arena *arena);

// The same expansion for rows of cells that the caller holds, such as a batch.
typedef struct Expansion Expansion;
Expansion *expansion_create(const Encoder *encoder, FeatureView view, Arena *arena);
void expand_rows(const Expansion *expansion, const float *cells, int64_t count, float *features);

// The rows and widths of frame_features, for forecasts.
RowMatrix features_shape(const Encoder *encoder, RowRange rows);
