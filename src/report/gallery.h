// A few images of each series, and where its pixels are missing.
#pragma once

#include "model/layout.h"
#include "report/plots/plots.h"

enum { GALLERY_IMAGES = 6 };

typedef struct {
    int counts[SERIES_COUNT];
    Picture images[SERIES_COUNT][GALLERY_IMAGES];
    Picture missing_maps[SERIES_COUNT];
    double missing_rates[SERIES_COUNT]; // over all pixels
    double darkest_rate;                // of the maps
} Gallery;

// Collective. Takes the first rows of each sample, which may be NULL. Large images are thinned.
Status gallery_make(Comm comm, const InputLayout *layout,
                    const RowMatrix *const samples[SERIES_COUNT], Gallery *gallery);
