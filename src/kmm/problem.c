#include "kmm/problem.h"

KmmLimits kmm_limits(const KmmPlan *plan, int64_t size) {
    const double n = (double)size;
    const double epsilon = isnan(plan->epsilon) ? 1 - 1 / sqrt(n) : plan->epsilon;
    // A residual v allows an error of about v/λ in a weight. The default keeps that near 0.01, as
    // far as float32 kernels can tell.
    const double resolution = 2e-8 * n * fmax(1, plan->bandwidths.count);
    const double wanted = plan->ridge > 0 ? fmin(1e-6 * n, 0.01 * plan->ridge) : 1e-6 * n;
    return (KmmLimits){
        .min_sum = n * fmax(0, 1 - epsilon),
        .max_sum = n * (1 + epsilon),
        .tolerance = isnan(plan->tolerance) ? fmax(wanted, resolution) : plan->tolerance * n,
        .max_steps = plan->max_steps ? plan->max_steps : 1000000 + 2000 * size,
    };
}

void own_kernel_sums(Kernel *kernel, const RowMatrix *matrix, int64_t first, int64_t count,
                     Points y, const float *weights, double *sums) {
    enum { PIECE_ROWS = 1024 };
    for (int64_t done = 0; done < count && y.count > 0; done += PIECE_ROWS) {
        const int64_t rows = min_i64(PIECE_ROWS, count - done);
        kernel_sums(kernel, (Points){matrix_rows(matrix, first + done, rows), rows}, y, weights,
                    sums + done);
    }
}

QpProblem kmm_problem(const KmmPlan *plan, int size, const double *kappa) {
    const KmmLimits limits = kmm_limits(plan, size);
    return (QpProblem){.size = size,
                       .kappa = kappa,
                       .ridge = plan->ridge,
                       .bound = plan->bound,
                       .min_sum = limits.min_sum,
                       .max_sum = limits.max_sum,
                       .tolerance = limits.tolerance,
                       .max_steps = limits.max_steps};
}

Status kmm_check_bound(const KmmPlan *plan, int64_t size) {
    const double min_mean = kmm_limits(plan, size).min_sum / (double)size;
    if (plan->bound < min_mean * (1 - 1e-14))
        return REFUSE("--bound %g is below 1 - epsilon = %g, so no weights can meet both; raise "
                      "--bound or --epsilon",
                      plan->bound, min_mean);
    return STATUS_OK;
}

// With c copies of a row on average, the kernel's term grows by c² and the ridge's by c.
KmmPlan plan_for_counted_rows(const Task *task) {
    // Larger counts would leave the problem with next to no ridge.
    const double max_copies = 100;
    KmmPlan plan = *task->plan;
    const double rows = (double)represented_rows(task->train), copies = rows / (double)plan.n_train;
    plan.ridge /= fmin(copies, max_copies);
    plan.epsilon = isnan(plan.epsilon) && copies != 1 ? 1 - 1 / sqrt(rows) : plan.epsilon;
    return plan;
}

// How the weights divide at a factor: the sum of those below their bound, and the own weight of the
// rest.
typedef struct {
    double below, at_bound;
} Division;

// Exact, so that the factor is the same on any number of ranks.
static Division divide(Comm comm, const RowMatrix *train, const double *weights, double factor,
                       double bound) {
    ExactSum sums[2] = {0};
    for (int64_t i = 0; i < train->rows.count; i++) {
        const bool is_at_bound = factor * weights[i] >= bound * row_weight(train, i);
        exact_sum_add(&sums[is_at_bound], is_at_bound ? row_weight(train, i) : weights[i]);
    }
    comm_sum_exact(comm, sums, 2);
    return (Division){exact_sum_value(&sums[0]), exact_sum_value(&sums[1])};
}

void scale_into_band(Comm comm, const KmmPlan *plan, const RowMatrix *train, double *weights) {
    const KmmLimits limits = kmm_limits(plan, train->rows.total);
    const double bound = plan->bound;
    Division now = divide(comm, train, weights, 0, 1);
    const double target = clip(now.below, limits.min_sum, limits.max_sum);
    // Each round clips more rows, and the factor only grows.
    double factor = now.below > 0 ? target / now.below : 1;
    for (double clipped = 0;; clipped = now.at_bound) {
        now = divide(comm, train, weights, factor, bound);
        if (now.below <= 0 || now.at_bound <= clipped)
            break;
        factor = fmax(factor, (target - bound * now.at_bound) / now.below);
    }
    // When every row is at 0 or at the bound, no factor helps: the zeros share what is lacking.
    const double lacking = now.below > 0 ? 0 : fmax(0, target - bound * now.at_bound);
    const double min = lacking / fmax((double)train->rows.total - now.at_bound, 1e-9);
    for (int64_t i = 0; i < train->rows.count; i++)
        weights[i] = fmin(fmax(factor * weights[i], min * row_weight(train, i)),
                          bound * row_weight(train, i));
}

void tally_add(SolveTally *tally, QpOutcome outcome, int64_t size) {
    tally->solves++;
    tally->unconverged += !outcome.converged;
    tally->steps += (double)outcome.steps;
    tally->residual = fmax(tally->residual, outcome.residual / (double)size);
}

void tally_merge(Comm comm, SolveTally own, SolveTally *total) {
    double counts[] = {own.solves, own.unconverged, own.steps};
    comm_reduce_all(comm, counts, LENGTH_OF(counts), MPI_DOUBLE, MPI_SUM);
    total->solves += counts[0];
    total->unconverged += counts[1];
    total->steps += counts[2];
    total->residual = fmax(total->residual, comm_max(comm, own.residual));
}

void tally_report(const SolveTally *tally, KmmOutcome *outcome) {
    outcome->solves = (int64_t)tally->solves;
    outcome->unconverged = (int64_t)tally->unconverged;
    outcome->steps = (int64_t)tally->steps;
    outcome->residual = tally->residual;
}
