// The constants were set on the tuning half of docs/benchmarks/natural-models.md.
#include "boost/fit_forest.h"

#include "base/exponential.h"
#include "tree/grow.h"

enum {
    MOST_LEAVES = 48,
    MAX_ROUNDS = 5000,
    MAX_MEMBERS = 4,
    UNWATCHED_ROUNDS = 200,
    USUAL_ROUNDS = 300
};

// Boosting ends when a window of rounds takes less than this share off the held-out loss. A window
// has at least so many rounds, or this share of them all.
static const double MIN_FALL = 0.001, MIN_WINDOW = 25, WINDOW_SHARE = 0.15;

// A few held-out draws may all lie near the mean, so they cannot end boosting before the rates of
// its rounds add up to this.
static const double MIN_PATH = 3;

// A log loss counts as at least this, since classes that lie apart would take it to 0.
static const double SURE_LOSS = 0.2;

// For each level, of a split that sorts a category's levels.
static const double LEVEL_PRICE = 0.5;

// A tree of a huge table sees so many rows. Each takes other ones.
static const double TREE_ROWS = 2e6;

// A table below this size has later members, and so has one that lost whole clusters to the
// held-out rows. Together they pass over at most so many cells.
static const double SMALL_ROWS = 65536, SPARE_CELLS = 2e9;

int64_t forest_curve_round(int point) {
    return point +
           llround(pow(MAX_ROUNDS - FOREST_CURVE_POINTS, point / (FOREST_CURVE_POINTS - 1.0)));
}

static int most_leaves(double rows) {
    return (int)clip(0.16 * sqrt(rows), 6, MOST_LEAVES);
}

static int64_t leaf_room(double rows, int outputs) {
    const double trees = fmin(MAX_ROUNDS, fmax(rows / 2, 1000)) * outputs;
    return (int64_t)fmin(trees * most_leaves(rows), MAX_STORED_LEAVES);
}

static TreeShape tree_shape(const ForestPlan *plan) {
    const double curvature = plan->loss.max_curvature;
    return (TreeShape){.max_leaves = most_leaves(plan->rows),
                       .row_share = fmin(TREE_ROWS / plan->rows, 0.8),
                       .column_share = 0.6,
                       .favours_first = true,
                       .rate = clip(0.05 * pow(plan->rows / 1e4, 0.35), 0.05, 0.25),
                       .rule = {.ridge = 30 * curvature, .min_curvature = 5 * square(curvature)}};
}

Forest forest_alloc(Arena *arena, double rows, int outputs) {
    const EnsembleSize room = {.leaves = leaf_room(rows, outputs)};
    return (Forest){.trees = ensemble_alloc(arena, (BinnedColumns){0}, room),
                    .outputs = outputs,
                    .starts = ARENA_ARRAY(arena, float, outputs)};
}

static bool ends_a_tree(const Forest *forest, double leaves) {
    return leaves >= 0 && leaves <= (double)forest->trees.size.leaves &&
           trees_are_valid(forest->trees.leaves, (int64_t)leaves, forest->trees.columns.count);
}

static bool is_sound(const Forest *forest, const ForestProgress *progress, int width) {
    return ensemble_is_valid(&forest->trees, width) && forest->members >= 0 &&
           forest->members <= MAX_MEMBERS && progress->finished >= 0 &&
           progress->finished <= forest->members && progress->round >= 0 &&
           progress->round <= MAX_ROUNDS && progress->kept_rounds >= 0 &&
           progress->kept_rounds <= MAX_ROUNDS && ends_a_tree(forest, progress->first_leaf) &&
           ends_a_tree(forest, progress->kept_leaves);
}

Status forest_keep(Job *job, int width, Forest *forest, ForestProgress *progress) {
    Ensemble *trees = &forest->trees;
    TRY(JOB_KEEP_STRUCT(job, "forest/progress", VALUE_DOUBLE, progress));
    TRY(job_keep(job, "forest/members", VALUE_INT32, 1, &forest->members));
    TRY(job_keep_count(job, "forest/size", &trees->size.leaves));
    TRY(job_keep(job, "forest/leaves", VALUE_INT32, trees->room.leaves * (int64_t)sizeof(Leaf) / 4,
                 trees->leaves));
    return job_check_state(job, "forest/progress", is_sound(forest, progress, width));
}

typedef struct {
    Job *job;
    const ForestPlan *plan;
    Forest *forest;
    ForestProgress *progress;
    Descent descent; // of one output at a time
    Spool *scores[MAX_FOREST_OUTPUTS];
    TreeShape shape;
} Boosting;

static void turn_to(Boosting *boosting, int output) {
    boosting->descent.scores = boosting->scores[output];
    boosting->descent.constant = boosting->forest->starts[output];
    boosting->descent.class = output;
}

ISA_BODY void add_in_logarithms(const float *scores, float *totals) {
#pragma omp simd
    for (int i = 0; i < BINNED_TILE; i++) {
        const float gap = fabsf(scores[i] - totals[i]);
        totals[i] = (scores[i] > totals[i] ? scores[i] : totals[i]) +
                    log_1_plus(exponential(gap < 60 ? -gap : -60));
    }
}

ISA_VARIANTS(add_in_logarithms, (const float *scores, float *totals), (scores, totals))

static void total_the_classes(const Boosting *boosting) {
    const Descent *descent = &boosting->descent;
    for (int64_t t = 0; descent->log_totals && t < descent->rows->tile_count; t++) {
        float *totals = spool_edit(descent->log_totals, t, 1);
        memcpy(totals, spool_read(boosting->scores[0], t, 1), BINNED_TILE * sizeof *totals);
        for (int k = 1; k < boosting->forest->outputs; k++)
            ISA_VARIANT(descent->rows->isa, add_in_logarithms)
        (spool_read(boosting->scores[k], t, 1), totals);
    }
}

// From the trees that the member in hand has so far.
static void restore_scores(Boosting *boosting) {
    const Forest *forest = boosting->forest;
    for (int k = 0; k < forest->outputs; k++) {
        turn_to(boosting, k);
        descent_restart(&boosting->descent);
    }
    const Leaf *tree = forest->trees.leaves + (int64_t)boosting->progress->first_leaf;
    for (int64_t number = 0; tree < forest->trees.leaves + forest->trees.size.leaves;
         tree += tree_size(tree)) {
        turn_to(boosting, (int)(number++ % forest->outputs));
        descent_add(&boosting->descent, all_slots(), tree_add, tree, 1);
    }
    total_the_classes(boosting);
}

static double held_out_loss(Boosting *boosting) {
    double loss = 0;
    for (int k = 0; k < boosting->forest->outputs; k++) {
        turn_to(boosting, k);
        loss += descent_loss(&boosting->descent);
    }
    return loss / boosting->descent.rows->held_out_weight;
}

static void add_round(Boosting *boosting, Grower *grower) {
    Ensemble *trees = &boosting->forest->trees;
    ForestProgress *progress = boosting->progress;
    Random random = random_stream(random_subkey(boosting->plan->key, (int64_t)progress->finished),
                                  (int64_t)progress->round++);
    // Chance gains in a squared error grow with the residuals' variance.
    const bool has_variance = boosting->plan->is_regression && progress->best_loss > 0;
    grower_set_level_price(grower, LEVEL_PRICE * (has_variance ? 2 * progress->best_loss : 1));
    for (int k = 0; k < boosting->forest->outputs; k++) {
        Leaf *tree = trees->leaves + trees->size.leaves;
        turn_to(boosting, k);
        grow_tree(grower, &random, tree);
        add_grown_tree(grower, tree);
        trees->size.leaves += tree_size(tree);
    }
    total_the_classes(boosting);
}

static bool has_room(const Boosting *boosting, double rounds) {
    const Forest *forest = boosting->forest;
    return (double)forest->trees.size.leaves +
               rounds * forest->outputs * boosting->shape.max_leaves <=
           (double)forest->trees.room.leaves;
}

static double least_rounds(const Boosting *boosting) {
    return boosting->plan->has_few_judges ? floor(MIN_PATH / boosting->shape.rate) : 0;
}

static void watch(Boosting *boosting) {
    ForestProgress *progress = boosting->progress;
    const bool is_watched = boosting->descent.rows->held_out_weight > 0;
    const double loss = is_watched ? held_out_loss(boosting) : 0;
    if (!is_watched || progress->round <= least_rounds(boosting) || loss < progress->best_loss) {
        progress->best_loss = loss;
        progress->kept_rounds = progress->round;
        progress->kept_leaves = (double)boosting->forest->trees.size.leaves;
    }
    for (int point = 0; point < FOREST_CURVE_POINTS; point++)
        if ((double)forest_curve_round(point) == progress->round)
            progress->curve[point] = loss;
}

static bool has_stalled(const Boosting *boosting) {
    ForestProgress *progress = boosting->progress;
    if (boosting->descent.rows->held_out_weight == 0)
        return progress->round >= UNWATCHED_ROUNDS;
    if (progress->round <= least_rounds(boosting)) {
        progress->marked_round = progress->round;
        progress->marked_loss = progress->best_loss;
    }
    if (progress->round - progress->marked_round <
        fmax(MIN_WINDOW, WINDOW_SHARE * progress->marked_round))
        return false;
    const double fall = progress->marked_loss - progress->best_loss;
    progress->marked_round = progress->round;
    progress->marked_loss = progress->best_loss;
    const double least = boosting->plan->is_regression ? 0 : SURE_LOSS;
    return fall <= MIN_FALL * fmax(progress->best_loss, least);
}

static int count_members(const Boosting *boosting) {
    const BinnedRows *rows = boosting->descent.rows;
    const double rounds = boosting->progress->kept_rounds,
                 cells =
                     rounds * boosting->forest->outputs * rows->total_rows * rows->columns.count;
    const int most =
        boosting->plan->rows < SMALL_ROWS ? MAX_MEMBERS : 1 + boosting->plan->has_few_judges;
    int members = 1;
    while (members < most && members * cells <= SPARE_CELLS && rounds > 0 &&
           has_room(boosting, members * rounds))
        members++;
    return members;
}

static Status grow_first_member(Boosting *boosting) {
    ForestProgress *progress = boosting->progress;
    SCOPED_ARENA(scratch);
    Grower *grower;
    TRY(grower_create(&boosting->descent, boosting->shape, &scratch, &grower));
    restore_scores(boosting);
    if (progress->round == 0)
        watch(boosting);
    while (progress->round < MAX_ROUNDS && has_room(boosting, 1) && !has_stalled(boosting)) {
        add_round(boosting, grower);
        watch(boosting);
        TRY(job_step(boosting->job, progress->round / (progress->round + USUAL_ROUNDS) / 2));
    }
    boosting->forest->trees.size.leaves = (int64_t)progress->kept_leaves;
    boosting->forest->members = boosting->plan->corrects ? 1 : count_members(boosting);
    return STATUS_OK;
}

static Status grow_later_member(Boosting *boosting) {
    ForestProgress *progress = boosting->progress;
    TreeShape shape = boosting->shape;
    shape.sees_held_out = true;
    SCOPED_ARENA(scratch);
    Grower *grower;
    TRY(grower_create(&boosting->descent, shape, &scratch, &grower));
    restore_scores(boosting);
    while (progress->round < progress->kept_rounds && has_room(boosting, 1)) {
        add_round(boosting, grower);
        const double done = progress->finished - 1 + progress->round / progress->kept_rounds;
        TRY(job_step(boosting->job, (1 + done / fmax(boosting->forest->members - 1, 1)) / 2));
    }
    return STATUS_OK;
}

Status forest_fit(Job *job, const ForestPlan *plan, const BinnedRows *rows, Forest *forest,
                  ForestProgress *progress) {
    if (rows->columns.count == 0) {
        progress->finished = forest->members = 1;
        return STATUS_OK;
    }
    SCOPED_ARENA(scratch);
    Boosting boosting = {job, plan, forest, progress, .shape = tree_shape(plan)};
    Descent *descent = &boosting.descent;
    TRY(descent_create(rows, &plan->loss, &scratch, descent));
    descent->offset_share = plan->corrects;
    boosting.scores[0] = descent->scores;
    for (int k = 1; k < forest->outputs; k++)
        boosting.scores[k] = spool_beside(rows, BINNED_TILE * sizeof(float), &scratch);
    if (forest->outputs > 1)
        descent->log_totals = spool_beside(rows, BINNED_TILE * sizeof(float), &scratch);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    while (!forest_is_fitted(forest, progress)) {
        TRY(progress->finished == 0 ? grow_first_member(&boosting) : grow_later_member(&boosting));
        progress->finished++;
        progress->round = 0;
        progress->first_leaf = (double)forest->trees.size.leaves;
    }
    return STATUS_OK;
}

Forest forest_first_member(const Forest *forest, const ForestProgress *progress) {
    Forest first = *forest;
    first.trees.size.leaves = (int64_t)progress->kept_leaves;
    first.members = forest->members > 0;
    return first;
}

EnsembleBytes forest_bytes(double rows, int copies, int width, int outputs, int ranks) {
    const int columns = (int)min_i64(width, MAX_BINNED_COLUMNS);
    const double own = copies * rows / ranks, scores = 4.0 * (outputs + (outputs > 1));
    const double fitting =
        grower_bytes(columns, most_leaves(rows)) + (double)leaf_room(rows, outputs) * sizeof(Leaf);
    return (EnsembleBytes){
        .work =
            fmax(binned_columns_bytes(rows, width), fmax(binned_rows_bytes(own, columns), fitting)),
        .spooled = own * ((double)binned_tile_bytes(columns) / BINNED_TILE + 5 + scores)};
}

Phase forest_forecast(double rows, int copies, int width, int outputs, int ranks) {
    const double cell_seconds = 1e-9, bin_seconds = 2e-9, trees = (double)USUAL_ROUNDS * outputs;
    const double columns = fmin(0.6 * width + 2, 64),
                 bins = most_leaves(rows) * columns * BYTE_BINS;
    const Traffic traffic = {(int64_t)(trees * 3 * log2(most_leaves(rows))),
                             (int64_t)(trees * 8 * bins)};
    return (Phase){.name = "trees",
                   .seconds =
                       trees * (cell_seconds * fmin(copies * rows, TREE_ROWS) * columns / ranks +
                                bin_seconds * bins) +
                       traffic_seconds(traffic, ranks),
                   .traffic = ranks > 1 ? traffic : (Traffic){0}};
}
