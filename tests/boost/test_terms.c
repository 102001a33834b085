#include "support/binned_toy.h"

#include "boost/losses.h"
#include "boost/perceptron.h"
#include "boost/product.h"
#include "boost/soap.h"
#include "boost/surface.h"

START_TEST(products_are_those_of_float64) {
    enum { ROWS = 11, COLUMNS = 70, DEPTH = 37, STRIDE = 2 * PRODUCT_COLUMNS + 3, SIDE = 40 };
    const bool is_transposed = _i % 2;
    Random random = random_stream(random_key(_i, "product"), 0);
    float a[SIDE * SIDE], b[DEPTH * STRIDE], c[(ROWS + PRODUCT_ROWS) * STRIDE];
    for (int k = 0; k < LENGTH_OF(a); k++)
        a[k] = (float)random_normal(&random);
    for (int k = 0; k < LENGTH_OF(b); k++)
        b[k] = (float)random_normal(&random);
    const Product p = {ROWS, COLUMNS, DEPTH, a, is_transposed ? 1 : SIDE, is_transposed ? SIDE : 1,
                       b,    c,       STRIDE};
    multiply(_i / 2, &p);
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < COLUMNS; j++) {
            double sum = 0;
            for (int k = 0; k < DEPTH; k++)
                sum += (double)a[i * p.row_step + k * p.depth_step] * b[k * STRIDE + j];
            if (!(fabs(c[i * STRIDE + j] - sum) < 2e-5))
                ck_abort_msg("row %d, column %d", i, j);
        }
    }
}

START_TEST(the_logistic_loss_is_that_of_float64) {
    const float scores[] = {-200, -30, -5, -0.7F, 0, 1e-3F, 2, 11, 200};
    enum { COUNT = LENGTH_OF(scores) };
    float labels[COUNT], losses[COUNT], residuals[COUNT], curvatures[COUNT];
    for (int i = 0; i < COUNT; i++)
        labels[i] = (float)_i;
    logistic_loss().values(COUNT, scores, labels, losses);
    logistic_loss().derivatives(COUNT, scores, labels, residuals, curvatures);
    for (int i = 0; i < COUNT; i++) {
        const double score = scores[i], chance = 1 / (1 + exp(-score));
        ck_assert_double_eq_tol(losses[i], log1p(exp(_i ? -score : score)), 1e-5);
        ck_assert_double_eq_tol(residuals[i], _i - chance, 1e-5);
        ck_assert_double_eq_tol(curvatures[i], chance * (1 - chance), 1e-5);
    }
}

// With output weights, since those that it starts with pass nothing back.
static Perceptron *toy_network(Comm comm, int64_t total, Arena *arena, Toy *toy) {
    toy_table(comm, total, arena, toy);
    toy_descent(toy, squared_loss(8), arena);
    Perceptron *network = ARENA_ARRAY(arena, Perceptron, 1);
    perceptron_start(toy->columns, (int[]){0, 1, 2, 3, 4}, random_key(0, "network"), network);
    Random random = random_stream(random_key(0, "output"), 0);
    for (int j = 0; j < UNITS; j++)
        network->weights[j] = (float)(0.1 * random_normal(&random));
    ck_assert(perceptron_is_valid(network, TOY_WIDTH));
    return network;
}

static double loss_after_move(const Toy *toy, const Perceptron *network, const float *direction,
                              float length, Perceptron *moved) {
    *moved = *network;
    for (int k = 0; k < weight_count(network); k++)
        moved->weights[k] += length * direction[k];
    double loss = 0;
    for (Stretch at = {.rows = &toy->rows, .slots = {0, SLOT_COUNT}}; stretch_next(&at);) {
        float scores[BINNED_TILE] = {0};
        perceptron_add(moved, stretch_rows(&at), 1, scores);
        for (int i = at.begin; i < at.end; i++)
            loss += at.tile->weights[i] * square(at.tile->labels[i] - scores[i]) / 2;
    }
    return comm_sum(toy->job.comm, loss);
}

// Layer by layer, along the gradient and along random directions. The rounding allows a few
// percent.
START_TEST(the_networks_gradient_is_that_of_finite_differences) {
    SCOPED_ARENA(arena);
    Toy toy;
    const Perceptron *network = toy_network(world(), 100, &arena, &toy);
    toy.rows.isa = _i;
    Backpropagation *b = backpropagation_create(&toy.descent, &arena);
    Perceptron *moved = ARENA_ARRAY(&arena, Perceptron, 1);
    int64_t *sums = ARENA_ARRAY(&arena, int64_t, MAX_WEIGHTS);
    float *gradient = ARENA_ARRAY(&arena, float, MAX_WEIGHTS);
    backpropagate(b, network, (Slots){0, SLOT_COUNT}, sums);
    comm_reduce_all(world(), sums, weight_count(network), MPI_INT64_T, MPI_SUM);
    gradient_from_sums(b, sums, gradient);
    Random random = random_stream(random_key(_i, "directions"), 0);
    for (int l = 0; l <= HIDDEN_LAYERS; l++) {
        const int first = l < HIDDEN_LAYERS ? layer_start(l) : 0;
        const int count = UNITS * (l == 0 ? network->input_count : l < HIDDEN_LAYERS ? UNITS : 1);
        double norm = 0;
        for (int k = first; k < first + count; k++)
            norm = hypot(norm, gradient[k]);
        for (int is_random = 0; is_random < 2; is_random++) {
            float *direction = ARENA_ARRAY(&arena, float, MAX_WEIGHTS);
            double slope = 0;
            for (int k = first; k < first + count; k++) {
                direction[k] = (float)(is_random ? random_normal(&random) : gradient[k] / norm);
                slope += (double)direction[k] * gradient[k];
            }
            const float step = 2e-3F;
            const double fall = loss_after_move(&toy, network, direction, -step, moved) -
                                loss_after_move(&toy, network, direction, step, moved);
            ck_assert_double_eq_tol(fall / (2 * step), slope, (is_random ? 0.1 : 0.02) * norm);
        }
    }
}

// One rank takes all rows at once, and then all ranks take theirs a few slots at a time.
START_TEST(the_networks_gradient_is_exact_however_the_rows_are_split) {
    SCOPED_ARENA(arena);
    int64_t *totals[2], *sums = ARENA_ARRAY(&arena, int64_t, MAX_WEIGHTS);
    for (int k = 0; k < 2; k++) {
        Toy toy;
        const Perceptron *network =
            toy_network(k ? world() : comm_wrap(MPI_COMM_SELF), 400, &arena, &toy);
        Backpropagation *b = backpropagation_create(&toy.descent, &arena);
        totals[k] = ARENA_ARRAY(&arena, int64_t, MAX_WEIGHTS);
        for (int first = 0, step = k ? 211 : SLOT_COUNT; first < SLOT_COUNT; first += step) {
            backpropagate(b, network, (Slots){first, (int)min_i64(first + step, SLOT_COUNT)}, sums);
            for (int w = 0; w < weight_count(network); w++)
                totals[k][w] += sums[w];
        }
        comm_reduce_all(toy.job.comm, totals[k], MAX_WEIGHTS, MPI_INT64_T, MPI_SUM);
    }
    ck_assert_int_ne(totals[0][layer_start(0)], 0);
    for (int w = 0; w < MAX_WEIGHTS; w++)
        if (totals[0][w] != totals[1][w])
            ck_abort_msg("weight %d", w);
}

// The loss is ½|A W|², where A is far steeper along the sum of the rows than across it. No
// scaling of single weights can mend that.
START_TEST(soap_descends_a_narrow_slanted_valley) {
    enum { ROWS = 7, STEPS = 300 };
    SCOPED_ARENA(arena);
    Soap *soap = ARENA_ARRAY(&arena, Soap, 1);
    Random random = random_stream(random_key(0, "valley"), 0);
    float errors[ROWS][UNITS], moves[ROWS][UNITS];
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < UNITS; j++)
            errors[i][j] = (float)random_normal(&random);
    for (int t = 1; t <= STEPS; t++) {
        for (int j = 0; j < UNITS; j++) {
            float sum = 0;
            for (int i = 0; i < ROWS; i++)
                sum += errors[i][j];
            for (int i = 0; i < ROWS; i++)
                moves[i][j] = -(errors[i][j] + 30 * sum);
        }
        soap_step(_i, soap, t, 1e-8F, ROWS, (float *)moves);
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < UNITS; j++)
                errors[i][j] += 0.1F * (1 - (float)t / STEPS) * moves[i][j];
    }
    double squares = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < UNITS; j++)
            squares += square(errors[i][j]) / (ROWS * UNITS);
    ck_assert_double_lt(squares, 0.01);
}

// A wave along each number, and a step for a level or a missing cell.
static double planted(const Toy *toy, const Grid *grid, int cell) {
    const int places[] = {cell / grid->sizes[1], cell % grid->sizes[1]};
    double value = 1;
    for (int axis = 0; axis < 2 && grid->sizes[axis] > 1; axis++) {
        const BinnedColumn *column = &toy->columns.of[grid->columns[axis]];
        if (column->mapper.is_category)
            value *= places[axis] % 3 - 1;
        else if (has_missing_cells(column) && places[axis] == grid->sizes[axis] - 1)
            value *= -1;
        else
            value *= sin(1 + 5.0 * places[axis] / grid->sizes[axis]);
    }
    return value;
}

// A cell's sum is that of 5 to 15 rows with noise of variance 1. Gives the evidence, and the mean
// squared error of the surface over that of the cells' own means.
static double smooth(const Toy *toy, Smoother *smoother, const Grid *grid, double height, int seed,
                     double *error) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(seed, "surface"), 0);
    const int count = grid_cells(grid);
    GradientSum *sums = ARENA_ARRAY(&arena, GradientSum, count);
    float *cells = ARENA_ARRAY(&arena, float, count);
    double raw = 0, left = 0;
    for (int k = 0; k < count; k++) {
        const double rows = 5 + (double)random_below(&random, 11),
                     noise = random_normal(&random) / sqrt(rows);
        cells[k] = (float)(seed % 2 * random_normal(&random));
        const double residual = rows * (height * planted(toy, grid, k) + noise - cells[k]);
        sums[k] = (GradientSum){llround(residual / toy->descent.residual_step),
                                llround(rows / toy->descent.curvature_step)};
        raw += square(noise);
    }
    const double evidence = smoother_load(smoother, grid, sums, seed % 2 ? cells : NULL);
    smoother_solve(smoother, cells);
    for (int k = 0; k < count; k++)
        left += square(cells[k] - height * planted(toy, grid, k));
    *error = left / raw;
    return evidence;
}

START_TEST(the_smoother_recovers_a_surface_and_finds_none_in_noise) {
    const int pairs[][2] = {{TOY_PLAIN, TOY_NOISE},
                            {TOY_HOLED, TOY_PLAIN},
                            {TOY_CATEGORY, TOY_HOLED},
                            {TOY_PLAIN, TOY_CATEGORY},
                            {TOY_HOLED, TOY_HOLED}};
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), 1000, &arena, &toy);
    toy_descent(&toy, squared_loss(8), &arena);
    Smoother *smoother = smoother_create(&toy.descent, &arena);
    for (int p = 0; p < LENGTH_OF(pairs); p++) {
        const int size = pairs[p][0] == pairs[p][1] ? 200 : 30;
        const Grid grid = grid_on(toy.columns, toy_column(&toy, pairs[p][0]),
                                  toy_column(&toy, pairs[p][1]), (Resolution){size, BYTE_BINS});
        ck_assert(grid_is_valid(&grid, TOY_WIDTH, grid_cells(&grid)));
        for (int seed = 2 * p; seed < 2 * p + 2; seed++) {
            double error;
            ck_assert_double_gt(smooth(&toy, smoother, &grid, 1, seed, &error), 100);
            ck_assert_double_lt(error, 0.35);
            ck_assert_double_lt(smooth(&toy, smoother, &grid, 0, seed, &error), 8);
            ck_assert_double_lt(error, 0.05);
        }
    }
}

void add_tests(TCase *tests) {
    const int isas = (int)isa_chosen() + 1;
    tcase_add_loop_test(tests, products_are_those_of_float64, 0, 2 * isas);
    tcase_add_loop_test(tests, the_logistic_loss_is_that_of_float64, 0, 2);
    tcase_add_loop_test(tests, the_networks_gradient_is_that_of_finite_differences, 0, isas);
    tcase_add_test(tests, the_networks_gradient_is_exact_however_the_rows_are_split);
    tcase_add_loop_test(tests, soap_descends_a_narrow_slanted_valley, 0, isas);
    tcase_add_test(tests, the_smoother_recovers_a_surface_and_finds_none_in_noise);
}
