// Carries the means of some outcomes over from one sample to another, as kmm's estimates do.
#pragma once

#include "commands/shared/inputs.h"
#include "estimate/estimates.h"

enum { MAX_CARRIED = 2, MAX_CARRYING_FEATURES = 12 };

// This rank's rows of two samples, the first of which has the outcomes.
typedef struct {
    int width;
    bool is_category[MAX_CARRYING_FEATURES];
    int64_t rows[2];
    float *features[2];       // [rows][width]
    const double *outcomes;   // [rows[0]][MAX_CARRIED]; NaN is missing
    const uint32_t *clusters; // of the first, or NULL
    const float *weights;     // likewise, of any scale
    uint64_t seed;
} CarriedSamples;

typedef struct {
    struct {
        double unweighted, value;
        Interval interval;
    } of[MAX_CARRIED];
    double effective_rows; // of the first sample
    double unmatched;      // the share of the second that lies where the first has no rows
} Carried;

// Collective. It warns of nothing, and keeps no state.
Status carry_over(Comm comm, const CarriedSamples *samples, Carried *carried);
