#include "estimate/tail.h"

#include <string.h>

// A term's bin is the top of its float32, which has so many for each power of two.
enum { OCTAVE_BITS = 3, BINS = 256 << OCTAVE_BITS };

// The tail is at most this share of the rows, and is not judged from fewer than so many.
static const double TAIL_SHARE = 0.1, MIN_TAIL_ROWS = 20;

double tail_index(const ArmFit *fit) {
    int64_t counts[BINS] = {0};
    const RowMatrix *rows = fit->study->arms[fit->arm].rows;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const double units = residual_draws(fit, i);
        const float term = (float)fabs(own_share(fit, i) / units * own_residual(fit, i));
        uint32_t bits;
        memcpy(&bits, &term, sizeof bits);
        if (term > 0)
            counts[bits >> (23 - OCTAVE_BITS)] += (int64_t)(units + 0.25);
    }
    comm_reduce_all(fit->job->comm, counts, BINS, MPI_INT64_T, MPI_SUM);
    double all = 0, taken = 0, sum = 0;
    for (int bin = 0; bin < BINS; bin++)
        all += (double)counts[bin];
    const double wanted = fmin(3 * sqrt(all), TAIL_SHARE * all);
    for (int bin = BINS - 1; bin >= 0 && wanted >= MIN_TAIL_ROWS; bin--) {
        if (taken + (double)counts[bin] > wanted)
            return (sum - taken * bin) / wanted * M_LN2 / (1 << OCTAVE_BITS);
        taken += (double)counts[bin], sum += (double)counts[bin] * bin;
    }
    return 0;
}
