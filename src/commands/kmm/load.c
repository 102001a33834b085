// From the options to frames, with a plan for their weighing.
#include "commands/kmm/kmm.h"

#include "comm/matrix.h"
#include "commands/kmm/cells.h"
#include "commands/shared/cluster_column.h"
#include "commands/shared/clusters.h"
#include "commands/shared/fingerprints.h"
#include "commands/shared/streaming.h"
#include "kmm/methods.h"
#include "kmm/raking/raking.h"

Status kmm_open(Job *job, KmmResult *result, InputArguments *named) {
    const KmmArguments *arguments = &result->arguments;
    const Names outcomes = arguments->outcomes;
    Inputs *inputs = &result->inputs;
    const char **aside = ARENA_ARRAY(&inputs->arena, const char *, outcomes.count + 2);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    for (int i = 0; i <= outcomes.count; i++)
        aside[i] = i < outcomes.count ? outcomes.names[i] : arguments->treatment;
    *named = arguments->inputs;
    named->set_aside = (Names){outcomes.count + (arguments->treatment != NULL), aside};
    TRY(inputs_open(job, named, inputs));
    const char *strata = arguments->estimate.strata;
    if (strata && inputs->test.path && table_find(&inputs->test, strata) < 0)
        aside[named->set_aside.count++] = strata;
    return study_read_outcomes(job, &arguments->estimate, outcomes, arguments->inputs.categorical,
                               inputs, &result->outcomes);
}

// The most that counted cells are spread into, or 0. The arms are both of the first table.
static int64_t pieces_in(const Inputs *inputs, int side) {
    const bool is_test = side == 1 && inputs->test.path;
    return cells_most_pieces((is_test ? &inputs->test : &inputs->train)->rows.total,
                             inputs->weights[is_test].counted_rows);
}

// Once the encoder is fitted: what all the steps will need.
static Workload workload_of(const Run *run, const KmmPlan *plan, const KmmResult *result) {
    const Inputs *inputs = &result->inputs;
    const Comm planned = {.size = (int)run->planned_ranks};
    const bool matches_means = result->arguments.balance == BALANCE_MEANS;
    const double n = (double)divide_up(inputs->train.rows.total, planned.size),
                 t = (double)divide_up(inputs->test.rows.total, planned.size);
    Workload workload = {.shapes = {frame_shape(&inputs->encoder, &inputs->train),
                                    frame_shape(&inputs->encoder, &inputs->test)},
                         // The weights, and a mark on the rows that the diagnosis samples.
                         .row_bytes = 8 * n + fmax(matches_means ? 8 * n : n, t),
                         .uses_blas = true};
    const RowMatrix features = features_shape(&inputs->encoder, inputs->train.rows);
    RowMatrix sides[] = {features, features};
    sides[0].rows.total = plan->n_train, sides[1].rows.total = plan->n_test;
    const EncodedPair pair = {.encoder = &inputs->encoder, .train = &sides[0], .test = &sides[1]};
    const DiagnosisPlan judging = {.bandwidths = &plan->bandwidths, .is_quick = true};
    workload.work_bytes =
        fmax(fmax(kmm_bytes_needed(plan, planned), diagnosis_bytes(planned, &pair, judging)),
             fmax(result->outcomes.count > 0
                      ? estimates_bytes(study_size(inputs, &result->outcomes,
                                                   result->arguments.inputs.cluster, planned.size))
                      : 0,
                  matches_means ? raking_bytes(0, encoder_level_features(&inputs->encoder)) : 0));
    workload.work_bytes = fmax(workload.work_bytes, inputs_cluster_work_bytes(inputs));
    // The arms have copies of all that a row has. Many of them are copied twice more: one by one,
    // and as the rest of the target.
    const int copies = has_many_arms(&result->treatment) ? 3 : result->treatment.column != NULL;
    workload.row_bytes +=
        (1 + copies) * inputs_cluster_row_bytes(&result->arguments.inputs, inputs, planned.size);
    if (copies > 0) {
        workload.row_bytes += n * (SPLIT_ROW_BYTES + 8 * (1 + result->outcomes.column_count) +
                                   8 * copies * (1 + (inputs->weights[0].values != NULL)));
        if (copies > 1 && result->outcomes.count > 0)
            workload.row_bytes += 8 * n * result->treatment.count;
        workload.spooled_bytes = copies * matrix_bytes(&workload.shapes[0], false);
        workload.work_bytes +=
            2 * result->treatment.count * matrix_bytes(&workload.shapes[0], true) +
            (copies > 1 ? 2 * result->treatment.count * matrix_bytes(&features, true) : 0);
    }
    for (int side = 0; side < 2; side++) {
        const double pieces = (double)divide_up(pieces_in(inputs, side), planned.size);
        workload.row_bytes += 40 * pieces;
        workload.work_bytes += pieces > 0 ? 2 * matrix_bytes(&features, true) : 0;
        workload.spooled_bytes += 4 * pieces * inputs->encoder.source_count;
    }
    const EnsembleBytes learning = weigh_learning_bytes(plan, &pair, planned, true);
    workload.work_bytes = fmax(workload.work_bytes, learning.work);
    workload.spooled_bytes += learning.spooled;
    if (result->groups.count > 0)
        groups_add_workload(result, planned.size, &workload);
    return workload;
}

// The most rows that either table of a solve has.
static void largest_solve(const KmmResult *result, int64_t largest[2]) {
    const Treatment *treatment = &result->treatment;
    int64_t rows[MAX_ARMS] = {0};
    int64_t sizes[MAX_ARMS][2] = {
        {result->inputs.train.rows.total, result->inputs.test.rows.total}};
    for (int a = 0; a < treatment->count; a++)
        rows[a] = treatment->of[a].rows;
    const int count = treatment->column ? treatment_solves(treatment, rows, sizes) : 1;
    largest[0] = largest[1] = 0;
    for (int i = 0; i < 2 * count; i++)
        largest[i % 2] = max_i64(largest[i % 2], sizes[i / 2][i % 2]);
}

static Status encode(Run *run, const InputArguments *named, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    int64_t sizes[2];
    largest_solve(result, sizes);
    // Planned without the width, so that a mistake is refused before the tables are encoded.
    KmmPlan plan;
    TRY(kmm_plan(&result->arguments.kmm, sizes[0], sizes[1], (KmmWidth){0}, &plan));
    if (result->arguments.model && !kmm_gives_model(&plan))
        return REFUSE("--save-model needs --method landmark, or the default method and kernel: "
                      "only those can weigh rows that they never saw");
    if (weighting_method_find(plan.method, plan.kernel)->can_stream) {
        TRY(inputs_fit(job, named, ENCODE_FOR_KERNEL, inputs));
        plan.width = inputs->encoder.feature_count;
        plan.encoder = &inputs->encoder;
        plan.sample_size = plan.n_train = max_i64(plan.n_train, pieces_in(inputs, 0));
        plan.n_test = max_i64(plan.n_test, pieces_in(inputs, 1));
        TRY(streaming_choose(run, named, workload_of(run, &plan, result)));
        TRY(inputs_apply(job, inputs));
    } else {
        TRY(streaming_forgo(job, named, "use the default method and kernel", inputs));
    }
    TRY(inputs_read_clusters(job, named, inputs));
    TRY(study_nest_clusters(job, &result->arguments.estimate, inputs));
    return cluster_column_find(job, named, run->seed, inputs, inputs);
}

Status kmm_load(Run *run, const InputArguments *named, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    const KmmArguments *arguments = &result->arguments;
    if (arguments->treatment)
        TRY(treatment_read(job, &inputs->train, arguments, &inputs->arena, &result->treatment));
    if (named->by)
        TRY(groups_read(job, result));
    TRY(encode(run, named, result));
    TRY(keys_find(job, named, run->seed, &result->outcomes, &result->treatment, inputs,
                  &result->keys));
    return arguments->treatment
               ? treatment_split(job, &result->outcomes, inputs, &result->treatment)
               : STATUS_OK;
}

static Status add_fingerprints_of_0_1(Run *run, const KmmResult *result, json_t *fingerprints) {
    SCOPED(inputs_release) Inputs old = {0};
    Treatment treatment = result->treatment;
    TRY(inputs_read_as_in_0_1(&run->job, &result->inputs, &old));
    if (treatment.column)
        TRY(treatment_split(&run->job, &result->outcomes, &old, &treatment));
    return fingerprints_add_those_of_0_1(run, &old, result->arguments.kmm.bandwidths, fingerprints);
}

Status kmm_plan_weighing(Job *job, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    TRY(weigh_plan(job, &result->arguments.kmm, &inputs->frames[0], &inputs->frames[1],
                   &inputs->arena, &result->weighing));
    result->weighing.matches_means = result->arguments.balance == BALANCE_MEANS;
    result->judged = result->weighing.pair;
    return STATUS_OK;
}

Status kmm_settle(Run *run, KmmResult *result) {
    const Comm comm = run->job.comm;
    Inputs *inputs = &result->inputs;
    const Treatment *treatment = &result->treatment;
    inputs->may_hold_label &= result->outcomes.count == 0;
    TRY(inputs_settle_clusters(&run->job, &result->arguments.inputs, run->seed, inputs));
    keys_settle(&run->job, inputs, &result->keys);
    TRY(kmm_plan_weighing(&run->job, result));
    SCOPED_JSON *fingerprints =
        run_fingerprints(run, &inputs->frames[0].cells, &inputs->frames[1].cells);
    inputs_fingerprint_clusters(comm, inputs, fingerprints);
    const RowSource arms = {inputs->train.rows, sizeof(int), treatment->codes, NULL};
    if (run->checkpoint && has_many_arms(treatment))
        json_object_set_new(fingerprints, "arms", json_hex(rows_fingerprint(comm, arms)));
    if (run->checkpoint && result->groups.count > 0) {
        groups_fingerprint(comm, result, fingerprints);
        keys_fingerprint(comm, inputs, &result->keys, fingerprints);
    }
    if (checkpoint_is_of_0_1(comm, run->checkpoint))
        TRY(add_fingerprints_of_0_1(run, result, fingerprints));
    json_t *settings = kmm_plan_to_json(&result->weighing.plan);
    kmm_add_settings(&result->arguments, settings);
    if (treatment->column)
        json_object_set_new(settings, "estimand",
                            json_string(text_choice(ESTIMAND_NAMES, treatment->estimand).text));
    return run_settle(run, settings, json_incref(fingerprints));
}

void kmm_result_release(KmmResult *result) {
    weights_release(&result->fitted);
    encoder_release(&result->groups.encoder);
    inputs_release(&result->inputs);
}
