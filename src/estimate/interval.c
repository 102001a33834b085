#include "estimate/interval.h"

#include "stats/distributions.h"

Interval interval_of_mean(double mean, double se, double dof) {
    const double half_width = student_t_975(dof) * se;
    return (Interval){mean - half_width, mean + half_width};
}

Interval interval_of_share(double share, double se, double dof, double effective_rows) {
    if (isnan(se))
        return (Interval){NAN, NAN};
    const double variance = share * (1 - share);
    const double pull =
        square(student_t_975(dof)) * (variance > 0 ? square(se) / variance : 1 / effective_rows);
    const double middle = (share + pull / 2) / (1 + pull);
    const double half_width = sqrt(pull * (variance + pull / 4)) / (1 + pull);
    return (Interval){clip(middle - half_width, 0, share), clip(middle + half_width, share, 1)};
}
