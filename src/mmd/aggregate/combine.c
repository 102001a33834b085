#include "mmd/aggregate/combine.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "base/order.h"

#include <string.h>

double upper_tail(const double *sorted, int64_t count, double value) {
    int64_t below = 0;
    for (int64_t end = count; below < end;) {
        const int64_t middle = (below + end) / 2;
        if (sorted[middle] < value)
            below = middle + 1;
        else
            end = middle;
    }
    return (double)(count - below) / (double)count;
}

// Ranks alone would tie the largest value of each statistic, however far one of them stands out. So
// the largest gets the p-value of an exponential tail through the values near it.
static double p_of_largest(const double *sorted, int64_t count, double rounding) {
    const int64_t tail = min_i64(max_i64(count / 10, 6), count - 1);
    double scale = rounding;
    for (int64_t i = count - tail; i < count; i++)
        scale += (sorted[i] - sorted[count - tail - 1]) / (double)tail;
    const double lead = sorted[count - 1] - sorted[count - 2];
    return 2 / (double)count * exp(-fmin(lead / scale, 100));
}

Status combine_statistics(const Statistic *statistics, int count, int64_t permutations,
                          double *p_value) {
    const int64_t labellings = permutations + 1;
    SCOPED_ARENA(scratch);
    double *sorted = ARENA_ARRAY(&scratch, double, labellings);
    double *combined = ARENA_ARRAY(&scratch, double, labellings);
    TRY(arena_status(&scratch));
    for (const Statistic *s = statistics; s < statistics + count; s++) {
        sort_values(memcpy(sorted, s->values, labellings * sizeof *sorted), labellings);
        for (int64_t i = 0; i < labellings; i++) {
            const double value = s->values[i] - s->rounding;
            const bool leads = value > sorted[labellings - 2];
            combined[i] += s->share / (leads ? p_of_largest(sorted, labellings, s->rounding)
                                             : upper_tail(sorted, labellings, value));
        }
    }
    const double observed = combined[permutations];
    sort_values(combined, labellings);
    *p_value = upper_tail(combined, labellings, observed * (1 - 1e-12));
    return STATUS_OK;
}
