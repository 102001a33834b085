// The solver's passes over all variables, one set for each instruction set. Arrays are aligned and
// padded to SCAN_PADDING values.
#pragma once

#include <stdint.h>

enum { SCAN_PADDING = 32 };

typedef struct {
    int count;
    float *gradient;
    float *rise_penalty; // 0 where the variable can rise, else +∞
    float *fall_penalty; // 0 where it can fall, else −∞
    float *curvature;    // Kᵢᵢ + λ
} ScanState;

// Ties go to the lowest index.
typedef struct {
    int index;
    float value;
} Choice;

typedef struct {
    // gradient += step · (a − b). Returns the smallest gradient among variables that can rise.
    Choice (*move_and_find_riser)(const ScanState *state, float step, const float *a,
                                  const float *b);
    // The variable whose fall gains most against the riser, whose Gram row is `row`. The value is
    // the KKT residual.
    Choice (*find_faller)(const ScanState *state, Choice riser, const float *row);
    // sum += Σ factors[r] · rows[r], for four rows
    void (*add_four_rows)(int count, const double *factors, const float *const *rows, double *sum);
} Scans;

// A floor on a pair's curvature, which is 0 for duplicate rows without a ridge.
#define MIN_CURVATURE 1e-6F

extern const Scans scans_portable, scans_avx2, scans_avx512;
