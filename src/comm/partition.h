// How rows are shared out: consecutive blocks in rank order, whose sizes differ by at most one.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"
#include "comm/comm.h"
#include "comm/spool.h"

// Global rows [first, first + count) of `total`. The count may be 0.
typedef struct {
    int64_t total, first, count;
} RowRange;

static inline RowRange range_of_part(int64_t total, int64_t part, int64_t parts) {
    const int64_t small = total / parts, large_parts = total % parts;
    return (RowRange){total, part * small + min_i64(part, large_parts),
                      small + (part < large_parts)};
}

static inline RowRange range_of_rank(Comm comm, int64_t total) {
    return range_of_part(total, comm.rank, comm.size);
}

// The part that holds a global row.
static inline int64_t range_owner(int64_t total, int64_t row, int64_t parts) {
    const int64_t small = total / parts, in_large_parts = total % parts * (small + 1);
    if (row < in_large_parts || small == 0)
        return row / (small + 1);
    return total % parts + (row - in_large_parts) / small;
}

static inline bool range_holds(RowRange range, int64_t row) {
    return row >= range.first && row < range.first + range.count;
}

// This rank's block, under range_of_rank, of a float32 matrix whose rows may have weights. These
// have a mean of 1 over the table, so a weighted mean is Σ row_weight · value / rows.total either
// way. An arena owns the arrays. In a view, and when a job streams, the values are NULL and lie in
// a spool, so a table's rows are always taken from matrix_rows.
typedef struct {
    RowRange rows;
    int width;
    int coded_count;       // the last features, which are the codes of categories
    float *values;         // [rows.count][width]
    const double *weights; // [rows.count]; NULL for equal ones
    int64_t counted_rows;  // their sum as given, if they are counts; 0 for design weights
    // [rows.count] A hash that the rows of one draw share, in either table; NULL if each row is a
    // draw.
    const uint32_t *clusters;
    uint64_t only_cluster; // 1 + its hash, if all rows have one and so are the draws; otherwise 0
    // Σm²/Σm over clusters, under the rows' weights, and the rows that hold one draw's evidence:
    // as many, or fewer if no column is the same throughout a cluster. 0 means 1.
    double cluster_size, design_effect;
    // Where the encoder gives them: for each column of categories, the level among all its levels
    // (SourceColumn's `levels`, then `rare`), or -1 where it is missing or unseen.
    int code_width;
    float *codes; // [rows.count][code_width]
    Spool *value_spool, *code_spool;
} RowMatrix;

enum { MATRIX_MAX_ROWS = 4096 };

// Up to MATRIX_MAX_ROWS of this rank's rows, valid until the matrix is asked for others.
static inline const float *matrix_rows(const RowMatrix *matrix, int64_t first, int64_t count) {
    return matrix->value_spool ? spool_read(matrix->value_spool, first, count)
                               : matrix->values + first * matrix->width;
}

static inline const float *matrix_codes(const RowMatrix *matrix, int64_t first, int64_t count) {
    return matrix->code_spool ? spool_read(matrix->code_spool, first, count)
                              : matrix->codes + first * matrix->code_width;
}

static inline float *matrix_edit_rows(RowMatrix *matrix, int64_t first, int64_t count) {
    return matrix->value_spool ? spool_edit(matrix->value_spool, first, count)
                               : matrix->values + first * matrix->width;
}

static inline double row_weight(const RowMatrix *matrix, int64_t own_row) {
    return matrix->weights ? matrix->weights[own_row] : 1;
}

// The rows that a table stands for.
static inline int64_t represented_rows(const RowMatrix *matrix) {
    return matrix->counted_rows ? matrix->counted_rows : matrix->rows.total;
}

// The independent units that a row stands for: its count, or 1.
static inline double row_units(const RowMatrix *matrix, int64_t own_row) {
    return matrix->counted_rows ? row_weight(matrix, own_row) * (double)matrix->counted_rows /
                                      (double)matrix->rows.total
                                : 1;
}

static inline double cluster_size_of(const RowMatrix *matrix) {
    return matrix->cluster_size > 1 ? matrix->cluster_size : 1;
}

static inline double design_effect_of(const RowMatrix *matrix) {
    return matrix->design_effect > 1 ? matrix->design_effect : 1;
}

// That of a uniform sample, which holds fewer rows of each cluster.
static inline double sample_design_effect(const RowMatrix *matrix, int64_t sampled_rows) {
    const double part =
        (double)(sampled_rows - 1) / (double)max_i64(represented_rows(matrix) - 1, 1);
    return 1 + (design_effect_of(matrix) - 1) * clip(part, 0, 1);
}
