// Gradient boosting.
#include "boost/stage.h"

#include "boost/planting.h"
#include "tree/grow.h"

enum { SMALL_LEAVES = 8, DEEP_LEAVES = 64, MAX_TREES = 2000, SMALL_TRIAL = 20, DEEP_TRIAL = 8 };

// Boosting ends when a window of trees adds less than this share to their gain. A window has at
// least so many trees, or this share of them all.
static const double MIN_GROWTH = 0.003, BRIEF_GROWTH = 0.06, MIN_WINDOW = 10, WINDOW_SHARE = 0.2;

// A tree of a huge table sees so many rows, or this share of them. Each takes other ones.
static const double TREE_ROWS = 2e6, MIN_DEEP_SHARE = 0.5, MIN_SMALL_SHARE = 0.25;
static const double TREES_TO_ALL_ROWS = 150;

// Of the small trees, after as many as a trial has.
static const double PLANTED_SHARE = 0.85, PLANTED_PRICE = 3;

// For each deep tree that did not see the held-out rows, so many do.
static const double FINISHING_TREES = 0.15;

double trees_bytes(int columns) {
    return grower_bytes(columns, DEEP_LEAVES);
}

static bool has_stalled(const Stage *stage) {
    StageState *state = stage->state;
    if (state->step - state->marked_step < fmax(MIN_WINDOW, WINDOW_SHARE * state->marked_step))
        return false;
    state->last_gain = state->marked_loss - state->best_loss;
    state->marked_step = state->step;
    state->marked_loss = state->best_loss;
    const double growth = stage->is_brief ? BRIEF_GROWTH : MIN_GROWTH;
    return state->last_gain < fmax(growth * stage_gain(state) + stage->negligible, 0.5);
}

static bool has_room(const Ensemble *ensemble, TreeShape shape) {
    return ensemble->size.leaves + shape.max_leaves <= ensemble->room.leaves;
}

static int count_trees(const Ensemble *ensemble, int least_leaves) {
    int count = 0;
    for (int64_t at = 0; at < ensemble->size.leaves; at += tree_size(ensemble->leaves + at))
        count += tree_size(ensemble->leaves + at) >= least_leaves;
    return count;
}

// Only the first trees, which see the largest effects, can do without most of the rows. A tree that
// is not planted must be free to try splits that only pay with those below them.
static TreeStart start_small_tree(const Ensemble *ensemble, TreeShape shape, Random *random,
                                  Leaf *tree) {
    const int earlier = count_trees(ensemble, 1);
    const bool is_planted = earlier >= SMALL_TRIAL && random_uniform(random) < PLANTED_SHARE;
    return (TreeStart){.size = is_planted ? plant_tree(ensemble, random, tree) : 1,
                       .row_share = clip(earlier / TREES_TO_ALL_ROWS, shape.row_share, 1),
                       .price = is_planted ? PLANTED_PRICE : 0};
}

static void add_tree(const Stage *stage, TreeShape shape, Grower *grower, int64_t number) {
    Ensemble *ensemble = stage->ensemble;
    Leaf *tree = ensemble->leaves + ensemble->size.leaves;
    Random random = random_stream(stage->key, number);
    if (shape.max_leaves == SMALL_LEAVES)
        grow_tree_from(grower, &random, start_small_tree(ensemble, shape, &random, tree), tree);
    else
        grow_tree(grower, &random, tree);
    ensemble->size.leaves += tree_size(tree);
    add_grown_tree(grower, tree);
}

static Status boost(const Stage *stage, TreeShape shape, int trial_trees) {
    Ensemble *ensemble = stage->ensemble;
    StageState *state = stage->state;
    int64_t *size = &ensemble->size.leaves;
    SCOPED_ARENA(scratch);
    Grower *grower;
    TRY(grower_create(stage->descent, shape, &scratch, &grower));
    if (state->step == 0)
        state->best_size = (double)*size;
    while (state->step < (stage->is_trial ? trial_trees : MAX_TREES) && has_room(ensemble, shape) &&
           !has_stalled(stage)) {
        add_tree(stage, shape, grower, (int64_t)state->step++);
        const double loss = descent_loss(stage->descent);
        if (loss < state->best_loss) {
            state->best_loss = loss;
            state->best_size = (double)*size;
        }
        TRY(stage_step(stage, state->step / (state->step + 100)));
    }
    const int64_t kept = (int64_t)state->best_size;
    for (int64_t at = kept; at < *size && !stage->is_trial; at += tree_size(ensemble->leaves + at))
        descent_add(stage->descent, all_slots(), tree_add, ensemble->leaves + at, -1);
    *size = kept;
    return STATUS_OK;
}

static double row_share(const Stage *stage, double least) {
    return clip(TREE_ROWS / stage->descent->rows->total_rows, least, 1);
}

// For a faint signal in many rows. The lasso keeps a leaf at 0 unless its sum stands out. It has a
// limit, since the leaves that many rows call for are thin.
Status fit_small_trees(const Stage *stage) {
    const BinnedRows *rows = stage->descent->rows;
    const TreeShape shape = {.max_leaves = SMALL_LEAVES,
                             .row_share = row_share(stage, MIN_SMALL_SHARE),
                             .column_share = 1,
                             .rate = rows->total_rows > TREE_ROWS ? 0.8 : 0.6,
                             .rule = {.lasso = fmin(0.15 * sqrt(rows->fitted_weight), 70),
                                      .ridge = 2,
                                      .min_curvature = 1,
                                      .level_price = 0.4}};
    return boost(stage, shape, SMALL_TRIAL);
}

// For a strong signal with much detail, as between real places or years.
static TreeShape deep_shape(const Stage *stage) {
    return (TreeShape){.max_leaves = DEEP_LEAVES,
                       .row_share = row_share(stage, MIN_DEEP_SHARE),
                       .column_share = 0.6,
                       .rate = stage->is_trial ? 0.5 : 0.18,
                       .rule = {.ridge = 2, .min_curvature = 0.05, .level_price = 0.2}};
}

Status fit_deep_trees(const Stage *stage) {
    return boost(stage, deep_shape(stage), DEEP_TRIAL);
}

// Deep trees remember their rows, so the held-out ones would otherwise stand apart from the rest.
Status finish_deep_trees(const Stage *stage) {
    const Ensemble *ensemble = stage->ensemble;
    const int deep = count_trees(ensemble, SMALL_LEAVES + 1);
    TreeShape shape = deep_shape(stage);
    shape.sees_held_out = true;
    const int count = shape.row_share < 1 ? 0 : (int)(FINISHING_TREES * deep);
    if (count == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Grower *grower;
    TRY(grower_create(stage->descent, shape, &scratch, &grower));
    for (int t = 0; t < count && has_room(ensemble, shape); t++) {
        add_tree(stage, shape, grower, t);
        TRY(comm_agree(stage->job->comm, job_poll(stage->job, 1)));
    }
    return STATUS_OK;
}
