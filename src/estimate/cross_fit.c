#include "estimate/cross_fit.h"

#include "estimate/block_sum.h"
#include "stats/moments.h"

#include <string.h>

// In deviations: where a column is held even without its limits, so that products stay finite.
static const float FURTHEST = 1e6F;

static int rank_of(Comm comm, const CrossFit *fit, int fold) {
    return (fit->first_rank + fold) % comm.size;
}

static bool learns_from(const CrossFit *fit, int fold, int i) {
    return !isnan(fit->responses[i]) &&
           (fit->sample->fold_count == 1 || fit->sample->folds[i] != fold);
}

static double units_of(const OutcomeSample *sample, int i) {
    return sample->roots ? square(sample->roots[i]) : 1;
}

static PredictorRows sample_rows(const OutcomeSample *sample, int first, int end) {
    return (PredictorRows){sample->columns + first, sample->count, end - first, sample->isa};
}

// Over an arm's sampled rows that have the response: those that a fold learns from, or all for -1.
static double mean_in_arm(const CrossFit *fit, int fold, int arm, const float *values) {
    const OutcomeSample *sample = fit->sample;
    double sum = 0, units = 0;
    for (int i = sample->starts[arm]; i < sample->starts[arm + 1]; i++)
        if (learns_from(fit, fold, i))
            sum += units_of(sample, i) * values[i], units += units_of(sample, i);
    return units > 0 ? sum / units : 0;
}

static Status fit_fold(const CrossFit *fit, int fold, Arena *arena, ModelPrecision *precision) {
    const OutcomeSample *sample = fit->sample;
    const Study *study = sample->study;
    const int64_t columns = sample->predictors.count;
    SCOPED_ARENA(scratch);
    int starts[MAX_ARMS + 1] = {0}, count = 0, *listed = ARENA_ARRAY(&scratch, int, sample->count);
    float *values = arena_alloc(&scratch, columns, sample->count * sizeof(float));
    uint32_t *bins = arena_alloc(&scratch, columns, sample->count * sizeof(uint32_t));
    float *responses = ARENA_ARRAY(&scratch, float, sample->count);
    float *curves = ARENA_ARRAY(&scratch, float, sample->count);
    float *roots = sample->roots ? ARENA_ARRAY(&scratch, float, sample->count) : NULL;
    int32_t *clusters = sample->clusters ? ARENA_ARRAY(&scratch, int32_t, sample->count) : NULL;
    TRY(arena_status(&scratch));
    for (int a = 0; a < study->arm_count; starts[++a] = count)
        for (int i = sample->starts[a]; i < sample->starts[a + 1]; i++)
            if (learns_from(fit, fold, i))
                listed[count++] = i;
    for (int k = 0; k < count; k++) {
        memcpy(bins + k * columns, sample->bins + listed[k] * columns, columns * sizeof *bins);
        responses[k] = fit->responses[listed[k]];
        if (roots)
            roots[k] = sample->roots[listed[k]];
        if (clusters)
            clusters[k] = sample->clusters[listed[k]];
    }
    for (int64_t c = 0; c < columns; c++)
        for (int k = 0; k < count; k++)
            values[c * count + k] = sample->columns[c * sample->count + listed[k]];
    const FitRows rows = {.predictors = &sample->predictors,
                          .rows = {values, count, count, sample->isa},
                          .bins = bins,
                          .responses = responses,
                          .roots = roots,
                          .clusters = clusters,
                          .cluster_count = sample->cluster_count,
                          .arm_count = study->arm_count,
                          .starts = starts};
    // Margins give the target's mean of a line, and of nothing else.
    const bool is_linear = study->known_means && fit->response.kind != RESPONSE_IS_PRESENT;
    TRY(outcome_model_fit(&rows, is_linear,
                          random_subkey(random_key(study->seed, "outcome model"), fold), arena,
                          &fit->folds[fold].model, precision, curves));
    for (int a = 0; a < study->arm_count; a++)
        for (int k = starts[a]; k < starts[a + 1]; k++)
            fit->folds[fold].curved_shifts[a] +=
                sample->tilts[listed[k]] * curves[k] * (float)sample->count / (float)count;
    return STATUS_OK;
}

ISA_BODY void add_multiple(const float *values, int count, float factor, float *sums) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        sums[i] += factor * values[i];
}

ISA_VARIANTS(add_multiple, (const float *values, int count, float factor, float *sums),
             (values, count, factor, sums))

// Fills sums[] with the model's terms under these coefficients, on the sample.
static void combine(const OutcomeSample *sample, const OutcomeModel *model,
                    const float *coefficients, float *sums) {
    memset(sums, 0, sample->count * sizeof *sums);
    for (int first = 0; first < sample->count; first += BLOCK_ROWS) {
        float values[BLOCK_ROWS];
        const int count = block_size(first, sample->count);
        for (int j = 0; j < model->count; j++) {
            model_term_evaluate(model, j, sample_rows(sample, first, first + count), values);
            ISA_VARIANT(sample->isa, add_multiple)(values, count, coefficients[j], sums + first);
        }
    }
}

// With one level for all the folds, a model without terms leaves the weighted mean as it is.
static void finish_fold(const CrossFit *fit, int fold, float *fits) {
    const OutcomeSample *sample = fit->sample;
    FoldModel *own = &fit->folds[fold];
    combine(sample, &own->model, own->model.coefficients, fits);
    for (int a = 0; a < sample->study->arm_count; a++) {
        const float *reach = fit->response.reach[a];
        own->constants[a] =
            (float)(mean_in_arm(fit, -1, a, fit->responses) - mean_in_arm(fit, -1, a, fits));
        for (int i = sample->starts[a]; i < sample->starts[a + 1]; i++)
            fits[i] = (float)clip(fits[i] + own->constants[a], reach[0], reach[1]);
    }
}

// From fits[fold_count][sample->count].
static void compare_folds(CrossFit *fit, const float *fits) {
    const OutcomeSample *sample = fit->sample;
    const int64_t count = sample->count, folds = sample->fold_count;
    for (int a = 0; a < sample->study->arm_count; a++) {
        for (int i = sample->starts[a]; i < sample->starts[a + 1]; i++) {
            fit->residuals[i] = fit->responses[i] - fits[sample->folds[i] * count + i];
            MomentSums sums = {0};
            for (int64_t fold = 0; fold < folds; fold++)
                moments_add(&sums, fits[fold * count + i], 1);
            fit->instability[a] += (double)(folds - 1) * moments_variance(sums) /
                                   (sample->starts[a + 1] - sample->starts[a]);
        }
    }
}

static Status fit_own_folds(const Job *job, CrossFit *fit, Arena *arena, float *fits) {
    const OutcomeSample *sample = fit->sample;
    const int64_t width = sample->study->outcomes->column_count;
    fit->folds = ARENA_ARRAY(arena, FoldModel, sample->fold_count);
    fit->responses = ARENA_ARRAY(arena, float, sample->count);
    fit->residuals = ARENA_ARRAY(arena, float, sample->count);
    TRY(arena_status(arena));
    for (int a = 0; a < sample->study->arm_count; a++)
        for (int i = sample->starts[a]; i < sample->starts[a + 1]; i++)
            fit->responses[i] = (float)response_of(&fit->response, sample->cells + i * width);
    for (int fold = 0; fold < sample->fold_count; fold++) {
        if (rank_of(job->comm, fit, fold) != job->comm.rank)
            continue;
        TRY(fit_fold(fit, fold, arena, &fit->precisions[fold]));
        finish_fold(fit, fold, fits + (int64_t)fold * sample->count);
    }
    return STATUS_OK;
}

Status cross_fits_make(const Job *job, CrossFit *fits, int count, Arena *arena) {
    const OutcomeSample *sample = fits->sample;
    const int64_t size = (int64_t)sample->fold_count * sample->count;
    SCOPED_ARENA(scratch);
    float *predictions = arena_alloc(&scratch, count, size * sizeof(float));
    Status status = arena_status(&scratch);
    for (int k = 0; k < count && status == STATUS_OK; k++) {
        fits[k].first_rank = k * sample->fold_count;
        status = fit_own_folds(job, &fits[k], arena, predictions + k * size);
    }
    TRY(comm_agree(job->comm, status));
    comm_reduce_all(job->comm, predictions, count * size, MPI_UINT32_T, MPI_BOR);
    for (CrossFit *fit = fits; fit < fits + count; fit++) {
        comm_reduce_all(job->comm, fit->folds, sample->fold_count * (int64_t)sizeof(FoldModel),
                        MPI_UINT8_T, MPI_BOR);
        compare_folds(fit, predictions + (fit - fits) * size);
    }
    return STATUS_OK;
}

// Each product is rounded, so that the order of the rows cannot matter.
ISA_BODY void sum_products(const float *values, const double *weights, int count, double *sum) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < count; i++)
        total += fixed_point(clip(values[i] * weights[i], -FIXED_MAX_TERM, FIXED_MAX_TERM));
    *sum += total;
}

ISA_VARIANTS(sum_products, (const float *values, const double *weights, int count, double *sum),
             (values, weights, count, sum))

// A block of rows, in the order of their folds.
typedef struct {
    int count, starts[MAX_FOLDS + 1], order[BLOCK_ROWS];
    const float *cells;
    bool has_weight[2];
    bool is_free, was_limited; // predictions ignore their limits; some have met one
    double given[2][BLOCK_ROWS], weights[2][BLOCK_ROWS];
    float values[BLOCK_ROWS], of_fold[BLOCK_ROWS], fits[BLOCK_ROWS], limited[BLOCK_ROWS];
    float *columns; // [predictors.count][BLOCK_ROWS]
    bool *is_used;
} Block;

static void order_by_fold(const CrossFit *fit, const Prediction *p, int64_t first, Block *block) {
    uint8_t folds[BLOCK_ROWS];
    int places[MAX_FOLDS];
    memset(block->starts, 0, sizeof block->starts);
    for (int i = 0; i < block->count; i++) {
        folds[i] = p->is_averaged ? 0 : (uint8_t)row_fold(fit->sample, p->arm, first + i);
        block->starts[folds[i] + 1]++;
    }
    for (int fold = 0; fold < MAX_FOLDS; fold++)
        block->starts[fold + 1] += places[fold] = block->starts[fold];
    for (int i = 0; i < block->count; i++)
        block->order[places[folds[i]]++] = i;
}

// A few rows at a time, which stay in the first cache while their columns are taken.
ISA_BODY void load_columns(const Predictors *predictors, int width, Block *block) {
    enum { STEP = 64, LINE = 16 };
    const float *cells = block->cells;
    // The CPU does not foresee rows that are taken fold by fold.
    for (int64_t k = 0; k < (int64_t)block->count * width && width <= 8 * LINE; k += LINE)
        __builtin_prefetch(cells + k, 0, 2);
    for (int first = 0; first < block->count; first += STEP) {
        const int count = (int)min_i64(STEP, block->count - first);
        const float *rows[STEP];
        for (int k = 0; k < count; k++)
            rows[k] = cells + (int64_t)block->order[first + k] * width;
        for (int64_t c = 0; c < predictors->count; c++) {
            float *values = block->columns + c * BLOCK_ROWS + first;
            const int source = predictors->of[c].source;
            if (!block->is_used[c] || source < 0)
                continue;
#pragma GCC unroll 8
            for (int k = 0; k < count; k++)
                values[k] = rows[k][source];
        }
    }
    for (int64_t c = 0; c < predictors->count; c++) {
        const Predictor *p = &predictors->of[c];
        const float centre = p->centre, factor = p->factor,
                    low = block->is_free ? fminf(p->low, -FURTHEST) : p->low,
                    high = block->is_free ? fmaxf(p->high, FURTHEST) : p->high;
        float *values = block->columns + c * BLOCK_ROWS;
        const int count = block->is_used[c] ? block->count : 0;
        int beyond = 0;
#pragma omp simd reduction(| : beyond)
        for (int k = 0; k < count; k++) {
            const float value = (values[k] - centre) * factor;
            beyond |= (value < low) | (value > high);
            values[k] = value < low ? low : value > high ? high : value;
        }
        block->was_limited |= beyond;
    }
}

ISA_VARIANTS(load_columns, (const Predictors *predictors, int width, Block *block),
             (predictors, width, block))

static void load_block(const CrossFit *fit, const Prediction *p, int64_t first, Block *block) {
    const Predictors *predictors = &fit->sample->predictors;
    const RowMatrix *frame = arm_frame(&fit->sample->study->arms[p->arm]);
    const int count = block->count = block_size(first, frame->rows.count);
    order_by_fold(fit, p, first, block);
    block->cells = matrix_rows(frame, first, count);
    block->is_free = block->was_limited = false;
    ISA_VARIANT(fit->sample->isa, load_columns)(predictors, frame->width, block);
    if (!p->weigh)
        return;
    p->weigh(p->context, p->arm, first, count, block->given[0], block->given[1]);
    const double share = p->is_averaged ? 1.0 / fit->sample->fold_count : 1;
    for (int set = 0; set < 2; set++) {
        block->has_weight[set] = false;
        for (int k = 0; k < count; k++) {
            block->weights[set][k] = share * block->given[set][block->order[k]];
            block->has_weight[set] |= block->weights[set][k] != 0;
        }
    }
}

static void add_to_sums(const CrossFit *fit, const Prediction *p, int fold, int place, int begin,
                        int count, const Block *block) {
    for (int64_t set = 0; set < 2; set++) {
        if (!block->has_weight[set] || block->is_free)
            continue;
        double *sums = p->sums->values + (set * fit->sample->fold_count + fold) * TERM_SUMS;
        ISA_VARIANT(fit->sample->isa, sum_products)
        (block->values, block->weights[set] + begin, count, &sums[place]);
    }
}

// Adds the fold's predictions for the block's rows from `begin` to `end`. Each fold's are held
// within reach by themselves, so that the target's rows and the arm's get the same function.
static void apply_fold(const CrossFit *fit, const Prediction *p, int fold, int begin, int end,
                       Block *block) {
    const OutcomeSample *sample = fit->sample;
    const OutcomeModel *model = &fit->folds[fold].model;
    const PredictorRows rows = {block->columns + begin, BLOCK_ROWS, end - begin, sample->isa};
    for (int i = 0; i < rows.count; i++)
        block->values[i] = 1, block->of_fold[i] = fit->folds[fold].constants[p->as_arm];
    add_to_sums(fit, p, fold, 0, begin, rows.count, block);
    for (int j = 0; j < model->count; j++) {
        model_term_evaluate(model, j, rows, block->values);
        ISA_VARIANT(rows.isa, add_multiple)
        (block->values, rows.count, model->coefficients[j], block->of_fold);
        add_to_sums(fit, p, fold, 1 + j, begin, rows.count, block);
    }
    const bool is_held = !sample->study->known_means || fit->response.kind == RESPONSE_IS_PRESENT;
    const float *bounds = fit->response.bounds[p->as_arm],
                *reach = block->is_free ? bounds : fit->response.reach[p->as_arm];
    const float low = is_held ? reach[0] : -INFINITY, high = is_held ? reach[1] : INFINITY,
                share = p->is_averaged ? 1.0F / (float)sample->fold_count : 1;
    int below = 0, above = 0;
#pragma omp simd reduction(| : below, above)
    for (int i = 0; i < rows.count; i++) {
        const float value = block->of_fold[i];
        below |= value < low;
        above |= value > high;
        block->fits[begin + i] += share * (value < low ? low : value > high ? high : value);
    }
    block->was_limited |= (below && bounds[0] < low) || (above && bounds[1] > high);
}

static void apply_folds(const CrossFit *fit, const Prediction *p, Block *block) {
    memset(block->fits, 0, sizeof block->fits);
    for (int fold = 0; fold < fit->sample->fold_count; fold++)
        apply_fold(fit, p, fold, p->is_averaged ? 0 : block->starts[fold],
                   p->is_averaged ? block->count : block->starts[fold + 1], block);
}

// A row that met no limit adds exactly 0, so it does not matter which rows share its block.
static void add_held_back(const CrossFit *fit, const Prediction *p, Block *block) {
    const OutcomeSample *sample = fit->sample;
    memcpy(block->limited, block->fits, sizeof block->fits);
    block->is_free = true;
    ISA_VARIANT(sample->isa, load_columns)
    (&sample->predictors, arm_frame(&sample->study->arms[p->arm])->width, block);
    apply_folds(fit, p, block);
    for (int k = 0; k < block->count; k++) {
        block->values[k] = block->fits[k] - block->limited[k];
        block->weights[0][k] = block->given[0][block->order[k]] - block->given[1][block->order[k]];
    }
    ISA_VARIANT(sample->isa, sum_products)
    (block->values, block->weights[0], block->count,
     p->sums->values + 2L * sample->fold_count * TERM_SUMS);
}

Status cross_fit_predict(const Job *job, const CrossFit *fit, Prediction p, float *fits) {
    const OutcomeSample *sample = fit->sample;
    const Predictors *predictors = &sample->predictors;
    SCOPED_ARENA(scratch);
    Block *block = ARENA_ARRAY(&scratch, Block, 1);
    float *columns = arena_alloc(&scratch, predictors->count, BLOCK_ROWS * sizeof(float));
    bool *is_used = ARENA_ARRAY(&scratch, bool, predictors->count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    block->columns = columns, block->is_used = is_used;
    for (const FoldModel *f = fit->folds; f < fit->folds + sample->fold_count; f++)
        for (const OutcomeTerm *t = f->model.terms; t < f->model.terms + f->model.count; t++)
            for (int k = 0; k < t->count; k++)
                is_used[t->factors[k].column] = true;
    for (int i = 0; i < BLOCK_ROWS && predictors->arm_column >= 0; i++)
        columns[predictors->arm_column * BLOCK_ROWS + i] = (float)p.as_arm;
    for (int64_t first = 0; first < sample->study->arms[p.arm].rows->rows.count;
         first += BLOCK_ROWS) {
        load_block(fit, &p, first, block);
        apply_folds(fit, &p, block);
        for (int k = 0; k < block->count; k++)
            fits[first + block->order[k]] = block->fits[k];
        if (p.sums_held_back && block->was_limited)
            add_held_back(fit, &p, block);
        if (p.weigh)
            fixed_sums_carry(p.sums, block->count);
    }
    return STATUS_OK;
}

// `means` are those of the fold's terms in the arm, from which its constant measures them.
static void find_pulls(const CrossFit *fit, int fold, const double *means, const double *sums,
                       float *pulls) {
    const OutcomeSample *sample = fit->sample;
    const OutcomeModel *model = &fit->folds[fold].model;
    double direction[MAX_MODEL_TERMS];
    float coefficients[MAX_MODEL_TERMS];
    for (int j = 0; j < model->count; j++)
        direction[j] = sums[1 + j] - sums[0] * means[j];
    model_pulls(model, &fit->precisions[fold], direction);
    for (int j = 0; j < model->count; j++)
        coefficients[j] = (float)direction[j];
    combine(sample, model, coefficients, pulls);
    for (int a = 0; a < sample->study->arm_count; a++) {
        const double mean = mean_in_arm(fit, fold, a, pulls);
        for (int i = sample->starts[a]; i < sample->starts[a + 1]; i++)
            pulls[i] =
                learns_from(fit, fold, i) ? (float)(units_of(sample, i) * (pulls[i] - mean)) : 0;
    }
}

Status cross_fit_pulls(Comm comm, const CrossFit *fit, int arm, const double *sums, float *pulls) {
    const OutcomeSample *sample = fit->sample;
    const int64_t count = sample->count, folds = sample->fold_count;
    const int first = sample->starts[arm], end = sample->starts[arm + 1];
    SCOPED_ARENA(scratch);
    float *of_folds = ARENA_ARRAY(&scratch, float, (2 * folds * count));
    float *values = ARENA_ARRAY(&scratch, float, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int fold = 0; fold < folds; fold++) {
        if (rank_of(comm, fit, fold) != comm.rank)
            continue;
        const OutcomeModel *model = &fit->folds[fold].model;
        double means[MAX_MODEL_TERMS];
        for (int j = 0; j < model->count; j++) {
            model_term_evaluate(model, j, sample_rows(sample, first, end), values + first);
            means[j] = mean_in_arm(fit, -1, arm, values);
        }
        for (int64_t at = fold; at < 2 * folds; at += folds)
            find_pulls(fit, fold, means, sums + at * TERM_SUMS, of_folds + at * count);
    }
    comm_reduce_all(comm, of_folds, 2 * folds * count, MPI_UINT32_T, MPI_BOR);
    memset(pulls, 0, 2 * count * sizeof *pulls);
    for (int64_t at = 0; at < 2 * folds; at++)
        for (int64_t i = 0; i < count; i++)
            pulls[at / folds * count + i] += of_folds[at * count + i];
    return STATUS_OK;
}
