// A few images of each series, and where its pixels are missing.
#pragma once

#include "judge/series.h"
#include "model/layout.h"

enum { GALLERY_IMAGES = 6 };

typedef struct {
    Shape image;
    int counts[SERIES_COUNT];
    float *cells[SERIES_COUNT];  // [counts][pixels][channels]
    double *rates[SERIES_COUNT]; // [pixels], over all the sample's rows
} Gallery;

// Collective. Takes the first rows of each sample, which may be NULL. The arena owns the arrays.
Status gallery_gather(Comm comm, const InputLayout *layout,
                      const RowMatrix *const samples[SERIES_COUNT], Arena *arena, Gallery *gallery);
