// The kernel engine: k(x, y) = Σ over σ of exp(−‖x − y‖² / (2σ²)), in fused float32 tiles whose
// sums are kept in float64. Any points give accurate values; points centred near 0 are fastest.
#pragma once

#include "base/arena.h"
#include "base/isa.h"

enum { MAX_BANDWIDTHS = 16 };

// Beyond these, squared distances on the scale of σ leave the range of float32.
#define MIN_SIGMA 1e-15
#define MAX_SIGMA 1e15

typedef struct {
    int count;
    // A point's last coordinates may be the codes of categories. Each adds 2 to ‖x − y‖² where it
    // differs, as indicators of its levels would. kernel_gradient takes none.
    int coded_count;
    double sigma[MAX_BANDWIDTHS];
} Bandwidths;

// `count` rows, one after another, of the width that the kernel was made for.
typedef struct {
    const float *values;
    int64_t count;
} Points;

// Holds its own scratch space, so no call below allocates or fails.
typedef struct Kernel Kernel;

// The arena owns the result; check arena_status afterwards.
Kernel *kernel_create(Arena *arena, const Bandwidths *bandwidths, int width);
Kernel *kernel_create_for_isa(Arena *arena, const Bandwidths *bandwidths, int width, Isa isa);

// What a kernel uses of its scratch space; kernel_gradient uses up to twice that.
double kernel_bytes(int width);

// sums[i] += Σ_j weights[j] k(x_i, y_j). NULL weights are ones. A row's result does not depend on
// which other rows are in x, to the last bit.
void kernel_sums(Kernel *kernel, Points x, Points y, const float *weights, double *sums);

// out[i * stride + j] = k(x_i, y_j). Values below 2^-60 become 0, so products stay normal numbers.
void kernel_matrix(Kernel *kernel, Points x, Points y, float *out, int64_t stride);

// kernel_matrix of x against itself, using symmetry; and the number of pairs that it computes.
void kernel_gram(Kernel *kernel, Points x, float *out, int64_t stride);
double kernel_gram_pairs(double count);

// The same, adding each row's sum to row_sums.
void kernel_gram_with_sums(Kernel *kernel, Points x, float *out, int64_t stride, double *row_sums);

// Points in the tiles' layout, for many kernel_matrix calls against the same y.
typedef struct {
    float *panels;
    int64_t count;
} PackedPoints;

PackedPoints kernel_packed_alloc(Arena *arena, int64_t capacity, int width);
void kernel_pack(const Kernel *kernel, Points y, PackedPoints *packed);
void kernel_matrix_packed(Kernel *kernel, Points x, const PackedPoints *y, float *out,
                          int64_t stride);

// kernel_sums, and in the same pass gradient[i][·] = Σ_j weights[j] ∂k(x_i, y_j)/∂x_i.
// With 0 < split < width, the kernel is the product of k on the first `split` columns and k on
// the others.
void kernel_gradient(Kernel *kernel, int split, Points x, Points y, const float *weights,
                     double *sums, float *gradient);

// out[i * y.count + j] = ‖x_i − y_j‖², from differences, so that equal rows give exactly 0.
void kernel_distances(Kernel *kernel, Points x, Points y, float *out);

// Pairs that this thread has evaluated so far.
double kernel_pairs_counted(void);
