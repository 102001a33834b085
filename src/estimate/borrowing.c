#include "estimate/borrowing.h"

#include "estimate/block_sum.h"

// Below so many effective events, in under this share of the rows, a mean is far from normal.
static const double FEW_EVENTS = 30, RARE_SHARE = 0.5;

// The whole table's events count as so many of the arm's, in the size of the next one.
static const double PRIOR_EVENTS = 3;

// An arm of fewer clusters borrows from those that have this many times as many. Arms of the same
// clusters do not, as those cancel in their difference.
static const double FEW_CLUSTERS = 8, LENDER_FACTOR = 2;

Events events_find(const ArmFit *fit) {
    enum { SHARE, SIZES, SQUARES, SUMS, STEP = BLOCK_ROWS / 4 };
    const Outcome *outcome = fit->response->outcome;
    const Usual usual = outcome->usual;
    const RowMatrix *rows = fit->study->arms[fit->arm].rows;
    if (usual.event_size == 0)
        return (Events){0};
    const double scale = (double)rows->rows.total;
    ExactSum sums[SUMS] = {0};
    for (int64_t first = 0; first < rows->rows.count; first += STEP) {
        double terms[SUMS][STEP];
        const int count = (int)min_i64(STEP, rows->rows.count - first);
        for (int i = 0; i < count; i++) {
            const int64_t row = first + i;
            const double value = outcome_value(outcome, outcome_cells(fit->study, fit->arm, row));
            const bool has = !isnan(value) && row_weight(rows, row) > 0;
            const double share = has ? scale * own_share(fit, row) : 0;
            terms[SHARE][i] = value != usual.value ? share : 0;
            terms[SIZES][i] = has ? share * square((value - usual.value) / usual.event_size) : 0;
            terms[SQUARES][i] = square(share) / residual_draws(fit, row);
        }
        for (int k = 0; k < SUMS; k++)
            add_block(fit->sample->isa, &sums[k], terms[k], count);
    }
    double s[SUMS];
    finish_sums(fit->job->comm, sums, SUMS, s);
    const double draws = square(scale) / s[SQUARES], events = draws * s[SHARE] / scale;
    if (!(events < fmin(FEW_EVENTS, RARE_SHARE * draws)))
        return (Events){0};
    const double size = sqrt((draws * s[SIZES] / scale + PRIOR_EVENTS) / (events + PRIOR_EVENTS));
    return (Events){true, size * usual.event_size / draws};
}

// As Conley and Taber advise for few treated clusters, they are taken to differ as the others do.
Loan borrow_between_clusters(const Clustering *arms, int count, int a) {
    const Clustering *own = &arms[a];
    if (!(own->pairs > 0) || own->clusters >= FEW_CLUSTERS)
        return (Loan){0};
    double shared = 0, dof = 0;
    bool has_other_cluster = false;
    for (const Clustering *other = arms; other < arms + count; other++) {
        has_other_cluster |= other->only_id != own->only_id;
        if (other->pairs > 0 && other->clusters >= LENDER_FACTOR * own->clusters) {
            shared += (other->clusters - 1) * other->excess / other->pairs;
            dof += other->clusters - 1;
        }
    }
    if (dof == 0)
        return (Loan){.is_unknown = own->only_id && has_other_cluster};
    return (Loan){.variance = fmax(fmax(shared / dof, 0) * own->pairs - fmax(own->excess, 0), 0),
                  .dof = dof};
}
