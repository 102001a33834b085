// The constants were set on the tuning half of docs/benchmarks/monitor.md.
#include "monitor/calibration.h"

#include "base/order.h"
#include "boost/losses.h"
#include "stats/clusters/census.h"
#include "stats/sample.h"

// The places of the terms. The full model has the curve's, then the trees', and then the bins'.
enum { CONSTANT, SLOPE, FIRST_KNOT, TREES = FIRST_KNOT + CURVE_KNOTS, FIRST_BIN };

// With more classes or fewer rows, the curve is all.
enum { MAX_CORRECTED_CLASSES = 16, MIN_CORRECTED_ROWS = 300, KNOT_ROWS = 8192 };

typedef struct {
    double line, knot, trees, bin;
} Ridges;

static const Ridges of_classes = {0.05, 2, 1, 200}, of_errors = {0.05, 3, 1, 10000};

static const double largest_odds = 14, largest_error = 64;

static bool has_classes(const ScoredTable *table) {
    return table->scoring->classes > 0;
}

// Where a row lies along the curve.
static double place_of(const Calibration *calibration, const ScoredTable *table, int64_t row) {
    const double score = scores_of(table, row)[has_classes(table) ? calibration->outcome : 0];
    return has_classes(table) ? clip(log(score / (1 - score)), -largest_odds, largest_odds)
                              : (score - calibration->centre) / calibration->scale;
}

// A line, and on it a height at each knot. Beyond the knots, a regression's errors stay level.
static void add_curve(const Calibration *calibration, double place, RowTerms *terms) {
    const double *knots = calibration->knots;
    const int last = calibration->knot_count - 1;
    const double within = clip(place, knots[0], knots[last]);
    terms->count = 0;
    terms->offset = 0;
    terms_add(terms, CONSTANT, 1);
    terms_add(terms, SLOPE, calibration->curve.is_logistic ? place : within);
    int below = 0;
    while (below < last - 1 && within > knots[below + 1])
        below++;
    if (last == 0)
        return;
    const double share = (within - knots[below]) / (knots[below + 1] - knots[below]);
    terms_add(terms, FIRST_KNOT + below, 1 - share);
    terms_add(terms, FIRST_KNOT + below + 1, share);
}

static double curve_at(const Calibration *calibration, double place) {
    RowTerms terms;
    add_curve(calibration, place, &terms);
    return linear_score(&calibration->curve, &terms);
}

// For classes a bin has two terms, since a model may be too sure there as well as too high.
static int terms_in_bin(const Calibration *calibration) {
    return 1 + calibration->curve.is_logistic;
}

static int used_bins(const BinMapper *mapper) {
    return present_bins(mapper) + 1;
}

// `bins` has one for each of the calibration's columns.
static void add_all_terms(const Calibration *calibration, double place, float of_curve,
                          float of_trees, const uint8_t *bins, RowTerms *terms) {
    add_curve(calibration, place, terms);
    // A few huge errors would set the trees' coefficient, so for errors it is 1.
    terms->offset = of_curve;
    if (calibration->curve.is_logistic)
        terms_add(terms, TREES, of_trees);
    else
        terms->offset += calibration->tree_unit * of_trees;
    const int each = terms_in_bin(calibration);
    const double lean = each > 1 ? 2 * logistic(of_curve) - 1 : 0;
    for (int k = 0; k < calibration->column_count; k++) {
        const int last = used_bins(&calibration->profiler->mappers[calibration->columns[k]]) - 1,
                  at = calibration->places[k] + each * (int)min_i64(bins[k], last);
        terms_add(terms, at, 1);
        if (each > 1)
            terms_add(terms, at + 1, M_SQRT2 * lean);
    }
}

static void pick_bins(const Calibration *calibration, const ProfileTile *tile, int row,
                      uint8_t *bins) {
    for (int k = 0; k < calibration->column_count; k++)
        bins[k] = tile_column(tile->bins, calibration->columns[k])[row];
}

// By their cells, equal rows share a fold, and the order of the rows does not matter.
static uint8_t fold_of(const ScoredTable *table, int fold, int64_t row, const float *cells) {
    fold = fold == FOLD_BY_WINDOW ? table->windows[row] : fold;
    const uint32_t number = fold >= 0 ? (uint32_t)fold : cells_hash(cells, table->cells.width);
    return (uint8_t)(number % CALIBRATION_FOLDS);
}

// Each row gets the trees that did not see its fold. Their mean would be less noisy than what the
// last regression was fitted to.
static void score_by_trees(const Calibration *calibration, const ProfileTile *tile,
                           const uint8_t *folds, uint8_t *room, float *scores) {
    for (int fold = 0; fold < CALIBRATION_FOLDS; fold++) {
        if (!memchr(folds, fold, tile->count))
            continue;
        float own[BINNED_TILE];
        forest_scores(&calibration->forests[fold], tile->cells,
                      calibration->profiler->encoder->source_count, tile->count, room, own);
        for (int i = 0; i < tile->count; i++)
            scores[i] = folds[i] == fold ? own[i] : scores[i];
    }
}

// For this rank's rows of the reference.
typedef struct {
    const CalibrationPlan *plan;
    Calibration *calibration;
    float *outcomes, *of_curve, *of_trees;
    uint8_t *folds, *bins;
} Fitting;

static void describe_for_curve(const void *context, int64_t row, RowTerms *terms) {
    const Fitting *fitting = context;
    add_curve(fitting->calibration, place_of(fitting->calibration, fitting->plan->table, row),
              terms);
}

static void describe_in_full(const void *context, int64_t row, RowTerms *terms) {
    const Fitting *fitting = context;
    const Calibration *calibration = fitting->calibration;
    add_all_terms(calibration, place_of(calibration, fitting->plan->table, row),
                  fitting->of_curve[row], fitting->of_trees[row],
                  fitting->bins + row * calibration->column_count, terms);
}

static Status fit_linear(Comm comm, const Fitting *fitting, Arena *arena, LinearModel *model) {
    const Ridges kinds = model->is_logistic ? of_classes : of_errors;
    double ridges[MAX_LINEAR_TERMS];
    for (int k = 0; k < model->order; k++)
        ridges[k] = k < FIRST_KNOT ? kinds.line
                    : k < TREES    ? kinds.knot
                    : k == TREES   ? kinds.trees
                                   : kinds.bin;
    const LinearRows rows = {fitting->plan->table->cells.rows, fitting->outcomes,
                             model->order > TREES ? describe_in_full : describe_for_curve, fitting,
                             ridges};
    return linear_fit(comm, &rows, arena, model);
}

static Status place_knots(Comm comm, const Fitting *fitting) {
    static const double quantiles[CURVE_KNOTS] = {0,   0.001, 0.005, 0.02,  0.1,   0.3, 0.5,
                                                  0.7, 0.9,   0.98,  0.995, 0.999, 1};
    const ScoredTable *table = fitting->plan->table;
    const RowRange rows = table->cells.rows;
    Calibration *calibration = fitting->calibration;
    const int count = (int)min_i64(rows.total, KNOT_ROWS);
    SCOPED_ARENA(scratch);
    double *places = ARENA_ARRAY(&scratch, double, rows.count),
           *sample = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < rows.count; i++)
        places[i] = place_of(calibration, table, i);
    TRY(uniform_sample(comm, (RowSource){rows, sizeof *places, places, NULL},
                       random_key(fitting->plan->seed, "knots"), count, sample));
    int present = 0;
    for (int i = 0; i < count; i++)
        if (!isnan(sample[i]))
            sample[present++] = sample[i];
    sample[0] = present > 0 ? sample[0] : 0;
    sort_values(sample, present);
    double knots[CURVE_KNOTS];
    for (int k = 0; k < CURVE_KNOTS; k++)
        knots[k] = sample[(int)(quantiles[k] * fmax(present - 1, 0))];
    const double spread = (knots[CURVE_KNOTS - 4] - knots[3]) / 4;
    if (!has_classes(table)) {
        calibration->centre = knots[CURVE_KNOTS / 2];
        calibration->scale = spread > 0 ? spread : table->scoring->unit;
    }
    for (int k = 0; k < CURVE_KNOTS; k++)
        if (k == 0 || knots[k] > knots[k - 1])
            calibration->knots[calibration->knot_count++] =
                (knots[k] - calibration->centre) / calibration->scale;
    return STATUS_OK;
}

// The trees of errors fit the curve's residuals, in a unit that suits their steps.
static float label_for_trees(const Fitting *fitting, int64_t row) {
    const Calibration *calibration = fitting->calibration;
    return calibration->curve.is_logistic
               ? fitting->outcomes[row]
               : (float)((fitting->outcomes[row] - fitting->of_curve[row]) /
                         calibration->tree_unit);
}

static void find_offsets(void *context, const int64_t *rows, int count, float *offsets) {
    const Fitting *fitting = context;
    for (int i = 0; i < count; i++)
        offsets[i] = fitting->calibration->curve.is_logistic ? fitting->of_curve[rows[i]] : 0;
}

// `labels` is room for two floats a row.
static Status fit_forest(Job *job, Fitting *fitting, BinnedColumns columns, int fold, float *labels,
                         Arena *arena) {
    const ScoredTable *table = fitting->plan->table;
    const RowRange range = table->cells.rows;
    const RandomKey key = random_subkey(random_key(fitting->plan->seed, "calibration trees"), fold);
    RowDraw draws[2];
    for (int is_held_out = 0; is_held_out < 2; is_held_out++, labels += range.count) {
        for (int64_t i = 0; i < range.count; i++)
            labels[i] =
                (fitting->folds[i] == fold) == is_held_out ? label_for_trees(fitting, i) : NAN;
        draws[is_held_out] = (RowDraw){.cells = &table->cells,
                                       .key = key,
                                       .rate = INFINITY,
                                       .scale = 1,
                                       .labels = labels,
                                       .find_offsets = find_offsets,
                                       .context = fitting,
                                       .held_out = is_held_out ? ALL_HELD_OUT : NONE_HELD_OUT};
    }
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    TRY(binned_rows_create(job, columns, draws, 2, 0, &scratch, &rows));
    const ForestPlan plan = {.rows = rows.total_rows,
                             .is_regression = !has_classes(table),
                             .corrects = true,
                             .loss = has_classes(table) ? logistic_loss()
                                                        : squared_loss((float)largest_error),
                             .key = key};
    Forest forest = forest_alloc(&scratch, plan.rows, 1);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    forest.members = 1;
    if (rows.fitted_weight > 0 && rows.held_out_weight > 0)
        TRY(forest_fit(job, &plan, &rows, &forest, &(ForestProgress){0}));
    // Most of its room is left empty.
    const EnsembleSize size = forest.trees.size;
    Forest *kept = &fitting->calibration->forests[fold];
    *kept = (Forest){ensemble_alloc(arena, columns, size), 1, 1, ARENA_ARRAY(arena, float, 1)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    kept->trees.size = size;
    memcpy(kept->trees.leaves, forest.trees.leaves, size.leaves * sizeof(Leaf));
    return STATUS_OK;
}

// The columns come in the order of what they say about the curve's residuals.
static Status fit_trees(Job *job, Fitting *fitting, Arena *arena) {
    const CalibrationPlan *plan = fitting->plan;
    const RowMatrix *cells = &plan->table->cells;
    SCOPED_ARENA(scratch);
    float *labels = ARENA_ARRAY(&scratch, float, 2 * cells->rows.count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    ExactSum squares = {0};
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const double score = fitting->of_curve[i];
        labels[i] =
            fitting->outcomes[i] - (float)(has_classes(plan->table) ? logistic(score) : score);
        fitting->folds[i] = fold_of(plan->table, plan->fold, i, matrix_rows(cells, i, 1));
        exact_sum_add(&squares, isnan(labels[i]) ? 0 : square(labels[i]));
    }
    comm_sum_exact(job->comm, &squares, 1);
    fitting->calibration->tree_unit =
        fmax(sqrt(exact_sum_value(&squares) / (double)cells->rows.total), 1);
    BinnedColumns all;
    TRY(binned_columns_fit_to_labels(job->comm, cells, labels, 0, plan->profiler->encoder,
                                     random_key(plan->seed, "calibration bins"), arena, &all));
    BinnedColumns used = {0, all.of};
    for (int c = 0; c < all.count; c++)
        if (!plan->is_left_out[all.of[c].source])
            used.of[used.count++] = all.of[c];
    for (int fold = 0; fold < CALIBRATION_FOLDS; fold++)
        TRY(fit_forest(job, fitting, used, fold, labels, arena));
    return STATUS_OK;
}

static void choose_columns(Calibration *calibration) {
    const BinnedColumns columns = calibration->forests[0].trees.columns;
    int *order = &calibration->full.order;
    *order = FIRST_BIN;
    for (int c = 0; c < columns.count && calibration->column_count < MAX_BALANCED_COLUMNS; c++) {
        const int source = columns.of[c].source,
                  terms = terms_in_bin(calibration) *
                          used_bins(&calibration->profiler->mappers[source]);
        if (*order + terms > MAX_LINEAR_TERMS)
            continue;
        calibration->columns[calibration->column_count] = source;
        calibration->places[calibration->column_count++] = *order;
        *order += terms;
    }
}

static Status fit_corrections(Job *job, Fitting *fitting, Arena *arena) {
    const ScoredTable *table = fitting->plan->table;
    const int64_t count = table->cells.rows.count;
    Calibration *calibration = fitting->calibration;
    SCOPED_ARENA(scratch);
    fitting->of_curve = ARENA_ARRAY(&scratch, float, count);
    fitting->of_trees = ARENA_ARRAY(&scratch, float, count);
    fitting->folds = ARENA_ARRAY(&scratch, uint8_t, count);
    fitting->bins = arena_alloc(&scratch, count, MAX_BALANCED_COLUMNS);
    ProfileTile tile = profile_tile_create(calibration->profiler, true, &scratch),
                room = profile_tile_create(calibration->profiler, true, &scratch);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < count; i++)
        if (!isnan(fitting->outcomes[i]))
            fitting->of_curve[i] = (float)curve_at(calibration, place_of(calibration, table, i));
    TRY(fit_trees(job, fitting, arena));
    choose_columns(calibration);
    while (profile_tile_next(calibration->profiler, &table->cells, &tile)) {
        score_by_trees(calibration, &tile, fitting->folds + tile.first, room.bins,
                       fitting->of_trees + tile.first);
        for (int i = 0; i < tile.count; i++)
            pick_bins(calibration, &tile, i,
                      fitting->bins + (tile.first + i) * calibration->column_count);
    }
    return fit_linear(job->comm, fitting, arena, &calibration->full);
}

Status calibration_fit(Job *job, const CalibrationPlan *plan, int outcome, Arena *arena,
                       Calibration *calibration) {
    const ScoredTable *table = plan->table;
    *calibration = (Calibration){.profiler = plan->profiler,
                                 .outcome = outcome,
                                 .scale = 1,
                                 .curve = {.is_logistic = has_classes(table), .order = TREES},
                                 .full = {.is_logistic = has_classes(table)}};
    SCOPED_ARENA(scratch);
    Fitting fitting = {plan, calibration,
                       .outcomes = ARENA_ARRAY(&scratch, float, table->cells.rows.count)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    int64_t labelled = 0;
    for (int64_t i = 0; i < table->cells.rows.count; i++) {
        fitting.outcomes[i] = (float)outcome_of(table, i, outcome);
        labelled += !isnan(fitting.outcomes[i]);
    }
    TRY(place_knots(job->comm, &fitting));
    TRY(fit_linear(job->comm, &fitting, arena, &calibration->curve));
    const bool is_corrected = comm_sum_i64(job->comm, labelled) >= MIN_CORRECTED_ROWS &&
                              table->scoring->classes <= MAX_CORRECTED_CLASSES;
    return is_corrected ? fit_corrections(job, &fitting, arena) : STATUS_OK;
}

void calibration_apply(const Calibration *calibration, const CalibratedTile *rows, float *scores,
                       int64_t *sums) {
    const ProfileTile *tile = rows->tile;
    const int64_t width = rows->table->cells.width;
    const bool is_corrected = calibration->full.order > 0;
    uint8_t folds[BINNED_TILE], bins[MAX_BALANCED_COLUMNS];
    float of_trees[BINNED_TILE] = {0};
    for (int i = 0; i < tile->count && is_corrected; i++)
        folds[i] = fold_of(rows->table, rows->fold, tile->first + i, tile->cells + i * width);
    if (is_corrected)
        score_by_trees(calibration, tile, folds, rows->tree_bins, of_trees);
    for (int i = 0; i < tile->count; i++) {
        const double place = place_of(calibration, rows->table, tile->first + i);
        scores[i] = NAN;
        if (isnan(place))
            continue;
        RowTerms terms;
        add_curve(calibration, place, &terms);
        scores[i] = (float)linear_score(&calibration->curve, &terms);
        if (is_corrected && !rows->is_strange[i]) {
            pick_bins(calibration, tile, i, bins);
            add_all_terms(calibration, place, scores[i], of_trees[i], bins, &terms);
            scores[i] = (float)linear_score(&calibration->full, &terms);
        }
        const double mean = calibration->curve.is_logistic ? logistic(scores[i]) : 0,
                     steps = TERM_STEPS * (calibration->curve.is_logistic ? mean * (1 - mean) : 1);
        for (int k = 0; k < terms.count; k++)
            sums[terms.places[k]] += (int64_t)(steps * terms.values[k]);
    }
}

double calibration_leverage(const Calibration *calibration, const int64_t *sums) {
    const LinearModel *model =
        calibration->full.order > 0 ? &calibration->full : &calibration->curve;
    double gradient[MAX_LINEAR_TERMS] = {0};
    for (int k = 0; k < model->order; k++)
        gradient[k] = (double)sums[k] / TERM_STEPS;
    return sums[CONSTANT] > 0 ? linear_variance(model, gradient) / gradient[CONSTANT] : 0;
}
