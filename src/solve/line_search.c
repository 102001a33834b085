#include "solve/line_search.h"

#include <math.h>

// Near the solution the objective's rounding hides its fall. Below this rise, relative to an
// objective beyond 1, the slope may vouch for a step.
static const double ROUNDING = 1e-6;

Status line_search(LineSearch search, LinePoint *point, double *length) {
    const double start = point->objective, descent = -point->slope;
    *length = 1;
    for (int i = 0; i < search.max_trials; i++) {
        TRY(search.evaluate(search.context, *length, point));
        const double rise = point->objective - start;
        if (rise <= -search.armijo * *length * descent ||
            (rise < ROUNDING * fmax(fabs(start), 1) && point->slope < descent / 2))
            return STATUS_OK;
        const double to_zero_slope = descent / (descent + point->slope);
        *length *= isnan(point->slope) ? 0.5 : to_zero_slope > 0.1 ? fmin(to_zero_slope, 0.6) : 0.2;
    }
    *length = 0;
    return STATUS_OK;
}
