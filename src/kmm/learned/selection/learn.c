// Each round looks for new terms in the residuals, lets the evidence choose among those and the
// terms in use, and fits the chosen ones. The first rounds see only a pilot, which is a part of the
// sample. A shift that they find to be rich is left at that, for the terms that all the rows
// choose.
#include "kmm/learned/selection/learn.h"

#include "kmm/learned/selection/evidence.h"
#include "kmm/learned/selection/learner.h"
#include "stats/moments.h"

#include <stdlib.h>
#include <string.h>

enum {
    PILOT_ROWS = 8192, // of each table
    SMALL_TABLE_ROWS = 1000,
    MAX_ROUNDS = 7,
    MAX_LATER_ROUNDS = 3, // on the whole sample, after a pilot's
    DIRECTION_ROUNDS = 3, // in which new directions are sought
    FEW_FEATURES = 24,
    NEW_FEATURES = 128,                  // of the proposals with many features, in a round
    MAX_SELECTED_TERMS = MAX_TERMS - 64, // the rest are for the closing step
    MAX_PLAIN_EVERY_ROUND = 128,
    MAX_PLAIN_SELECTED = 900,
};

// A round that gains less log evidence is the last.
static const double MIN_GAIN = 2, MIN_GAIN_IN_SMALL_PART = 8;

// A model is taken for chance unless its log evidence, net of its terms' costs, is this many times
// the log of the cells over the second. Few rows cannot give a real shift much evidence.
static const double EVIDENCE_PER_LOG_CELLS = 0.7, FEW_CELLS = 5000;

// In deviations. It keeps a far row from getting a runaway weight.
static const float PLAIN_LIMIT = 5;

typedef struct {
    bool seeks_directions, tries_plain, tries_gaussian;
} Round;

typedef struct {
    int count, size;
    Term terms[MAX_TERMS];
} Pool;

static void add_to_pool(const Learner *learner, Pool *pool, Term term, int max_size) {
    const int size = term_size(learner->kernel, &term);
    if (size > 0 && pool->size + size <= min_i64(max_size, MAX_SELECTED_FEATURES) &&
        pool->count < MAX_SELECTED_TERMS && find_term(pool->terms, pool->count, &term) < 0) {
        pool->terms[pool->count++] = term;
        pool->size += size;
    }
}

// The terms on all columns are costly, so they are tried once the sparse ones have had their turn.
static void fill_pool(const Learner *learner, Round round, Pool *pool) {
    const KernelSpec *spec = learner->kernel->spec;
    *pool = (Pool){.count = spec->term_count, .size = learner->design.size};
    memcpy(pool->terms, spec->terms, sizeof pool->terms);
    // A product may be no better than its parts.
    for (const Term *term = spec->terms; term < spec->terms + spec->term_count; term++)
        for (int f = 0; f < term->factor_count && term->factor_count > 1; f++)
            add_to_pool(learner, pool, without_factor(term, f), pool->size + MAX_KNOTS);
    for (int p = 0; p < learner->proposal_count; p++)
        add_to_pool(learner, pool, learner->proposals[p].term, pool->size + 1);
    const int max_size = pool->size + NEW_FEATURES;
    for (int p = 0; p < learner->proposal_count; p++)
        add_to_pool(learner, pool, learner->proposals[p].term, max_size);
    add_to_pool(learner, pool, (Term){.kind = TERM_PLAIN},
                pool->size + (round.tries_plain ? MAX_PLAIN_SELECTED : MAX_PLAIN_EVERY_ROUND));
    if (round.tries_gaussian)
        add_to_pool(learner, pool, (Term){.kind = TERM_GAUSSIAN}, MAX_SELECTED_FEATURES);
}

static int most_evident_first(const void *left, const void *right, void *terms) {
    const int a = *(const int *)left, b = *(const int *)right;
    const float gap = ((const Term *)terms)[b].evidence - ((const Term *)terms)[a].evidence;
    return gap != 0 ? (gap > 0 ? 1 : -1) : a - b;
}

// Takes the model's Hessian from the pool's, where feature k of the model was `sources[k]`.
static void inherit_hessian(Learner *learner, const double *hessian, int64_t pool_size,
                            const int *sources) {
    const int64_t size = learner->design.size;
    for (int64_t j = 0; j < size; j++)
        for (int64_t k = 0; k <= j; k++)
            learner->hessian[j * size + k] = hessian[max_i64(sources[j], sources[k]) * pool_size +
                                                     min_i64(sources[j], sources[k])] /
                                             hessian[0];
}

// The pool's terms that have a variance become the model.
static Status adopt(Learner *learner, Pool *pool, const Design *design, const double *hessian,
                    const double *theta) {
    KernelSpec *spec = learner->kernel->spec;
    int order[MAX_TERMS], count = 0;
    for (int g = 0; g < pool->count; g++)
        if (pool->terms[g].variance > 0)
            order[count++] = g;
    qsort_r(order, count, sizeof *order, most_evident_first, pool->terms);
    spec->term_count = count;
    for (int g = 0; g < count; g++)
        spec->terms[g] = pool->terms[order[g]];
    TRY(logistic_lay_out(learner));
    int sources[MAX_SELECTED_FEATURES] = {0};
    for (int g = 0; g < count; g++)
        for (int k = 0; k < design->layouts[order[g]].size; k++)
            sources[learner->design.layouts[g].first + k] = design->layouts[order[g]].first + k;
    for (int k = 0; k < learner->design.size; k++)
        learner->theta[k] = theta[sources[k]];
    inherit_hessian(learner, hessian, design->size, sources);
    return logistic_fit(learner);
}

// `gain` is how much the choice raised the log evidence, net of the terms' costs.
static Status choose_terms(Learner *learner, Pool *pool, double *gain) {
    SCOPED_ARENA(scratch);
    Design design;
    TRY(design_create(&scratch, learner->kernel, learner->tile, pool->terms, pool->count, &design));
    const int64_t size = design.size;
    double *hessian = arena_alloc(&scratch, size, size * sizeof(double));
    double *b = ARENA_ARRAY(&scratch, double, size), *theta = ARENA_ARRAY(&scratch, double, size);
    TRY(arena_status(&scratch));
    TRY(logistic_derivatives(learner, &design, hessian, b));
    // b = gradient + Hθ, and θ is 0 beyond the terms in use, which lead the pool.
    for (int64_t j = 0; j < size; j++)
        for (int64_t k = 0; k < learner->design.size; k++)
            b[j] += hessian[max_i64(j, k) * size + min_i64(j, k)] * learner->theta[k];
    Costs costs = {0};
    for (int j = 0; j < learner->searched; j++)
        costs.of_variable[j] = variable_cost(learner, j);
    for (int g = 0; g < pool->count; g++)
        costs.of_term[g] = term_cost(learner, &pool->terms[g]);
    TRY(select_terms(&design, hessian, b, &costs, pool->terms, theta, &learner->evidence, gain));
    return adopt(learner, pool, &design, hessian, theta);
}

static Status run_round(Learner *learner, Round round, double *gain) {
    learner->proposal_count = 0;
    TRY(refine_directions(learner));
    if (round.seeks_directions)
        TRY(find_directions(learner));
    TRY(propose_extensions(learner));
    TRY(propose_interactions(learner));
    Pool pool;
    fill_pool(learner, round, &pool);
    TRY(choose_terms(learner, &pool, gain));
    return STATUS_OK;
}

// Then the step on all the rows can add little.
static bool has_small_table(const Learner *learner) {
    return min_i64(learner->train_count, learner->rows.count - learner->train_count) <
           SMALL_TABLE_ROWS;
}

static bool is_rich(const Learner *learner) {
    return learner->design.term_count > MAX_SIMPLE_TERMS && !has_small_table(learner);
}

static Status run_first_rounds(const Job *job, Learner *learner) {
    const double min_gain = learner->is_small_part ? MIN_GAIN_IN_SMALL_PART : MIN_GAIN;
    double gain = INFINITY;
    for (int r = 0; r < MAX_ROUNDS && (r < 2 || (gain > min_gain && !is_rich(learner))); r++) {
        job_progress(job, r / (double)(MAX_ROUNDS + MAX_LATER_ROUNDS));
        const Round round = {.seeks_directions = r < DIRECTION_ROUNDS,
                             .tries_plain = r == 1,
                             .tries_gaussian = r == 1 && (learner->has_all_training_rows ||
                                                          has_small_table(learner))};
        TRY(run_round(learner, round, &gain));
    }
    return STATUS_OK;
}

// A sample that is a small part of its tables gets one round at most, and that only for a kernel
// of a few features. What else it could find, all the rows find better.
static Status run_later_rounds(const Job *job, Learner *learner) {
    const int rounds = !learner->is_small_part                ? MAX_LATER_ROUNDS
                       : learner->design.size <= FEW_FEATURES ? 1
                                                              : 0;
    for (int j = 0; j < learner->searched && rounds > 0; j++)
        bin_variable(learner, j);
    double gain = INFINITY;
    for (int r = 0; r < rounds && gain > MIN_GAIN && !is_rich(learner); r++) {
        job_progress(job, (MAX_ROUNDS + r) / (double)(MAX_ROUNDS + MAX_LATER_ROUNDS));
        const Round round = {.seeks_directions = r == 0,
                             .tries_plain = r == 0 && !learner->is_small_part};
        TRY(run_round(learner, round, &gain));
    }
    return STATUS_OK;
}

static double weight_of(const Learner *learner, int64_t first, int64_t end) {
    double sum = 0;
    for (int64_t i = first; i < end; i++)
        sum += learner->rows.weights[i];
    return sum;
}

static double log_prior_odds(const Learner *learner) {
    return log(weight_of(learner, learner->train_count, learner->rows.count) /
               weight_of(learner, 0, learner->train_count));
}

// The sample's rows are in random order, so those around the border of its two tables serve. A
// pilot must save a third of the rows, and hold its share of their weights.
static void place_pilot(Learner *learner) {
    const int64_t rows = learner->rows.count, border = learner->train_count;
    const int64_t first = max_i64(border - PILOT_ROWS, 0), end = min_i64(border + PILOT_ROWS, rows);
    const bool pays = 3 * (end - first) <= 2 * rows &&
                      weight_of(learner, first, border) > weight_of(learner, 0, border) / 8 &&
                      weight_of(learner, border, end) > weight_of(learner, border, rows) / 8;
    learner->pilot_first = pays ? first : 0;
    learner->pilot_count = pays ? end - first : rows;
}

// Turns to other rows, in which the pilot starts at `pilot_first`.
static void take_rows(Learner *learner, LearnedRows rows, int64_t pilot_first) {
    learner->theta[0] -= log_prior_odds(learner);
    learner->train_count += (int)(pilot_first - learner->pilot_first);
    learner->rows = rows;
    learner->pilot_first = pilot_first;
    learner->theta[0] += log_prior_odds(learner);
    tile_remember(learner->tile, rows);
}

static Status select_all(const Job *job, Learner *learner, const Variable *columns) {
    place_pilot(learner);
    const LearnedRows sample = learner->rows;
    const int64_t first = learner->pilot_first;
    take_rows(learner, learned_rows_part(learner->kernel, sample, first, learner->pilot_count), 0);
    TRY(logistic_evaluate(learner));
    choose_variables(learner, columns);
    TRY(run_first_rounds(job, learner));
    const bool is_last = is_rich(learner) || learner->pilot_count == sample.count;
    if (is_last)
        TRY(refine_directions(learner));
    if (learner->pilot_count == sample.count)
        return STATUS_OK;
    take_rows(learner, sample, first);
    if (is_last)
        return logistic_evaluate(learner);
    TRY(logistic_fit(learner));
    TRY(run_later_rounds(job, learner));
    return refine_directions(learner);
}

// Scales one table's weights to sum to their effective number, which is the evidence that they
// hold.
static double weigh_side(const KernelSample *sample, bool is_test, double *weights) {
    const double *given = sample->rows.weights;
    const int64_t first = is_test ? sample->train_count : 0,
                  end = is_test ? sample->rows.count : sample->train_count;
    double sum = 0, squares = 0;
    for (int64_t i = first; i < end; i++) {
        sum += weights[i] = given ? given[i] : 1;
        squares += square(weights[i]);
    }
    const double effective =
        sample->counted_draws[is_test] > 0
            ? sample->counted_draws[is_test]
            : effective_size(sum, squares) / fmax(sample->design_effects[is_test], 1);
    for (int64_t i = first; i < end; i++)
        weights[i] = sum > 0 ? weights[i] * effective / sum : 1;
    return fmax(effective, 1);
}

// Among so many candidates, chance alone often leaves a term or two that just pay their cost.
static Status drop_if_chance(Learner *learner) {
    const double cells = (double)learner->rows.count * learner->column_count;
    if (learner->design.term_count == 0 ||
        learner->evidence >= EVIDENCE_PER_LOG_CELLS * log(cells / FEW_CELLS))
        return STATUS_OK;
    learner->kernel->spec->term_count = 0;
    TRY(logistic_lay_out(learner));
    learner->theta[0] = log_prior_odds(learner);
    return logistic_evaluate(learner);
}

static void report_fit(Learner *learner, double train_rows, bool has_counts, LogisticFit *fit) {
    float highest = -INFINITY;
    for (int i = 0; i < learner->train_count; i++)
        highest = fmaxf(highest, learner->scores[i]);
    double sum = 0, squares = 0;
    for (int i = 0; i < learner->train_count; i++) {
        const double odds = exp((double)learner->scores[i] - highest),
                     weight = learner->rows.weights[i] * odds;
        sum += weight;
        squares += weight * (has_counts ? odds : weight);
    }
    fit->term_count = learner->design.term_count;
    fit->effective_share = squares > 0 ? effective_size(sum, squares) / train_rows : 1;
    memcpy(fit->theta, learner->theta, learner->design.size * sizeof(double));
    fit->theta[0] -= highest + log(fmax(sum, 1e-300) / train_rows);
}

static void learner_release(Learner *learner) {
    arena_release(&learner->model_arena);
    arena_release(&learner->arena);
}

double learning_bytes(double rows, int width) {
    const double size = 350 + (width <= MAX_PLAIN_SELECTED ? width : 0);
    return rows * (5 * MAX_SEARCHED + 64 + 4 * LEARNED_LANDMARKS) + size * (20 * size + 5000) +
           400.0 * width + tile_bytes(width);
}

Status learn_kernel(const Job *job, const KernelSample *sample, LearnedKernel *kernel,
                    LogisticFit *fit) {
    const int64_t rows = sample->rows.count;
    SCOPED(learner_release)
    Learner learner = {.kernel = kernel,
                       .rows = sample->rows,
                       .train_count = sample->train_count,
                       .has_all_training_rows = sample->has_all_training_rows,
                       .is_small_part = sample->is_small_part};
    Arena *arena = &learner.arena;
    double *weights = ARENA_ARRAY(arena, double, rows);
    learner.rows.weights = weights;
    learner.tile = tile_create(arena, kernel);
    learner.spreads = ARENA_ARRAY(arena, float, kernel->width);
    learner.bins = ARENA_ARRAY(arena, Bins, MAX_SEARCHED);
    learner.row_bins = arena_alloc(arena, MAX_SEARCHED, rows);
    learner.scores = ARENA_ARRAY(arena, float, rows);
    learner.residuals = ARENA_ARRAY(arena, double, rows);
    learner.curvatures = ARENA_ARRAY(arena, double, rows);
    TRY(arena_status(arena));
    tile_reserve_memory(learner.tile, rows, arena);
    tile_reserve_variables(learner.tile, MAX_SEARCHED, rows, arena);
    TRY(arena_status(arena));
    const double train_rows = weigh_side(sample, false, weights);
    const double test_rows = weigh_side(sample, true, weights);
    kernel->spec->plain_limit = PLAIN_LIMIT;
    TRY(logistic_lay_out(&learner));
    learner.theta[0] = log(test_rows / train_rows);
    TRY(logistic_evaluate(&learner));
    Variable *columns;
    TRY(rank_columns(&learner, sample->encoder, &columns));
    TRY(select_all(job, &learner, columns));
    TRY(drop_if_chance(&learner));
    const bool has_counts = sample->counted_draws[0] > 0;
    report_fit(&learner, train_rows, has_counts, fit);
    fit->effective_share /= has_counts ? 1 : fmax(sample->design_effects[0], 1);
    // What the sample's evidence missed is about as large as its chance gaps, in a table of any
    // size.
    return close_gaps(&learner, sample->encoder,
                      1 / (1 / (fit->effective_share * train_rows) + 1 / test_rows));
}
