// --sigma, which several commands share.
#pragma once

#include "base/option.h"
#include "kernel/kernel.h"

// An entry of an option table that fills a NumberList; `median` leaves it empty.
#define SIGMA_OPTION(at, text)                                                                     \
    {                                                                                              \
        .name = "sigma", .type = OPTION_REALS, .offset = (at), .value = "S[,S...]|median",         \
        .help = (text), .min = MIN_SIGMA, .max = MAX_SIGMA, .keyword = "median"                    \
    }

#define SIGMA_HELP "Bandwidths of the Gaussian kernel on the scaled features (default median)"

static inline Bandwidths bandwidths_from(const NumberList *list) {
    Bandwidths bandwidths = {.count = list->count > 0 ? list->count : 0};
    for (int i = 0; i < list->count; i++)
        bandwidths.sigma[i] = list->values[i];
    return bandwidths;
}
