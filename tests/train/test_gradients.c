// The composed objectives against a float64 reference, its finite differences, and one rank.
#include "mmd/blocks.h"
#include "toy.h"
#include "train/mask/learned.h"
#include "train/objective.h"

enum { TRAIN_ROWS = 13, TEST_ROWS = 9, ROWS = TRAIN_ROWS + TEST_ROWS, WIDEST = 16 };
static const double lambda = 2.5, mean_weight = 0.5, temperature = 0.4;
static const RandomKey noise_key = {77};

typedef struct {
    TrainingData data;
    TrainPlan plan;
    double loss;
    const float *parameters, *gradient;
    int64_t count;
} Evaluation;

// METHOD_MASK stands for the masker's loss.
static Evaluation *evaluate(Comm comm, Arena *arena, Method method, int classes, int64_t train_rows,
                            int64_t test_rows) {
    Evaluation *result = ARENA_ARRAY(arena, Evaluation, 1);
    TrainingData *data = &result->data;
    const TrainPlan *plan = &result->plan;
    TrainOptions options = toy_options(method);
    if (train_rows > MAX_BLOCK_ROWS)
        options.hidden = (Widths){3, {100, 90, 5}};
    result->data = toy_data(comm, arena, train_rows, test_rows, classes);
    result->plan = toy_plan(comm, arena, &options, data);
    result->plan.predictor.gain = result->plan.masker.learner.gain = 2;
    const Batch train = examples_chunk(&data->train, 0, train_rows);
    const Batch test = examples_chunk(&data->test, 0, test_rows);
    NetworkLearner learner;
    if (method == METHOD_MASK) {
        Masker masker;
        Mask mask;
        ck_assert_ok(
            masker_create(comm, arena, &plan->masker, data, train_rows, test_rows, &masker));
        learner_restart(masker_learner(&masker), (RandomKey){5});
        result->loss = masker_gradient(&masker, noise_key, temperature, &train, &test, &mask);
        learner = *masker_learner(&masker);
    } else {
        Objective objective = {.comm = comm,
                               .layout = &data->layout,
                               .loss = target_loss(&data->target),
                               .mean_weight = mean_weight};
        learner = learner_create(arena, &plan->predictor);
        learner_restart(&learner, (RandomKey){5});
        ck_assert_ok(objective_allocate(arena, &plan->predictor.spec, &plan->matching, train_rows,
                                        test_rows, &objective));
        objective_set_batch(&objective, &train, (Mask){0}, &test);
        const Losses losses = objective_gradient(&objective, &learner, lambda);
        result->loss = losses.task + lambda * losses.mmd2;
    }
    result->parameters = learner.network.parameters;
    result->gradient = learner.gradient;
    result->count = learner.network.parameter_count;
    return result;
}

// Training rows, then test rows.
typedef struct {
    int width;
    double at[ROWS][WIDEST];
} Matrix;

static Matrix inputs_of(const TrainingData *data) {
    Matrix inputs = {.width = TOY_WIDTH};
    const float *bounds = data->layout.bounds;
    for (int64_t i = 0; i < ROWS; i++) {
        const float *cells = i < TRAIN_ROWS ? matrix_rows(&data->train.matrix, i, 1)
                                            : matrix_rows(&data->test.matrix, i - TRAIN_ROWS, 1);
        for (int c = 0; c < TOY_COLUMNS; c++) {
            if (isnan(cells[c]))
                inputs.at[i][5 + c] = 1;
            else if (c < 2)
                inputs.at[i][c] = clip(cells[c], bounds[c], bounds[TOY_WIDTH + c]);
            else
                inputs.at[i][2 + (int)cells[c]] = 1;
        }
    }
    return inputs;
}

static Matrix layer_output(const NetworkSpec *spec, const double *parameters, Matrix in, int last) {
    for (int layer = 0; layer <= last; layer++) {
        Matrix out = {.width = (int)network_spec_width(spec, layer)};
        const double *biases = parameters + (int64_t)in.width * out.width;
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < out.width; j++) {
                double sum = biases[j];
                for (int k = 0; k < in.width; k++)
                    sum += in.at[i][k] * parameters[k * out.width + j];
                out.at[i][j] = spec->layers[layer].relu ? fmax(sum, 0) : sum;
            }
        parameters = biases + out.width;
        in = out;
    }
    return in;
}

static double squared_distance(const Matrix *points, int i, int j) {
    double sum = 0;
    for (int k = 0; k < points->width; k++)
        sum += square(points->at[i][k] - points->at[j][k]);
    return sum;
}

// The total variance is half the mean squared distance.
static Matrix rescaled(Matrix points, double deviation) {
    double variance = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < ROWS; j++)
            variance += squared_distance(&points, i, j) / (2 * ROWS * ROWS);
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < points.width; k++)
            points.at[i][k] *= deviation / sqrt(variance);
    return points;
}

static double unbiased_mmd2(const Bandwidths *bandwidths, const Matrix *factors, int factor_count,
                            const float *weights) {
    double sums[3] = {0}, totals[3] = {0}; // by how many of the pair are test rows
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < i; j++) {
            const double weight =
                (i < TRAIN_ROWS ? weights[i] : 1.0) * (j < TRAIN_ROWS ? weights[j] : 1.0);
            double product = weight;
            for (int f = 0; f < factor_count; f++) {
                double kernel = 0;
                for (int s = 0; s < bandwidths->count; s++)
                    kernel += exp(-squared_distance(&factors[f], i, j) /
                                  (2 * square(bandwidths->sigma[s])));
                product *= kernel;
            }
            sums[(i >= TRAIN_ROWS) + (j >= TRAIN_ROWS)] += product;
            totals[(i >= TRAIN_ROWS) + (j >= TRAIN_ROWS)] += weight;
        }
    return sums[0] / totals[0] - 2 * sums[1] / totals[1] + sums[2] / totals[2];
}

static double row_loss(const double *outputs, int classes, double target) {
    if (classes == 0)
        return square(outputs[0] - target);
    if (classes == 2)
        return log1p(exp(outputs[0])) - target * outputs[0];
    return log(exp(outputs[0]) + exp(outputs[1]) + exp(outputs[2])) - outputs[(int)target];
}

static double predictor_reference(const Evaluation *setup, const double *parameters) {
    const NetworkSpec *spec = &setup->plan.predictor.spec;
    const MatchingPlan *matching = &setup->plan.matching;
    const Examples *train = &setup->data.train;
    const Matrix inputs = inputs_of(&setup->data),
                 outputs = layer_output(spec, parameters, inputs, 3);
    double loss = 0;
    for (int i = 0; i < TRAIN_ROWS; i++)
        if (!isnan(train->targets[i]))
            loss += train->weights[i] / (mean_weight * TRAIN_ROWS) *
                    row_loss(outputs.at[i], setup->data.target.classes.count, train->targets[i]);
    const Matrix hidden[2] = {
        rescaled(layer_output(spec, parameters, inputs, 2), matching->deviation),
        rescaled(layer_output(spec, parameters, inputs, 1), matching->deviation)};
    const Method method = setup->plan.method;
    if (method != METHOD_BASELINE)
        loss += lambda * unbiased_mmd2(&matching->bandwidths, hidden, method == METHOD_JAN ? 2 : 1,
                                       train->weights);
    if (method == METHOD_DAN)
        loss += lambda * unbiased_mmd2(&matching->bandwidths, hidden + 1, 1, train->weights);
    return loss;
}

static double masker_reference(const Evaluation *setup, const double *parameters) {
    const MaskerPlan *plan = &setup->plan.masker;
    const TrainingData *data = &setup->data;
    Matrix points = inputs_of(data);
    const Matrix logits = layer_output(&plan->learner.spec, parameters, points, 1);
    ck_assert_int_eq(plan->column_count, 2);
    for (int i = 0; i < TRAIN_ROWS; i++) {
        Random random = random_stream(noise_key, i);
        for (int h = 0; h < plan->column_count; h++) {
            const InputColumn *column = &data->layout.columns[plan->columns[h]];
            const double rate = masker_needed_rate(data, plan->columns[h]);
            const double u = ((random_word(&random) >> 9) + 0.5) * 0x1p-23;
            const double noisy = logits.at[i][h] + log(rate / (1 - rate)) + log(u / (1 - u));
            const double b = 1 / (1 + exp(-noisy / temperature));
            const double m = b + (1 - b) * points.at[i][column->indicator];
            points.at[i][column->indicator] = m;
            for (int k = 0; k < column->feature_count; k++)
                points.at[i][column->first_feature + k] *= 1 - m;
        }
    }
    return unbiased_mmd2(&plan->bandwidths, &points, 1, data->train.weights);
}

static const struct {
    Method method;
    int classes;
} cases[] = {{METHOD_BASELINE, 0}, {METHOD_REPR, 0}, {METHOD_REPR, 2}, {METHOD_DAN, 0},
             {METHOD_DAN, 3},      {METHOD_JAN, 0},  {METHOD_JAN, 3},  {METHOD_MASK, 0}};

static double largest_of(const float *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(values[i]));
    ck_assert_double_gt(largest, 1e-4);
    return largest;
}

START_TEST(gradient_matches_finite_differences) {
    SCOPED_ARENA(arena);
    const Evaluation *found = evaluate(comm_wrap(MPI_COMM_SELF), &arena, cases[_i].method,
                                       cases[_i].classes, TRAIN_ROWS, TEST_ROWS);
    double (*reference)(const Evaluation *, const double *) =
        cases[_i].method == METHOD_MASK ? masker_reference : predictor_reference;
    double *parameters = ARENA_ARRAY(&arena, double, found->count);
    for (int64_t i = 0; i < found->count; i++)
        parameters[i] = found->parameters[i];
    ck_assert_double_eq_tol(found->loss, reference(found, parameters), 2e-5);
    const double step = 1e-6, largest = largest_of(found->gradient, found->count);
    for (int64_t i = 0; i < found->count; i++) {
        parameters[i] = found->parameters[i] + step;
        const double above = reference(found, parameters);
        parameters[i] = found->parameters[i] - step;
        const double below = reference(found, parameters);
        parameters[i] = found->parameters[i];
        ck_assert_double_eq_tol(found->gradient[i], (above - below) / (2 * step), 2e-5 * largest);
    }
}
END_TEST

static void compare_with_one_rank(Comm comm, int which, int64_t train_rows, int64_t test_rows) {
    SCOPED_ARENA(arena);
    const Method method = cases[which].method;
    const int classes = cases[which].classes;
    const Evaluation *shared = evaluate(comm, &arena, method, classes, train_rows, test_rows);
    const Evaluation *alone =
        evaluate(comm_wrap(MPI_COMM_SELF), &arena, method, classes, train_rows, test_rows);
    ck_assert_double_eq_tol(shared->loss, alone->loss, 2e-6 * fmax(fabs(alone->loss), 1));
    // Rounding grows with the length of a sum.
    const double tolerance =
        5e-6 * sqrt(fmax((double)train_rows / 101, 1)) * largest_of(alone->gradient, alone->count);
    for (int64_t i = 0; i < alone->count; i++)
        if (!(fabsf(shared->gradient[i] - alone->gradient[i]) < tolerance))
            ck_abort_msg("%g for %g", shared->gradient[i], alone->gradient[i]);
}

// On the first 2, 3, ... ranks. The smaller batches leave ranks without rows of one or both tables.
// The largest has blocks that straddle ranks, and a layer so wide that its gradient leaves early.
START_TEST(any_rank_count_gives_the_same_loss_and_gradient) {
    for (int ranks = 2; ranks <= world().size; ranks++) {
        MPI_Comm group;
        MPI_Comm_split(world().mpi, world().rank < ranks, world().rank, &group);
        if (world().rank < ranks) {
            compare_with_one_rank(comm_wrap(group), _i, 101, 67);
            compare_with_one_rank(comm_wrap(group), _i, 1031, 600);
            compare_with_one_rank(comm_wrap(group), _i, 5, 2);
            compare_with_one_rank(comm_wrap(group), _i, 2, 2);
        }
        MPI_Comm_free(&group);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gradient_matches_finite_differences, 0, LENGTH_OF(cases));
    tcase_add_loop_test(tests, any_rank_count_gives_the_same_loss_and_gradient, 0,
                        LENGTH_OF(cases));
}
