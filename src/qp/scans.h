// The solver's passes over all variables, one set for each instruction set. Arrays are aligned and
// padded to SCAN_PADDING values.
#pragma once

#include <stdint.h>

enum { SCAN_PADDING = 32 };

typedef struct {
    int count;
    float *gradient;
    float *rise_penalty;   // 0 where the variable can rise, else −∞
    float *fall_curvature; // (Kᵢᵢ + λ) / 2 where it can fall, else +∞
} ScanState;

// Ties go to the lowest index.
typedef struct {
    int index;
    float value;
} Extremum;

typedef struct {
    // gradient += step · (a − b). Returns the smallest gradient among variables that can rise.
    Extremum (*move_and_find_riser)(const ScanState *state, float step, const float *a,
                                    const float *b);
    // Among variables whose gradient is above `threshold`, the one whose fall gains about most
    // against the riser, which has that Gram row and half curvature. −1 if there is none.
    int (*find_faller)(const ScanState *state, float threshold, const float *row, float curvature);
    // sum += Σ factors[r] · rows[r], for four rows
    void (*add_four_rows)(int count, const double *factors, const float *const *rows, double *sum);
} Scans;

// A floor on a pair's curvature, which is 0 for duplicate rows without a ridge.
#define MIN_CURVATURE 1e-6F

extern const Scans scans_portable, scans_avx2, scans_avx512;
