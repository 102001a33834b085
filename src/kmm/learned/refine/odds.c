#include "kmm/learned/refine/odds.h"

#include "boost/losses.h"
#include "comm/rows.h"
#include "solve/cholesky.h"
#include "solve/lbfgs.h"
#include "solve/line_search.h"

#include <string.h>

enum { MAX_STEPS = 6, MAX_BACKTRACKS = 4, HESSIAN_ROWS = 4096 };

// The jitter outweighs float32 rounding, and the damping stands for rows that the sample lacks.
static const double JITTER = 1e-4, UNSAMPLED_ROWS = 0.1;

KernelOdds kernel_odds(const Design *design, const RowMatrix *table, const float *raw,
                       Arena *arena) {
    return (KernelOdds){design, table, raw,
                        .features = arena_alloc(arena, TILE_ROWS, table->width * sizeof(float)),
                        .codes = arena_alloc(arena, TILE_ROWS, table->code_width * sizeof(float))};
}

// Loads as many of the listed rows as fit in the tile, gives their log odds, and counts them.
static int load_listed(const KernelOdds *odds, const int64_t *rows, int count, float *scores) {
    const RowMatrix *table = odds->table;
    count = (int)min_i64(count, TILE_ROWS);
    LearnedRows listed = learned_rows_of(table);
    int64_t first = rows[0];
    listed.count = first + count;
    if (rows[count - 1] - first >= count) {
        for (int64_t i = 0; i < count; i++) {
            source_copy_row(row_source_of(table), rows[i], odds->features + i * table->width);
            if (table->code_width > 0)
                source_copy_row(row_codes_of(table), rows[i], odds->codes + i * table->code_width);
        }
        listed = (LearnedRows){.count = count, .features = odds->features, .codes = odds->codes};
        first = 0;
    }
    count = tile_load(odds->design->tile, listed, first);
    design_scores(odds->design, odds->raw, count, scores);
    for (int i = 0; i < count; i++)
        scores[i] += odds->shift;
    return count;
}

void find_kernel_odds(void *odds, const int64_t *rows, int count, float *offsets) {
    for (int done = 0; done < count;)
        done += load_listed(odds, rows + done, count - done, offsets + done);
}

typedef struct {
    Comm comm;
    const LearnedSetup *setup;
    const RowDraw *draws;
    const double *totals;
    Loss loss;
    int size;
    FixedSums sums;   // of the raw features, and then of the loss
    FixedSums levels; // of the curvatures at the start
    bool is_at_start;
    float *raw;
    double *theta, *gradient, *direction, *trial, *trial_gradient, *precisions;
    double *factor, *diagonal, *curvatures;
} Refit;

static bool has_own_diagonal(const LearnedSetup *setup, int g) {
    return term_is_levels(&setup->design.terms[g]) &&
           setup->design.layouts[g].first >= setup->dense_size;
}

// A sample has too few rows of each of many levels, so their diagonal comes from all the drawn
// rows.
static void add_level_curvatures(Refit *refit, int count, const double *curvatures) {
    const Design *design = &refit->setup->design;
    for (int g = 0; g < design->term_count; g++)
        if (has_own_diagonal(refit->setup, g))
            tile_add_sums(design->tile, &design->terms[g], curvatures,
                          refit->levels.values + design->layouts[g].first);
    fixed_sums_carry(&refit->levels, count);
}

static void add_draw(Refit *refit, const RowDraw *draw) {
    const Design *design = &refit->setup->design;
    int64_t rows[TILE_ROWS];
    float weights[TILE_ROWS], labels[TILE_ROWS], scores[TILE_ROWS], residuals[TILE_ROWS],
        curvatures[TILE_ROWS], losses[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++)
        labels[i] = draw->label;
    for (int64_t next = 0; next < draw->cells->rows.count;) {
        const int listed = draw_rows(draw, &next, TILE_ROWS, rows, weights);
        for (int done = 0, count; done < listed; done += count) {
            count = load_listed(draw->context, rows + done, listed - done, scores);
            refit->loss.derivatives(count, scores, labels, residuals, curvatures);
            double slopes[TILE_ROWS], terms[TILE_ROWS];
            for (int i = 0; i < count && refit->is_at_start; i++)
                terms[i] = weights[done + i] * curvatures[i];
            if (refit->is_at_start)
                add_level_curvatures(refit, count, terms);
            refit->loss.values(count, scores, labels, losses);
            for (int i = 0; i < count; i++) {
                slopes[i] = -weights[done + i] * residuals[i];
                terms[i] = weights[done + i] * losses[i];
            }
            design_add_sums(design, count, slopes, refit->sums.values);
            fixed_sums_add_all(&refit->sums, design->raw_size, terms, count);
            fixed_sums_carry(&refit->sums, count);
        }
    }
}

// One pass over the drawn rows. Returns the penalised loss.
static double evaluate(Refit *refit, const double *theta, double *gradient) {
    const Design *design = &refit->setup->design;
    design_raw_coefficients(design, theta, refit->raw);
    fixed_sums_clear(&refit->sums);
    for (int side = 0; side < 2; side++)
        add_draw(refit, &refit->draws[side]);
    fixed_sums_finish(refit->comm, &refit->sums);
    design_sums_from_raw(design, refit->sums.values, gradient);
    double objective = refit->sums.values[design->raw_size];
    for (int k = 0; k < refit->size; k++) {
        objective += refit->precisions[k] * square(theta[k]) / 2;
        gradient[k] += refit->precisions[k] * theta[k];
    }
    return objective;
}

static Status evaluate_along(void *context, double length, LinePoint *point) {
    Refit *refit = context;
    for (int k = 0; k < refit->size; k++)
        refit->trial[k] = refit->theta[k] + length * refit->direction[k];
    point->objective = evaluate(refit, refit->trial, refit->trial_gradient);
    point->slope = ordered_dot(refit->size, refit->trial_gradient, refit->direction);
    return STATUS_OK;
}

// Under the model, a test row is as likely as its odds, so the training rows alone give the
// Hessian.
static Status fill_hessian(void *context, double jitter) {
    const Refit *refit = context;
    const Design *design = &refit->setup->design;
    const int64_t order = refit->setup->dense_size;
    if (refit->comm.rank != 0)
        return STATUS_OK;
    LearnedRows sample = refit->setup->hessian_rows;
    sample.count = min_i64(sample.count, HESSIAN_ROWS);
    double total = 1e-300;
    for (int64_t i = 0; i < sample.count; i++)
        total += sample.weights[i];
    const double each = refit->totals[0] / total, prior_odds = refit->totals[1] / refit->totals[0];
    for (int64_t first = 0, count; first < sample.count; first += count) {
        count = tile_load(design->tile, sample, first);
        double *curvatures = refit->curvatures + first;
        dual_ratios(design, refit->raw, (int)count, MAX_RATIO, curvatures);
        for (int i = 0; i < count; i++)
            curvatures[i] =
                each * sample.weights[first + i] / (1 + 1 / (prior_odds * curvatures[i]));
    }
    memset(refit->factor, 0, order * order * sizeof(double));
    memset(refit->diagonal, 0, refit->size * sizeof(double));
    TRY(design_add_gram(design, sample, refit->curvatures, (int)order, refit->factor,
                        refit->diagonal));
    for (int g = 0; g < design->term_count; g++)
        if (has_own_diagonal(refit->setup, g))
            memcpy(refit->diagonal + design->layouts[g].first,
                   refit->levels.values + design->layouts[g].first,
                   design->layouts[g].size * sizeof(double));
    const double damping =
        UNSAMPLED_ROWS * fmin(refit->totals[0], refit->totals[1]) / (double)sample.count;
    for (int64_t k = 0; k < refit->size; k++) {
        double *entry = k < order ? &refit->factor[k * order + k] : &refit->diagonal[k];
        *entry = *entry * (1 + jitter) + refit->precisions[k] + damping;
    }
    return STATUS_OK;
}

static void divide_by_hessian(const void *context, double *values) {
    const Refit *refit = context;
    if (refit->comm.rank == 0) {
        cholesky_solve(refit->setup->dense_size, refit->factor, values);
        for (int k = refit->setup->dense_size; k < refit->size; k++)
            values[k] /= refit->diagonal[k];
    }
    comm_broadcast(refit->comm, values, refit->size * (int64_t)sizeof(double), 0);
}

static Status descend(Refit *refit, Lbfgs *memory) {
    const int size = refit->size;
    const DampedMatrix hessian = {
        refit->setup->dense_size, refit->factor, fill_hessian, refit, JITTER, .is_on_rank_0 = true};
    const LineSearch search = {evaluate_along, refit, MAX_BACKTRACKS, .armijo = 1e-4};
    LinePoint point = {.objective = evaluate(refit, refit->theta, refit->gradient)};
    fixed_sums_finish(refit->comm, &refit->levels);
    refit->is_at_start = false;
    bool has_factor;
    TRY(cholesky_factor_damped(refit->comm, hessian, &has_factor));
    for (int step = 0; has_factor && step < MAX_STEPS; step++) {
        const double decrement =
            lbfgs_direction(memory, refit->gradient, divide_by_hessian, refit, refit->direction);
        // What is left is then small beside the noise of these rows.
        if (!(decrement > fmax(refit->setup->dense_size, 20) / 4))
            break;
        double length;
        point.slope = -decrement;
        TRY(line_search(search, &point, &length));
        if (length == 0)
            break;
        for (int k = 0; k < size; k++) {
            refit->direction[k] *= length;
            refit->gradient[k] = refit->trial_gradient[k] - refit->gradient[k];
        }
        lbfgs_remember(memory, refit->direction, refit->gradient);
        memcpy(refit->theta, refit->trial, size * sizeof(double));
        memcpy(refit->gradient, refit->trial_gradient, size * sizeof(double));
    }
    return STATUS_OK;
}

Status refit_odds(Comm comm, const LearnedSetup *setup, const RowDraw draws[2],
                  const double totals[2], double *theta, float *raw) {
    const Design *design = &setup->design;
    const int64_t size = design->size, order = comm.rank == 0 ? setup->dense_size : 0;
    SCOPED_ARENA(scratch);
    Refit refit = {comm,
                   setup,
                   draws,
                   totals,
                   logistic_loss(),
                   design->size,
                   fixed_sums_alloc(&scratch, design->raw_size + 1, false),
                   fixed_sums_alloc(&scratch, size, false),
                   .is_at_start = true,
                   .raw = raw,
                   .theta = theta,
                   .gradient = ARENA_ARRAY(&scratch, double, size),
                   .direction = ARENA_ARRAY(&scratch, double, size),
                   .trial = ARENA_ARRAY(&scratch, double, size),
                   .trial_gradient = ARENA_ARRAY(&scratch, double, size),
                   .precisions = ARENA_ARRAY(&scratch, double, size),
                   .factor = arena_alloc(&scratch, order, order * sizeof(double)),
                   .diagonal = ARENA_ARRAY(&scratch, double, size),
                   .curvatures = ARENA_ARRAY(&scratch, double, HESSIAN_ROWS)};
    Lbfgs memory = {design->size, MAX_STEPS,
                    arena_alloc(&scratch, MAX_STEPS, size * sizeof(double)),
                    arena_alloc(&scratch, MAX_STEPS, size * sizeof(double)), 0};
    TRY(comm_agree(comm, arena_status(&scratch)));
    prior_precisions(design, 1, refit.precisions);
    // The closing step widened these priors, to match the levels in full.
    for (int g = 0; g < design->term_count; g++)
        for (int k = 0; k < design->layouts[g].size && design->terms[g].fitted_variance > 0; k++)
            refit.precisions[design->layouts[g].first + k] = 1 / design->terms[g].fitted_variance;
    TRY(descend(&refit, &memory));
    design_raw_coefficients(design, theta, raw);
    return STATUS_OK;
}
