#include "estimate/estimates.h"

#include "base/order.h"
#include "comm/memory.h"
#include "estimate/level_gaps.h"
#include "estimate/regression.h"
#include "estimate/regressors.h"
#include "stats/distributions.h"
#include "stats/moments.h"
#include "stats/sample.h"

#include <cblas.h>
#include <string.h>

// The regression is fitted on at most this many rows of an arm, and then applied to all.
enum { MAX_SAMPLE_ROWS = 8192, MAX_SAMPLE_VALUES = 1 << 24, BLOCK_ROWS = 256 };

// A squared residual is divided by this power of 1 − leverage. 1 is unbiased only for equal
// weights, and 2, the jackknife, is too cautious.
static const double LEVERAGE_POWER = 1.5;

// An outcome's mean in one arm, over the rows that have it.
typedef struct {
    double mean, effective_rows;
    double present, total; // the weight of those rows, and of all
} ArmMean;

// Sums over rows for one outcome. With u a row's part in the error, the first two are Σ u² and Σ
// u⁴.
typedef struct {
    double squares, fourth_powers, imbalance;
} Errors;

typedef struct {
    const Study *study;
    Job *job;
    int count; // of outcomes
    Regressors regressors;
    ArmMean *means[2];       // [count]
    double *coefficients[2]; // [regressors.count + 1][count], for an arm with fitted weights
    double *target_fits;     // [count] the target's mean of the signed fits
    Errors *errors;          // [count]
    LevelGaps level_gaps[2]; // for an arm with fitted weights
    double *block, *fits[2]; // [BLOCK_ROWS][regressors.count], [BLOCK_ROWS][count]
} Work;

static double sign_of(const Study *study, const Arm *arm) {
    return !arm->cells ? 0 : arm->name && arm == &study->arms[study->control] ? -1 : 1;
}

static const double *weights_of(const Arm *arm) {
    return arm->weights ? arm->weights : arm->rows->weights;
}

static ArmMean mean_in_arm(const Work *work, const Arm *arm, const double *weights, int k) {
    enum { TOTAL, PRESENT, SQUARES, VALUES, SUMS };
    const Outcomes *outcomes = work->study->outcomes;
    ExactSum sums[SUMS] = {0};
    for (int64_t i = 0; i < arm->rows->rows.count; i++) {
        const double y = outcome_value(&outcomes->of[k], arm->cells + i * outcomes->column_count);
        const double weight = weights ? weights[i] : 1;
        exact_sum_add(&sums[TOTAL], weight);
        if (isnan(y))
            continue;
        exact_sum_add(&sums[PRESENT], weight);
        exact_sum_add(&sums[SQUARES], square(weight));
        exact_sum_add(&sums[VALUES], weight * y);
    }
    comm_sum_exact(work->job->comm, sums, SUMS);
    const double present = exact_sum_value(&sums[PRESENT]);
    return (ArmMean){.mean = exact_sum_value(&sums[VALUES]) / present,
                     .effective_rows = effective_size(present, exact_sum_value(&sums[SQUARES])),
                     .present = present,
                     .total = exact_sum_value(&sums[TOTAL])};
}

// The mean over the rows that have the outcome is a ratio. Its error is the weighted mean of this.
static double response(const Work *work, int a, const double *cells, int64_t row, int k) {
    const Outcomes *outcomes = work->study->outcomes;
    const ArmMean m = work->means[a][k];
    const double y = outcome_value(&outcomes->of[k], cells + row * outcomes->column_count);
    return isnan(y) || m.present == 0 ? 0 : (y - m.mean) * m.total / m.present;
}

// Fills fits[a] for the loaded block.
static void predict(const Work *work, int a, int rows) {
    const int size = work->regressors.count, count = work->count;
    const double *constants = work->coefficients[a] + (int64_t)size * count;
    for (int j = 0; j < rows * count; j++)
        work->fits[a][j] = constants[j % count];
    if (size > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, count, size, 1, work->block,
                    size, work->coefficients[a], count, 1, work->fits[a], count);
}

// Some rows of an arm, all with weight.
typedef struct {
    int count;
    int64_t width, code_width;
    float *features, *codes;
    double *weights, *cells;
    float *log_odds; // or NULL
} SampledRows;

static void drop_weightless(int64_t cell_width, SampledRows *rows) {
    const int64_t width = rows->width, code_width = rows->code_width;
    int kept = 0;
    for (int i = 0; i < rows->count; i++) {
        if (rows->weights[i] == 0)
            continue;
        memmove(rows->features + kept * width, rows->features + i * width, width * sizeof(float));
        memmove(rows->codes + kept * code_width, rows->codes + i * code_width,
                code_width * sizeof(float));
        memmove(rows->cells + kept * cell_width, rows->cells + i * cell_width,
                cell_width * sizeof(double));
        if (rows->log_odds)
            rows->log_odds[kept] = rows->log_odds[i];
        rows->weights[kept++] = rows->weights[i];
    }
    rows->count = kept;
}

// Leaving one row out would choose too small a ridge while its copies stay in. So the first row of
// a cluster takes the weight of the others.
static Status merge_clusters(const uint32_t *clusters, SampledRows *rows) {
    SCOPED_ARENA(scratch);
    double *order = ARENA_ARRAY(&scratch, double, rows->count);
    TRY(arena_status(&scratch));
    for (int i = 0; i < rows->count; i++)
        order[i] = (double)clusters[i] * MAX_SAMPLE_ROWS + i;
    sort_values(order, rows->count);
    for (int k = 0, first = -1; k < rows->count; k++) {
        const int i = (int)((int64_t)order[k] % MAX_SAMPLE_ROWS);
        if (first < 0 || clusters[i] != clusters[first] || rows->weights[first] == 0) {
            first = i;
            continue;
        }
        rows->weights[first] += rows->weights[i];
        rows->weights[i] = 0;
    }
    return STATUS_OK;
}

static int sample_rows(const RowMatrix *matrix) {
    return (int)min_i64(min_i64(matrix->rows.total, MAX_SAMPLE_ROWS),
                        max_i64(MAX_SAMPLE_VALUES / matrix->width, BLOCK_ROWS));
}

// The sample twice while it is gathered, and its regressors as they are and rotated.
double estimates_bytes(const RowMatrix *rows) {
    const double size = regressors_max_count(rows);
    return sample_rows(rows) * (8.0 * rows->width + 16 * size) + 24 * square(size);
}

static Status gather_rows(const Work *work, const Arm *arm, Arena *arena, SampledRows *rows) {
    const Comm comm = work->job->comm;
    const RowMatrix *matrix = arm->rows;
    const int cell_width = work->study->outcomes->column_count;
    const int count = sample_rows(matrix);
    const bool are_alike = matrix->clusters && 2 * matrix->design_effect > matrix->cluster_size;
    const RowSource sources[] = {
        row_source_of(matrix),
        row_codes_of(matrix),
        {.rows = matrix->rows, .row_bytes = sizeof(double), .data = arm->weights},
        {.rows = matrix->rows, .row_bytes = cell_width * sizeof(double), .data = arm->cells},
        are_alike ? row_clusters_of(matrix) : (RowSource){.row_bytes = 0},
        arm->log_odds ? row_source_of(arm->log_odds) : (RowSource){.row_bytes = 0}};
    void *arrays[LENGTH_OF(sources)];
    for (int s = 0; s < LENGTH_OF(sources); s++)
        arrays[s] = arena_alloc(arena, count, sources[s].row_bytes);
    TRY(comm_agree(comm, arena_status(arena)));
    const RandomKey key = random_key(work->study->seed, "outcome regression");
    for (int s = 0; s < LENGTH_OF(sources); s++)
        if (sources[s].row_bytes > 0)
            TRY(uniform_sample(comm, sources[s], key, count, arrays[s]));
    *rows = (SampledRows){
        count,     matrix->width, matrix->code_width, arrays[0],
        arrays[1], arrays[2],     arrays[3],          arm->log_odds ? arrays[5] : NULL};
    if (are_alike)
        TRY(comm_agree(comm, merge_clusters(arrays[4], rows)));
    drop_weightless(cell_width, rows);
    return STATUS_OK;
}

// A row pulls the fit towards itself, so its residual is too small. The pass over all rows adds the
// residuals as they are, and this adds the rest for those that were fitted.
static void correct_for_leverage(const Work *work, int a, const SampledRows *sampled,
                                 const double *leverages) {
    for (int64_t first = 0; first < sampled->count; first += BLOCK_ROWS) {
        const int count = (int)min_i64(BLOCK_ROWS, sampled->count - first);
        const RowBlock rows = {count, sampled->features + first * sampled->width,
                               sampled->codes + first * sampled->code_width,
                               sampled->log_odds ? sampled->log_odds + first : NULL};
        regressors_load(&work->regressors, rows, work->block);
        predict(work, a, count);
        for (int64_t i = first; i < first + count; i++) {
            for (int k = 0; k < work->count; k++) {
                const double residual = response(work, a, sampled->cells, i, k) -
                                        work->fits[a][(i - first) * work->count + k];
                const double plain =
                    square(sampled->weights[i] / work->means[a][k].total * residual);
                const double corrected =
                    plain / pow(1 - leverages[i * work->count + k], LEVERAGE_POWER);
                work->errors[k].squares += corrected - plain;
                work->errors[k].fourth_powers += square(corrected) - square(plain);
            }
        }
    }
}

static Status regress(const Work *work, int a, const SampledRows *sampled) {
    const int64_t size = work->regressors.count, count = work->count;
    const RowBlock rows = {sampled->count, sampled->features, sampled->codes, sampled->log_odds};
    SCOPED_ARENA(scratch);
    double *regressors = arena_alloc(&scratch, rows.count, size * sizeof(double));
    double *responses = arena_alloc(&scratch, rows.count, count * sizeof(double));
    double *leverages = arena_alloc(&scratch, rows.count, count * sizeof(double));
    TRY(arena_status(&scratch));
    regressors_load(&work->regressors, rows, regressors);
    for (int64_t j = 0; j < rows.count * count; j++)
        responses[j] = response(work, a, sampled->cells, j / count, (int)(j % count));
    const RegressionSample sample = {.rows = sampled->count,
                                     .regressor_count = work->regressors.count,
                                     .response_count = work->count,
                                     .regressors = regressors,
                                     .responses = responses,
                                     .weights = sampled->weights};
    TRY(regression_fit(&sample, work->coefficients[a], leverages));
    correct_for_leverage(work, a, sampled, leverages);
    return STATUS_OK;
}

static Status fit_arm(const Work *work, int a) {
    const Comm comm = work->job->comm;
    SCOPED_ARENA(scratch);
    SampledRows rows;
    TRY(gather_rows(work, &work->study->arms[a], &scratch, &rows));
    TRY(comm_agree(comm, comm.rank == 0 && rows.count > 0 ? regress(work, a, &rows) : STATUS_OK));
    comm_broadcast(comm, work->coefficients[a],
                   (int64_t)sizeof(double) * (work->regressors.count + 1) * work->count, 0);
    return STATUS_OK;
}

// The first pass finds the target's mean of the fits, and the second the errors around it.
typedef enum { PASS_TARGET, PASS_ERRORS } Pass;

// `in_block` is the row's place among the fits.
static void add_row(const Work *work, Pass pass, int a, int64_t row, int64_t in_block,
                    const float *codes) {
    const Study *study = work->study;
    const Arm *arm = &study->arms[a];
    const double in_target =
        arm->target_share * row_weight(arm->rows, row) / (double)arm->rows->rows.total;
    // At worst, an outcome is the same throughout a cluster.
    const double copies = cluster_size_of(arm->rows);
    const double bessel = 1 / (1 - fmin(in_target, 0.5));
    for (int b = 0; b < study->arm_count && pass == PASS_TARGET; b++)
        level_gaps_add_target(&work->level_gaps[b], codes, in_target);
    for (int k = 0; k < work->count; k++) {
        const int64_t at = in_block * work->count + k;
        const double own = arm->cells ? response(work, a, arm->cells, row, k) : 0;
        // An arm that is not weighted needs no regression: its rows stand for themselves.
        double fit = arm->weights ? 0 : sign_of(study, arm) * own;
        for (int b = 0; b < study->arm_count; b++)
            fit += study->arms[b].weights ? sign_of(study, &study->arms[b]) * work->fits[b][at] : 0;
        if (pass == PASS_TARGET) {
            work->target_fits[k] += in_target * fit;
            continue;
        }
        const double share = arm->weights ? arm->weights[row] / work->means[a][k].total : 0;
        const double of_residual = copies * square(share * (own - work->fits[a][at]));
        const double of_target = copies * bessel * square(in_target * (fit - work->target_fits[k]));
        work->errors[k].squares += of_residual + of_target;
        work->errors[k].fourth_powers += copies * (square(of_residual) + square(of_target));
        work->errors[k].imbalance += sign_of(study, arm) * share * work->fits[a][at];
        level_gaps_add_residual(&work->level_gaps[a], codes, k, share, own - work->fits[a][at]);
    }
}

static void pass_over_rows(const Work *work, Pass pass) {
    const Study *study = work->study;
    for (int a = 0; a < study->arm_count; a++) {
        if (pass == PASS_TARGET && study->arms[a].target_share == 0)
            continue;
        const RowMatrix *matrix = study->arms[a].rows, *log_odds = study->arms[a].log_odds;
        for (int64_t first = 0; first < matrix->rows.count; first += BLOCK_ROWS) {
            const int count = (int)min_i64(BLOCK_ROWS, matrix->rows.count - first);
            const RowBlock rows = {count, matrix_rows(matrix, first, count),
                                   matrix->code_width > 0 ? matrix_codes(matrix, first, count)
                                                          : NULL,
                                   log_odds ? matrix_rows(log_odds, first, count) : NULL};
            regressors_load(&work->regressors, rows, work->block);
            for (int b = 0; b < study->arm_count; b++)
                if (study->arms[b].weights)
                    predict(work, b, count);
            for (int64_t i = 0; i < count; i++)
                add_row(work, pass, a, first + i, i,
                        rows.codes ? rows.codes + i * matrix->code_width : NULL);
            if (first % (1 << 18) < count)
                job_progress(work->job, (double)first / (double)matrix->rows.count);
        }
    }
}

static void sum_errors(const Work *work) {
    const Comm comm = work->job->comm;
    pass_over_rows(work, PASS_TARGET);
    comm_reduce_all(comm, work->target_fits, work->count, MPI_DOUBLE, MPI_SUM);
    // The regressors are measured from the known means, so there the fit is its constant.
    for (int k = 0; k < work->count && work->study->known_means; k++)
        work->target_fits[k] = work->coefficients[0][work->regressors.count * work->count + k];
    pass_over_rows(work, PASS_ERRORS);
    comm_reduce_all(comm, work->errors, work->count * (int64_t)(sizeof(Errors) / sizeof(double)),
                    MPI_DOUBLE, MPI_SUM);
    for (int a = 0; a < work->study->arm_count; a++)
        level_gaps_pool(comm, &work->level_gaps[a]);
}

// 95%, from a standard error with so many degrees of freedom.
static Interval interval_of_mean(double mean, double se, double dof) {
    const double half_width = student_t_975(dof) * se;
    return (Interval){mean - half_width, mean + half_width};
}

// Wilson's, which stays within [0, 1], for the rows that would give that standard error. A share of
// 0 or 1 has none, and takes `effective_rows`.
static Interval interval_of_share(double share, double se, double dof, double effective_rows) {
    if (isnan(se))
        return (Interval){NAN, NAN};
    const double variance = share * (1 - share);
    const double pull =
        square(student_t_975(dof)) * (variance > 0 ? square(se) / variance : 1 / effective_rows);
    const double middle = (share + pull / 2) / (1 + pull);
    const double half_width = sqrt(pull * (variance + pull / 4)) / (1 + pull);
    return (Interval){clip(middle - half_width, 0, share), clip(middle + half_width, share, 1)};
}

static Estimate estimate_of(const Work *work, int k, bool is_effect) {
    const Study *study = work->study;
    const Errors errors = work->errors[k];
    Estimate estimate = {.outcome = &study->outcomes->of[k],
                         .outcome_index = k,
                         .quantile = NAN,
                         .imbalance = errors.imbalance - work->target_fits[k]};
    double fewest_rows = INFINITY, all_rows = 0;
    for (int a = 0; a < study->arm_count; a++) {
        const Arm *arm = &study->arms[a];
        if (!arm->cells)
            continue;
        const ArmMean m = work->means[a][k];
        estimate.arm_means[a] = m.mean;
        estimate.value += sign_of(study, arm) * m.mean;
        estimate.imbalance += sign_of(study, arm) * level_gaps_imbalance(&work->level_gaps[a], k);
        estimate.unweighted +=
            sign_of(study, arm) * mean_in_arm(work, arm, arm->rows->weights, k).mean;
        estimate.missing_share = fmax(estimate.missing_share, 1 - m.present / m.total);
        const double draws = m.effective_rows / cluster_size_of(arm->rows);
        fewest_rows = fmin(fewest_rows, m.present > 0 ? draws : 0);
        all_rows += draws - 1;
    }
    const double variance = errors.squares + square(estimate.imbalance);
    estimate.se = fewest_rows > 1 + 1e-9 ? sqrt(variance) : NAN;
    // Satterthwaite's rule: a few large errors give a variance that is itself uncertain.
    const double dof = fmin(3 * square(variance) / errors.fourth_powers, all_rows);
    estimate.interval = estimate.outcome->is_share && !is_effect
                            ? interval_of_share(estimate.value, estimate.se, dof, fewest_rows)
                            : interval_of_mean(estimate.value, estimate.se, dof);
    return estimate;
}

static Status prepare(Work *work, Arena *arena) {
    const Study *study = work->study;
    const size_t row_bytes = work->count * sizeof(double);
    TRY(comm_agree(work->job->comm, memory_reserve_blas()));
    TRY(regressors_create(work->job->comm, study, arena, &work->regressors));
    work->block = arena_alloc(arena, BLOCK_ROWS, work->regressors.count * sizeof(double));
    work->target_fits = ARENA_ARRAY(arena, double, work->count);
    work->errors = ARENA_ARRAY(arena, Errors, work->count);
    for (int a = 0; a < study->arm_count; a++) {
        work->means[a] = ARENA_ARRAY(arena, ArmMean, work->count);
        work->coefficients[a] = arena_alloc(arena, work->regressors.count + 1, row_bytes);
        work->fits[a] = arena_alloc(arena, BLOCK_ROWS, row_bytes);
        if (study->arms[a].weights)
            work->level_gaps[a] = level_gaps_create(study->encoder, work->count, arena);
    }
    return comm_agree(work->job->comm, arena_status(arena));
}

Status estimates_compute(Job *job, const Study *study, Arena *arena, Estimates *estimates) {
    const int count = study->outcomes->count;
    *estimates = (Estimates){.count = count,
                             .of = ARENA_ARRAY(arena, Estimate, count),
                             .are_effects = study->arm_count == 2 && study->arms[1].cells};
    TRY(comm_agree(job->comm, arena_status(arena)));
    job_phase(job, "estimates");
    SCOPED_ARENA(scratch);
    Work work = {.study = study, .job = job, .count = count};
    TRY(prepare(&work, &scratch));
    for (int a = 0; a < study->arm_count; a++) {
        const Arm *arm = &study->arms[a];
        for (int k = 0; k < count && sign_of(study, arm) != 0; k++)
            work.means[a][k] = mean_in_arm(&work, arm, weights_of(arm), k);
        if (arm->weights)
            TRY(fit_arm(&work, a));
    }
    sum_errors(&work);
    for (int k = 0; k < count; k++)
        estimates->of[k] = estimate_of(&work, k, estimates->are_effects);
    return STATUS_OK;
}
