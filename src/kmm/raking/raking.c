#include "kmm/raking/raking.h"

#include "comm/memory.h"
#include "kmm/raking/tilt.h"
#include "stats/moments.h"

#include <string.h>

// A row that the start gave no weight may be needed to meet a target.
static const double MIN_START = 1e-4;

// Under the first, nearly all of a gap is one that no weights could close. Under the second, the
// weights hardly move.
static const double SMALL_RIDGE = 1e-4, LARGE_RIDGE = 1e4;

enum { BISECTIONS = 12 };

double raking_bytes(double own_rows, double width) {
    return 8 * own_rows + tilt_bytes(width);
}

static Status solve_afresh(Tilt *tilt, double ridge, bool *has_solution) {
    memset(tilt->theta, 0, (tilt->rows->width + 1) * sizeof *tilt->theta);
    tilt->ridge = ridge;
    return tilt_solve(tilt, has_solution);
}

// A feature is left free if it is constant, or if its target is beyond every row.
static void choose_features(Tilt *tilt, const FeatureMoments *moments) {
    for (int k = 0; k < tilt->rows->width; k++) {
        const FeatureMoments m = moments[k];
        const double slack = 1e-10 * m.deviation;
        const bool is_reachable =
            tilt->targets[k] >= m.min - slack && tilt->targets[k] <= m.max + slack;
        tilt->factors[k] = is_reachable && m.deviation > 0 ? 1 / m.deviation : 0;
    }
}

// The gaps that a small ridge leaves are those of the targets in conflict. The largest are freed,
// and more of them in each round, so that there are few rounds.
static Status meet_targets(Tilt *tilt, bool frees_conflicts) {
    const int width = tilt->rows->width;
    double share = 0.8;
    for (int freed = 1; freed > 0; share *= 0.8) {
        bool has_solution;
        TRY(solve_afresh(tilt, 0, &has_solution));
        if (has_solution)
            break;
        TRY(solve_afresh(tilt, SMALL_RIDGE, &has_solution));
        double largest = 0;
        for (int k = 0; k < width; k++)
            largest = fmax(largest, fabs(tilt->gaps[k]));
        freed = 0;
        for (int k = 0; k < width && frees_conflicts; k++) {
            if (fabs(tilt->gaps[k]) > share * largest) {
                tilt->factors[k] = 0;
                freed++;
            }
        }
    }
    return STATUS_OK;
}

typedef Status (*Attempt)(Tilt *tilt, double setting, bool *has_solution);

static Status try_start_power(Tilt *tilt, double power, bool *has_solution) {
    tilt->start_power = power;
    return solve_afresh(tilt, tilt->ridge, has_solution);
}

static Status try_log_ridge(Tilt *tilt, double log_ridge, bool *has_solution) {
    return solve_afresh(tilt, exp(log_ridge), has_solution);
}

// Leaves the weights of the setting nearest to `failing` that keeps the rows.
static Status bisect(Tilt *tilt, Attempt attempt, double passing, double failing, double rows) {
    bool has_solution;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (passing + failing) / 2;
        TRY(attempt(tilt, middle, &has_solution));
        const bool has_passed = has_solution && tilt->effective_rows >= rows;
        if (has_passed && tilt->effective_rows < 1.005 * rows)
            return STATUS_OK;
        *(has_passed ? &passing : &failing) = middle;
    }
    return attempt(tilt, passing, &has_solution);
}

static Status keep_effective_rows(const Raking *raking, const FeatureMoments *moments, Tilt *tilt,
                                  bool *is_loosened) {
    const double wanted = raking->min_effective_rows;
    if (tilt->effective_rows >= wanted)
        return STATUS_OK;
    bool has_solution = false;
    if (raking->start)
        TRY(try_start_power(tilt, 0, &has_solution));
    if (has_solution && tilt->effective_rows >= wanted)
        return bisect(tilt, try_start_power, 0, 1, wanted);
    *is_loosened = true;
    choose_features(tilt, moments);
    return bisect(tilt, try_log_ridge, log(LARGE_RIDGE), log(SMALL_RIDGE), wanted);
}

// The free features' too. A feature without spread is measured in its own unit.
static Status measure_gaps(const Tilt *tilt, FeatureMoments *moments, double *gaps) {
    for (int k = 0; k < tilt->rows->width; k++)
        gaps[k] = moments[k].deviation > 0 ? moments[k].deviation : 1;
    TRY(feature_moments(tilt->job->comm, tilt->rows, tilt->weights, moments));
    for (int k = 0; k < tilt->rows->width; k++)
        gaps[k] =
            isnan(moments[k].mean) ? INFINITY : (moments[k].mean - tilt->targets[k]) / gaps[k];
    return STATUS_OK;
}

Status rake(const Job *job, const Raking *raking, double *weights, RakingOutcome *outcome) {
    const RowMatrix *rows = raking->rows;
    const Comm comm = job->comm;
    TRY(comm_agree(comm, memory_reserve_blas()));
    TRY(memory_check(comm, raking_bytes((double)rows->rows.count, rows->width),
                     "matching every mean and share exactly"));
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, rows->width);
    double *log_starts = ARENA_ARRAY(&scratch, double, rows->rows.count);
    Tilt tilt = {.job = job,
                 .rows = rows,
                 .targets = raking->targets,
                 .log_starts = log_starts,
                 .bound = raking->bound,
                 .factors = ARENA_ARRAY(&scratch, double, rows->width),
                 .start_power = 1,
                 .theta = ARENA_ARRAY(&scratch, double, rows->width + 1),
                 .gaps = ARENA_ARRAY(&scratch, double, rows->width + 1),
                 .weights = weights};
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < rows->rows.count && raking->start; i++)
        if (row_weight(rows, i) > 0)
            log_starts[i] = log(fmax(raking->start[i] / row_weight(rows, i), MIN_START));
    TRY(feature_moments(comm, rows, rows->weights, moments));
    choose_features(&tilt, moments);
    TRY(meet_targets(&tilt, raking->frees_conflicts));
    TRY(keep_effective_rows(raking, moments, &tilt, &outcome->is_loosened));
    return measure_gaps(&tilt, moments, outcome->gaps);
}
