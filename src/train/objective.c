#include "train/objective.h"

Status objective_allocate(Arena *arena, const NetworkSpec *spec, const MatchingPlan *matching,
                          int64_t train_batch, int64_t test_batch, Objective *objective) {
    const Comm comm = objective->comm;
    const bool matches = matching->kind != MATCH_NOTHING;
    const int64_t rows = range_of_rank(comm, train_batch).count +
                         (matches ? range_of_rank(comm, test_batch).count : 0);
    objective->pass = pass_create(arena, spec, rows);
    objective->sum = learner_sum_create(comm, arena, spec);
    objective->inputs = ARENA_ARRAY(arena, float, rows * objective->layout->width);
    objective->output_gradient =
        ARENA_ARRAY(arena, float, (rows * network_spec_width(spec, spec->layer_count - 1)));
    TRY(comm_agree(comm, arena_status(arena)));
    if (!matches)
        return STATUS_OK;
    return matching_create(comm, arena, matching, spec, train_batch, test_batch,
                           &objective->matching);
}

void objective_set_batch(Objective *objective, const Batch *train, Mask mask, const Batch *test) {
    const InputLayout *layout = objective->layout;
    objective->train = *train;
    objective->test = *test;
    layout_expand_masked(layout, train->values, train->rows.count, mask, objective->inputs);
    if (objective->matching)
        layout_expand(layout, test->values, test->rows.count,
                      objective->inputs + train->rows.count * layout->width);
}

Losses objective_gradient(Objective *objective, NetworkLearner *predictor, double lambda) {
    const Batch *train = &objective->train, *test = &objective->test;
    const NetworkSpec *spec = &predictor->network.spec;
    const int last = spec->layer_count - 1;
    const bool matches = objective->matching && lambda > 0;
    const float *outputs = network_forward(&predictor->network, objective->pass, objective->inputs,
                                           train->rows.count + (matches ? test->rows.count : 0));
    // The test rows' part of output_gradient is never written, and stays zero.
    const LabelledOutputs labelled = {.rows = train->rows.count,
                                      .width = (int)network_spec_width(spec, last),
                                      .outputs = outputs,
                                      .targets = train->targets,
                                      .weights = train->weights};
    const double task = task_loss(objective->loss, labelled,
                                  1 / (objective->mean_weight * (double)train->rows.total),
                                  objective->output_gradient);
    OutputGradients gradients = {0};
    gradients.at[last] = objective->output_gradient;
    const double mmd2 = matches ? matching_evaluate(objective->matching, objective->pass, train,
                                                    test, lambda, &gradients)
                                : 0;
    return (Losses){learner_backward(objective->sum, predictor, objective->pass, &gradients, task),
                    mmd2};
}
