#include "commands/train/carry_over.h"

#include "comm/matrix.h"
#include "commands/kmm/weigh.h"
#include "stats/moments.h"
#include "table/array/array.h"

static Status encode(Job *job, const CarriedSamples *samples, Inputs *inputs) {
    Table *tables[] = {&inputs->train, &inputs->test};
    for (int side = 0; side < 2; side++) {
        const ArrayData array = {.element = {.kind = ELEMENT_FLOAT, .bytes = sizeof(float)},
                                 .dimensions = 2,
                                 .sizes = {samples->rows[side], samples->width},
                                 .values = samples->features[side]};
        TRY(table_from_array(job->comm, "a sample", &array, NULL, tables[side]));
    }
    const char *all[MAX_CARRYING_FEATURES], *categories[MAX_CARRYING_FEATURES];
    InputArguments arguments = {.test = "", .keep.names = all, .categorical.names = categories};
    for (int c = 0; c < samples->width; c++) {
        all[arguments.keep.count++] = inputs->train.columns[c].name;
        if (samples->is_category[c])
            categories[arguments.categorical.count++] = all[c];
    }
    TRY(inputs_fit(job, &arguments, ENCODE_FOR_KERNEL, inputs));
    TRY(inputs_apply(job, inputs));
    RowMatrix *first = &inputs->frames[0].cells;
    if (samples->weights) {
        double *weights = ARENA_ARRAY(&inputs->arena, double, first->rows.count);
        TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
        for (int64_t i = 0; i < first->rows.count; i++)
            weights[i] = samples->weights[i];
        weights_normalise(job->comm, first->rows, weights);
        first->weights = weights;
    }
    first->clusters = samples->clusters;
    return samples->clusters ? clusters_measure(job->comm, samples->seed, &inputs->frames[0])
                             : STATUS_OK;
}

static Status estimate(Job *job, const CarriedSamples *samples, const EncodedPair *pair,
                       const Weights *weights, Carried *carried) {
    Outcome each[MAX_CARRIED];
    for (int k = 0; k < MAX_CARRIED; k++)
        each[k] = (Outcome){.name = "loss", .column_name = "loss", .column = k};
    const Outcomes outcomes = {MAX_CARRIED, MAX_CARRIED, each, (double *)samples->outcomes, 0};
    const KmmOutcome *fit = &weights->outcome;
    const bool has_odds = fit->has_rich_terms && fit->log_odds->width > 0;
    const Study study = {.outcomes = &outcomes,
                         .arm_count = 2,
                         .arms = {{.rows = pair->train,
                                   .frame = &pair->frames[0]->cells,
                                   .cells = samples->outcomes,
                                   .weights = weights->values,
                                   .log_odds = has_odds ? &fit->log_odds[0] : NULL},
                                  {.rows = pair->test,
                                   .frame = &pair->frames[1]->cells,
                                   .target_share = 1,
                                   .log_odds = has_odds ? &fit->log_odds[1] : NULL}},
                         .encoder = pair->encoder,
                         .options = &(EstimateOptions){0},
                         .target_left_out = fit->share_left_out,
                         .seed = samples->seed};
    SCOPED_ARENA(scratch);
    Estimates estimates;
    TRY(estimates_compute(job, &study, &scratch, &estimates));
    for (int k = 0; k < MAX_CARRIED; k++) {
        carried->of[k].unweighted = estimates.of[k].unweighted;
        carried->of[k].value = estimates.of[k].value;
        carried->of[k].interval = estimates.of[k].interval;
    }
    return STATUS_OK;
}

Status carry_over(Comm comm, const CarriedSamples *samples, Carried *carried) {
    Job job = {.comm = comm};
    SCOPED(inputs_release) Inputs inputs = {0};
    TRY(encode(&job, samples, &inputs));
    KmmOptions options = kmm_default_options();
    options.seed = samples->seed;
    Weighing weighing = {0};
    SCOPED(weights_release) Weights weights = {0};
    TRY(weigh_plan(&job, &options, &inputs.frames[0], &inputs.frames[1], &inputs.arena, &weighing));
    TRY(weigh(&job, &weighing, &weights));
    carried->unmatched = weights.outcome.share_left_out;
    carried->effective_rows =
        weights_total(comm, weighing.pair.train->rows, weights.values).effective_rows;
    return estimate(&job, samples, &weighing.pair, &weights, carried);
}
