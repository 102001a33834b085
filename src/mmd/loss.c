#include "mmd/loss.h"

#include <math.h>
#include <string.h>

struct MmdLoss {
    Comm comm;
    MmdLossOptions options;
    Kernel *kernel;
    // The whole batch, x before y.
    float *values, *weights, *coefficients;
    double *centre, *sums;
    float *unwanted_gradient;
    int *counts, *starts;
};

Status mmd_loss_create(Comm comm, Arena *arena, const MmdLossOptions *options, MmdLoss **loss) {
    const int64_t rows = options->max_x + options->max_y, width = options->width;
    if (rows * width > INT32_MAX)
        return REFUSE("a batch of %lld rows of %d values is too large; lower --batch",
                      (long long)rows, options->width);
    const int64_t own = divide_up(max_i64(options->max_x, options->max_y), comm.size);
    const MmdLoss made = {
        .comm = comm,
        .options = *options,
        .kernel = kernel_create(arena, &options->bandwidths, options->width),
        .values = ARENA_ARRAY(arena, float, (rows * width)),
        .weights = ARENA_ARRAY(arena, float, rows),
        .coefficients = ARENA_ARRAY(arena, float, rows),
        .centre = ARENA_ARRAY(arena, double, width),
        .sums = ARENA_ARRAY(arena, double, own),
        .unwanted_gradient = ARENA_ARRAY(arena, float, options->split > 0 ? own * width : 0),
        .counts = ARENA_ARRAY(arena, int, comm.size),
        .starts = ARENA_ARRAY(arena, int, comm.size),
    };
    *loss = ARENA_ARRAY(arena, MmdLoss, 1);
    TRY(comm_agree(comm, arena_status(arena)));
    **loss = made;
    return STATUS_OK;
}

static void gather(MmdLoss *loss, int64_t total, int width, const float *own, float *all) {
    const Comm comm = loss->comm;
    for (int rank = 0; rank < comm.size; rank++) {
        const RowRange held = range_of_part(total, rank, comm.size);
        loss->counts[rank] = (int)(held.count * width);
        loss->starts[rank] = (int)(held.first * width);
    }
    MPI_Allgatherv(own, loss->counts[comm.rank], MPI_FLOAT, all, loss->counts, loss->starts,
                   MPI_FLOAT, comm.mpi);
    comm_count_message(comm, total * width * (int64_t)sizeof(float));
}

// Where a side's rows sit in the batch, and how its mean over pairs is normalised.
typedef struct {
    int64_t first, count;
    double weight;
    double own_pairs;      // the weight of the pairs that its mean counts
    double left_out_share; // the weight of the pairs that it leaves out, over own_pairs
} BatchSide;

static BatchSide gather_side(MmdLoss *loss, MmdSide input, int64_t first) {
    const int width = loss->options.width;
    float *weights = loss->weights + first;
    gather(loss, input.total, width, input.values, loss->values + first * width);
    if (input.weights)
        gather(loss, input.total, 1, input.weights, weights);
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < input.total; i++) {
        if (!input.weights)
            weights[i] = 1;
        sum += weights[i];
        squares += square(weights[i]);
    }
    const bool has_pairs = square(sum) - squares > 1e-6 * square(sum);
    const double left_out = loss->options.unbiased && has_pairs ? squares : 0;
    const double own_pairs = square(sum) - left_out;
    return (BatchSide){.first = first,
                       .count = input.total,
                       .weight = sum,
                       .own_pairs = own_pairs,
                       .left_out_share = left_out / own_pairs};
}

// Distances do not change, and the tiles keep more digits. False when a value is not finite.
static bool centre_batch(MmdLoss *loss, int64_t rows) {
    const int width = loss->options.width;
    double *centre = memset(loss->centre, 0, width * sizeof(double)), total = 0;
    for (int64_t i = 0; i < rows; i++)
        for (int column = 0; column < width; column++)
            centre[column] += loss->values[i * width + column];
    for (int column = 0; column < width; column++) {
        centre[column] /= (double)rows;
        total += centre[column];
    }
    for (int64_t i = 0; i < rows; i++)
        for (int column = 0; column < width; column++)
            loss->values[i * width + column] -= (float)centre[column];
    return isfinite(total);
}

// Σ over this rank's rows i of the side, and all rows j, of c_ij k(z_i, z_j), where MMD² is the sum
// of that over both sides and all ranks. As c is symmetric, the gradient is twice that of one sum.
static double own_rows_term(MmdLoss *loss, BatchSide side, BatchSide other, float *gradient) {
    const int width = loss->options.width, split = loss->options.split;
    for (int64_t j = side.first; j < side.first + side.count; j++)
        loss->coefficients[j] = (float)(loss->weights[j] * side.weight / side.own_pairs);
    for (int64_t j = other.first; j < other.first + other.count; j++)
        loss->coefficients[j] = (float)(-loss->weights[j] / other.weight);

    const RowRange held = range_of_rank(loss->comm, side.count);
    const int64_t first = side.first + held.first;
    const Points own = {loss->values + first * width, held.count};
    const Points all = {loss->values, side.count + other.count};
    memset(loss->sums, 0, own.count * sizeof(double));
    if (gradient || split > 0)
        kernel_gradient(loss->kernel, split, own, all, loss->coefficients, loss->sums,
                        gradient ? gradient : loss->unwanted_gradient);
    else
        kernel_sums(loss->kernel, own, all, loss->coefficients, loss->sums);

    double term = 0;
    for (int64_t i = 0; i < own.count; i++) {
        const double share_of_weight = loss->weights[first + i] / side.weight;
        term += share_of_weight * loss->sums[i];
        for (int column = 0; gradient && column < width; column++)
            gradient[i * width + column] *= (float)(2 * share_of_weight);
    }
    return term;
}

static void fill_gradient(const MmdLoss *loss, MmdSide side, double value) {
    const int64_t count = range_of_rank(loss->comm, side.total).count * loss->options.width;
    for (int64_t i = 0; side.gradient && i < count; i++)
        side.gradient[i] = (float)value;
}

double mmd_loss_evaluate(MmdLoss *loss, MmdSide x, MmdSide y) {
    const BatchSide x_side = gather_side(loss, x, 0), y_side = gather_side(loss, y, x.total);
    const bool is_empty = x_side.weight == 0 || y_side.weight == 0;
    if (is_empty || !centre_batch(loss, x.total + y.total)) {
        const double value = is_empty ? 0 : NAN;
        fill_gradient(loss, x, value);
        fill_gradient(loss, y, value);
        return value;
    }
    const double x_term = own_rows_term(loss, x_side, y_side, x.gradient);
    const double y_term = own_rows_term(loss, y_side, x_side, y.gradient);
    const int terms = loss->options.bandwidths.count;
    const double at_zero = loss->options.split > 0 ? terms * terms : terms;
    return comm_sum(loss->comm, x_term + y_term) -
           at_zero * (x_side.left_out_share + y_side.left_out_share);
}
