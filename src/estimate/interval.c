#include "estimate/interval.h"

#include "base/numbers.h"

// The 97.5th percentile of Student's t. Its series in 1 / freedom is within 1% from 2 on.
static double t_quantile(double freedom) {
    static const double series[] = {1.959963985, 2.372272, 2.822499, 2.555850, 1.589534};
    static const double AT_ONE = 12.706205;
    double quantile = 0;
    for (int k = LENGTH_OF(series) - 1; k >= 0; k--)
        quantile = quantile / fmax(freedom, 2) + series[k];
    return quantile + (AT_ONE - quantile) * square(clip(2 - freedom, 0, 1));
}

Interval interval_of_mean(double mean, double se, double freedom) {
    const double reach = t_quantile(freedom) * se;
    return (Interval){mean - reach, mean + reach};
}

Interval interval_of_share(double share, double se, double freedom, double effective_rows) {
    if (isnan(se))
        return (Interval){NAN, NAN};
    const double variance = share * (1 - share);
    const double pull =
        square(t_quantile(freedom)) * (variance > 0 ? square(se) / variance : 1 / effective_rows);
    const double middle = (share + pull / 2) / (1 + pull);
    const double reach = sqrt(pull * (variance + pull / 4)) / (1 + pull);
    return (Interval){clip(middle - reach, 0, share), clip(middle + reach, share, 1)};
}
