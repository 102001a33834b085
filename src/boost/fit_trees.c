// Gradient boosting.
#include "boost/stage.h"

#include "boost/tune.h"
#include "tree/grow.h"

enum { TREE_LEAVES = 64, MIN_WINDOW = 6, MAX_TREES = 2000 };

double trees_bytes(int columns) {
    return grower_bytes(columns, TREE_LEAVES);
}

// Boosting ends when a window of trees, which grows with their number, has gained next to nothing.
static bool has_stalled(StageState *state) {
    if (state->step - state->marked_step <
        fmax(TUNE(T_MINW, 10), state->marked_step / TUNE(T_WINDOW, 5)))
        return false;
    const double gain = state->marked_loss - state->best_loss;
    state->marked_step = state->step;
    state->marked_loss = state->best_loss;
    return gain < fmax(TUNE(T_STOP, 0.004) * (state->first_loss - state->best_loss), 0.5);
}

static Status boost(const Stage *stage, TreeShape shape, int trial_trees) {
    const Descent *descent = stage->descent;
    const Slots all = {0, SLOT_COUNT};
    Ensemble *ensemble = stage->ensemble;
    StageState *state = stage->state;
    int64_t *size = &ensemble->size.leaves;
    SCOPED_ARENA(scratch);
    Grower *grower;
    TRY(grower_create(descent, shape, &scratch, &grower));
    if (state->step == 0)
        state->best_size = (double)*size;
    const double limit = stage->is_trial ? trial_trees : MAX_TREES;
    while (state->step < limit && *size + shape.max_leaves <= ensemble->room.leaves &&
           !has_stalled(state)) {
        Leaf *tree = ensemble->leaves + *size;
        Random random = random_stream(stage->key, (uint64_t)state->step++);
        grow_tree(grower, &random, tree);
        *size += tree_size(tree);
        descent_add(descent, all, tree_add, tree, 1);
        const double loss = descent_loss(descent);
        if (loss < state->best_loss) {
            state->best_loss = loss;
            state->best_size = (double)*size;
        }
        TRY(stage_step(stage, state->step / (state->step + 100)));
    }
    TRACE("  trees %g leaves %g\n", state->step, state->best_size);
    for (int64_t at = (int64_t)state->best_size; at < *size; at += tree_size(ensemble->leaves + at))
        descent_add(descent, all, tree_add, ensemble->leaves + at, -1);
    *size = (int64_t)state->best_size;
    return STATUS_OK;
}

static double row_share(const Stage *stage) {
    return clip(TUNE(T_ROWS, 2e6) / stage->descent->rows->total_rows, TUNE(T_MINSHARE, 0.25), 1);
}

// For a faint signal in many rows. The lasso keeps a leaf at 0 unless its sum is large.
Status fit_small_trees(const Stage *stage) {
    const double share = row_share(stage), weight = share * stage->descent->rows->fitted_weight;
    const TreeShape shape = {.max_leaves = (int)TUNE(T_LEAVES, 8),
                             .row_share = share,
                             .column_share = TUNE(T_COLS, 1),
                             .rate = TUNE(T_RATE, 0.7),
                             .rule = {.lasso = TUNE(T_LASSO, 0.15) * sqrt(weight),
                                      .ridge = 2,
                                      .min_curvature = 1,
                                      .price = TUNE(T_PRICE, 0),
                                      .level_price = TUNE(T_LEVEL, 0.4)}};
    return boost(stage, shape, (int)TUNE(T_TRIAL, 20));
}

// For a strong signal with much detail, as between real places or years.
Status fit_deep_trees(const Stage *stage) {
    const TreeShape shape = {.max_leaves = (int)TUNE(D_LEAVES, 64),
                             .row_share = row_share(stage) * TUNE(D_ROWS, 1),
                             .column_share = TUNE(D_COLS, 0.6),
                             .rate = stage->is_trial ? 0.5 : TUNE(D_RATE, 0.2),
                             .rule = {.ridge = TUNE(D_RIDGE, 1),
                                      .min_curvature = TUNE(D_MINH, 0.2),
                                      .price = TUNE(D_PRICE, 0),
                                      .level_price = TUNE(D_LEVEL, 0.2)}};
    return boost(stage, shape, (int)TUNE(D_TRIAL, 8));
}
