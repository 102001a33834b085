#include "train/plan.h"

#include "base/text.h"
#include "mmd/blocks.h"
#include "train/detect/align.h"
#include "train/image/image.h"

#include <math.h>
#include <stdio.h>

enum { MIN_DEFAULT_STEPS = 2000, MAX_DEFAULT_VALIDATION_ROWS = 20000, MAX_BATCH_ROWS = 1 << 30 };

enum { MAX_AUTO_VALIDATION_ROWS = 200000 };

// From this size on, auto trains one network in rounds, on all the ranks.
enum { LARGE_ROWS = 65536, ROUNDS = 3, FIRST_ROUND_STEPS = 192, MAX_ROUND_STEPS = 1500 };

TrainOptions train_options_default(void) {
    return (TrainOptions){.method = METHOD_AUTO,
                          .masker = NOT_GIVEN,
                          .optimiser = NOT_GIVEN,
                          .validation = NOT_GIVEN,
                          .lambda = NOT_GIVEN,
                          .group_column = NO_GROUPS,
                          .erased_area = {0.02, 0.4}};
}

static MatchKind match_kind(Method method) {
    static const MatchKind kinds[] = {[METHOD_REPR] = MATCH_LAST_LAYER,
                                      [METHOD_DAN] = MATCH_EACH_LAYER,
                                      [METHOD_JAN] = MATCH_JOINTLY,
                                      [METHOD_HYBRID] = MATCH_LAST_LAYER};
    return kinds[method];
}

bool method_matches(Method method) {
    return match_kind(method) != MATCH_NOTHING;
}

int plan_state_version(const TrainPlan *plan) {
    const MaskerPlan *masker = &plan->masker;
    const bool sums_kernel = plan->lambda > 0 || masker->steps > masker->solo_steps;
    const int64_t rows = max_i64(sums_kernel ? max_i64(plan->batch, plan->test_batch) : 0,
                                 max_i64(masker->solo_batch, masker->solo_test_batch));
    if (plan->has_clusters || rows >= MAX_BLOCK_ROWS)
        return 3;
    return masker->kind == MASKER_PATTERN && masker->column_count > 0 ? 2 : 1;
}

MaskerKind masker_of(const TrainOptions *options, bool has_images) {
    if (options->masker != NOT_GIVEN)
        return options->masker;
    const bool is_free = options->method == METHOD_AUTO || options->masker_only;
    return is_free && !has_images ? MASKER_PATTERN : MASKER_LEARNED;
}

static Bandwidths paper_bandwidths(double factor) {
    Bandwidths bandwidths = {.count = 6};
    for (int i = 0; i < bandwidths.count; i++)
        bandwidths.sigma[i] = ldexp(factor, i);
    return bandwidths;
}

// A column that the test table always has gains nothing from being hidden. But erasing ignores the
// test table, and a convolutional masker also finds occlusions that are black rather than missing.
static void choose_hidden_columns(const TrainingData *data, TrainPlan *plan) {
    MaskerPlan *masker = &plan->masker;
    if (masker->kind == MASKER_PATTERN) {
        masker->columns = masker->patterns.columns;
        masker->column_count = masker->patterns.count;
        return;
    }
    const bool hides_any =
        masker->kind == MASKER_ERASE || (masker->kind == MASKER_LEARNED && plan->arch == ARCH_CNN);
    // Rarer cells are in too few batches to steer a learned mask, which would drift.
    const double rare = masker->kind == MASKER_LEARNED ? 0.005 : 0;
    for (int c = 0; c < data->layout.column_count; c++)
        if (hides_any || (data->test_missing[c] > rare && data->train_missing[c] < 1))
            masker->columns[masker->column_count++] = c;
}

static NetworkSpec mlp(const TrainingData *data, Widths given, Widths fallback, int outputs) {
    const Widths *hidden = given.count > 0 ? &given : &fallback;
    return network_spec_mlp(data->layout.width, hidden->widths, hidden->count, outputs);
}

int64_t most_held_out_rows(int64_t rows) {
    return min_i64(rows / 4, (int64_t)clip((double)rows / 100, MAX_DEFAULT_VALIDATION_ROWS,
                                           MAX_AUTO_VALIDATION_ROWS));
}

// Few clusters show little, so more of them are held out.
static int64_t auto_validation_rows(const RowMatrix *train) {
    const double rows = (double)train->rows.total;
    const double size = cluster_size_of(train), share = rows < 100 * size ? 0.2 : 0.1;
    const double most = fmax((double)most_held_out_rows(train->rows.total),
                             fmin(20 * size, MAX_AUTO_VALIDATION_ROWS));
    return (int64_t)fmin(fmin(rows / 4, most), fmax(share * rows, 500));
}

// The first round is a pass through the rows. Its batch grows with them, so that it suits many
// ranks.
static void set_rounds(int64_t rows, TrainPlan *plan) {
    const double batch = exp2(floor(log2((double)rows / FIRST_ROUND_STEPS)));
    plan->batch = (int64_t)clip(batch, 256, 16384);
    plan->rounds = ROUNDS;
    plan->steps = min_i64(rows / plan->batch, MAX_ROUND_STEPS) * ((1 << plan->rounds) - 1);
    plan->predictor.rate = 0.01;
}

// Each factor of 16 in rows, from 4,096 up, doubles the batch and the layers' width.
static void set_mlp_defaults(const TrainOptions *options, const TrainingData *data,
                             TrainPlan *plan) {
    const double rows = (double)data->train.matrix.rows.total;
    const int growth = 1 << (int)clip(log2(rows / 4096) / 4, 0, 3);
    const int width = 64 * (plan->is_auto && growth > 1 ? (rows < 1e7 ? 2 : 4) : growth);
    plan->batch = 128 * growth;
    plan->steps = (int64_t)clip(10 * rows / (double)plan->batch, MIN_DEFAULT_STEPS, 200000);
    plan->predictor =
        (LearnerPlan){.spec = mlp(data, options->hidden, (Widths){3, {width, width, width / 2}},
                                  target_output_width(&data->target)),
                      .gain = 1,
                      .optimiser = OPTIMISER_ADAM,
                      .rate = 0.005};
    const int last_hidden = plan->predictor.spec.layer_count - 2;
    plan->matching = (MatchingPlan){.layers = {last_hidden, last_hidden - 1},
                                    .deviation = EMBEDDING_DEVIATION,
                                    .bandwidths = paper_bandwidths(1)};
    plan->lambda = 10;
    // Weight decay lets the narrowest network take larger steps.
    if (plan->is_auto && plan->arch != ARCH_CNN) {
        plan->validation_rows = auto_validation_rows(&data->train.matrix);
        plan->predictor.rate *= growth == 1 ? 2 : 1;
        plan->predictor.weight_decay = 0.3;
        if (rows < LARGE_ROWS && plan->arch == ARCH_BLEND)
            plan->steps = MIN_DEFAULT_STEPS;
        if (rows >= LARGE_ROWS && options->steps == 0 && options->epochs == 0 &&
            options->batch == 0)
            set_rounds(data->train.matrix.rows.total, plan);
    }

    MaskerPlan *masker = &plan->masker;
    masker->learner =
        (LearnerPlan){.spec = mlp(data, options->masker_hidden, (Widths){2, {width / 2, width / 2}},
                                  masker->column_count),
                      .gain = 1,
                      .optimiser = OPTIMISER_ADAM,
                      .rate = 0.005};
    masker->min_rate = 0.002;
    masker->first_temperature = 0.5;
    masker->last_temperature = 0.1;
    // Rows of d standardised columns lie about √(2d) apart, so narrow tables need finer bandwidths.
    const double octaves = round(log2(sqrt(data->layout.column_count) / 6));
    masker->bandwidths = paper_bandwidths(exp2(fmin(octaves, 0)));
}

int64_t plan_copied_test_rows(const TrainPlan *plan, const TrainingData *data) {
    enum { MAX_TEST_ROWS = 32768 };
    const bool reads_them = plan->masker.kind == MASKER_SAMPLED;
    return min_i64(data->test.matrix.rows.total, reads_them ? MAX_TEST_ROWS : plan->test_batch);
}

// A batch of this size gives several ranks too little work between their messages. Members then
// cost the ranks nothing but a copy of the table.
static void choose_members(const TrainOptions *options, const TrainingData *data, TrainPlan *plan) {
    enum { MEMBERS = 8, MAX_BATCH = 512, MAX_INPUTS = 1 << 25 };
    const int64_t rows = data->train.matrix.rows.total + plan_copied_test_rows(plan, data);
    const bool can_spread = plan->is_auto && plan->arch != ARCH_CNN && plan->steps > 0 &&
                            plan->rounds == 1 && !masker_learns(&plan->masker) &&
                            plan->batch <= MAX_BATCH &&
                            rows * (data->layout.width + 2) <= MAX_INPUTS;
    int usual = can_spread ? MEMBERS : 1;
    // Columns that were taken for codes must not multiply the time.
    const NetworkSpec *spec = &plan->predictor.spec;
    const double parameters = (double)network_spec_parameters(spec);
    const double for_codes = (double)options->code_features * (double)network_spec_width(spec, 0);
    while (usual > 2 && usual * parameters > 1.3 * MEMBERS * (parameters - for_codes))
        usual /= 2;
    plan->members = plan->arch == ARCH_TREES ? 0
                    : options->members > 0   ? (int)options->members
                                             : usual;
    plan->is_spread = can_spread;
}

static double given_or(double given, double fallback) {
    return given > 0 ? given : fallback;
}

static void apply_to_networks(const TrainOptions *options, TrainPlan *plan) {
    MaskerPlan *masker = &plan->masker;
    if (options->optimiser != NOT_GIVEN)
        plan->predictor.optimiser = masker->learner.optimiser = options->optimiser;
    plan->predictor.rate = given_or(options->rate, plan->predictor.rate);
    masker->learner.rate = given_or(options->masker_rate, masker->learner.rate);
    masker->first_temperature = given_or(options->first_temperature, masker->first_temperature);
    masker->last_temperature = given_or(options->last_temperature, masker->last_temperature);
    if (options->bandwidths.count > 0)
        plan->matching.bandwidths = masker->bandwidths = options->bandwidths;
    if (options->masker_bandwidths.count > 0)
        masker->bandwidths = options->masker_bandwidths;
    if (!method_masks(plan->method))
        masker->column_count = 0;
    const bool has_lambda = options->lambda != NOT_GIVEN;
    plan->lambda = !method_matches(plan->method) ? 0 : has_lambda ? options->lambda : plan->lambda;
    plan->matching.kind = plan->lambda > 0 ? match_kind(plan->method) : MATCH_NOTHING;
    plan->guard = plan->lambda == 0 || options->skips_guard ? GUARD_OFF
                  : has_lambda                              ? GUARD_REPORTS
                                                            : GUARD_DECIDES;
}

static void apply_to_schedule(const TrainOptions *options, const TrainingData *data,
                              TrainPlan *plan) {
    const int64_t rows = data->train.matrix.rows.total;
    if (options->masker_only)
        plan->validation_rows = 0;
    else if (options->validation != NOT_GIVEN)
        plan->validation_rows = min_i64(llround(options->validation * (double)rows), rows - 1);
    plan->fitted_rows = rows - plan->validation_rows;
    const int64_t batch =
        min_i64(options->batch > 0 ? options->batch : plan->batch, MAX_BATCH_ROWS);
    plan->batch = min_i64(batch, plan->fitted_rows);
    plan->test_batch = min_i64(batch, data->test.matrix.rows.total);
    if (options->steps > 0)
        plan->steps = options->steps;
    if (options->epochs > 0)
        plan->steps = (int64_t)clip(
            ceil(options->epochs * (double)plan->fitted_rows / (double)plan->batch), 1, 1e12);

    MaskerPlan *masker = &plan->masker;
    if (options->masker_steps > 0)
        masker->steps = masker->solo_steps = options->masker_steps;
    else if (arch_has_trees(plan->arch)) // which need the masks before they start
        masker->steps = masker->solo_steps = MIN_DEFAULT_STEPS;
    if (masker->solo_steps > 0 && masker->solo_batch == 0)
        masker->solo_batch = masker->solo_test_batch = batch;
    if (options->masker_only) {
        if (masker->solo_steps == 0 || options->steps > 0 || options->epochs > 0)
            masker->solo_steps = plan->steps;
        if (masker->solo_batch == 0 || options->batch > 0)
            masker->solo_batch = masker->solo_test_batch = batch;
        plan->steps = 0;
        masker->steps = masker->solo_steps;
    } else if (masker->steps == 0) {
        masker->steps = masker->solo_steps + plan->steps;
    }
    if (plan->arch == ARCH_TREES) {
        plan->steps = 0;
        plan->predictor.spec = (NetworkSpec){0};
    }
    masker->solo_batch = min_i64(masker->solo_batch, plan->fitted_rows);
    masker->solo_test_batch = min_i64(masker->solo_test_batch, data->test.matrix.rows.total);
    if (!masker_learns(masker))
        masker->steps = masker->solo_steps = masker->solo_batch = masker->solo_test_batch = 0;
}

static Status check_plan(const Job *job, const TrainPlan *plan) {
    if (matched_layer_count(plan->matching.kind) == 2 && plan->matching.layers[1] < 0)
        return REFUSE("--method %s matches two hidden layers; give --hidden at least two widths",
                      method_name(plan->method).text);
    if (plan->steps > 0)
        TRY(network_spec_check(&plan->predictor.spec));
    if (masker_learns(&plan->masker))
        TRY(network_spec_check(&plan->masker.learner.spec));
    if (method_masks(plan->method) && plan->masker.column_count == 0)
        job_note(job, "nothing is masked: the test table has next to no missing cells or unseen "
                      "levels in the columns that the training table fills");
    return STATUS_OK;
}

// Fits the pattern masker, realigns the drifted columns, and looks for more of them. The verdict on
// a model of any method rests on what is found.
static Status survey_tables(Comm comm, TrainingData *data, bool seeks_drift, Arena *arena,
                            TrainPlan *plan) {
    Patterns *patterns = &plan->masker.patterns;
    BinnedPair pair;
    TRY(binned_pair_draw(comm, data, plan->seed, arena, &pair));
    TRY(patterns_fit(comm, data, plan->seed, &pair, arena, patterns));
    if (data->drifted.count > 0) {
        TRY(realignment_fit(comm, data, plan->seed, &pair, data->is_drifted, arena,
                            &data->realignment));
        data->train.matrix = realigned(data->realignment, &data->recorded, arena);
        TRY(comm_agree(comm, arena_status(arena)));
        TRY(binned_pair_draw(comm, data, plan->seed, arena, &pair));
        TRY(patterns_fit(comm, data, plan->seed, &pair, arena, patterns));
    }
    return seeks_drift ? suspicion_find(comm, data, plan->seed, &pair, arena, &plan->suspicion)
                       : STATUS_OK;
}

static Status choose_method(Job *job, const TrainOptions *options, TrainingData *data, Arena *arena,
                            TrainPlan *plan) {
    const bool has_images = layout_is_image(&data->layout), has_model = !options->masker_only,
               must_mask = options->masker != NOT_GIVEN;
    Choice *choice = &plan->choice;
    if (plan->masker.kind == MASKER_PATTERN || (has_model && !has_images)) {
        job_phase(job, has_model ? "choose" : "train the masker");
        TRY(survey_tables(job->comm, data, has_model && !has_images, arena, plan));
    }
    if (!plan->is_auto) {
        snprintf(choice->why, sizeof choice->why, "%s",
                 options->why ? options->why : "--method names it.");
        return STATUS_OK;
    }
    if (has_images)
        TRY(choose_for_images(job->comm, data, must_mask, choice));
    else
        *choice = choose_for_tables(data, &plan->masker.patterns, must_mask);
    plan->method = choice->masks ? METHOD_MASK : METHOD_BASELINE;
    return STATUS_OK;
}

Status plan_make(Job *job, const TrainOptions *options, TrainingData *data, Arena *arena,
                 TrainPlan *plan) {
    *plan = (TrainPlan){
        .method = options->method,
        .seed = options->seed,
        .is_auto = options->method == METHOD_AUTO,
        .rounds = 1,
        .has_clusters = data->train.matrix.clusters,
        .validation_rows = min_i64(data->train.matrix.rows.total / 4, MAX_DEFAULT_VALIDATION_ROWS),
        .masker = {.kind = masker_of(options, layout_is_image(&data->layout)),
                   .columns = ARENA_ARRAY(arena, int, data->layout.column_count),
                   .group_column = options->group_column,
                   .erased_area = {options->erased_area[0], options->erased_area[1]}},
        .arch = options->arch};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(choose_method(job, options, data, arena, plan));
    choose_hidden_columns(data, plan);
    set_mlp_defaults(options, data, plan);
    if (plan->arch == ARCH_CNN)
        image_set_defaults(data, plan);
    if (layout_is_image(&data->layout) && method_masks(plan->method) &&
        masker_learns(&plan->masker))
        TRY(image_bandwidths(job->comm, data, plan->seed, &plan->masker.bandwidths));
    apply_to_networks(options, plan);
    apply_to_schedule(options, data, plan);
    // A longer run decays no more in all.
    plan->predictor.weight_decay /= fmax(1, (double)plan->steps / MIN_DEFAULT_STEPS);
    choose_members(options, data, plan);
    return check_plan(job, plan);
}
