#include "mmd/loss.h"

#include <math.h>
#include <string.h>

// Over the whole batch, for each side: the weight of its rows, of their pairs, and of those among
// the pairs that join a row with itself. Then that of the pairs across the sides.
typedef struct {
    double rows[2], pairs[2], own_pairs[2], across;
} Weights;

struct MmdLoss {
    Comm comm;
    MmdLossOptions options;
    Kernel *kernel;
    BlockExchange *exchange;
    Weights total;
    bool had_equal_weights; // in the batch that `total` is of
    // For one block at a time.
    float *coefficients, *unwanted_gradient;
    double *centre, *sums;
};

Status mmd_loss_create(Comm comm, Arena *arena, const MmdLossOptions *options, MmdLoss **loss) {
    const int64_t width = options->width,
                  rows = min_i64(max_i64(options->max_x, options->max_y), MAX_BLOCK_ROWS);
    const MmdLoss made = {
        .comm = comm,
        .options = *options,
        .kernel = kernel_create(arena, &options->bandwidths, options->width),
        .exchange =
            block_exchange_create(comm, arena, options->width, options->max_x, options->max_y),
        .coefficients = ARENA_ARRAY(arena, float, 2 * rows),
        .unwanted_gradient = ARENA_ARRAY(arena, float, options->split > 0 ? rows * width : 0),
        .centre = ARENA_ARRAY(arena, double, width),
        .sums = ARENA_ARRAY(arena, double, rows),
    };
    *loss = ARENA_ARRAY(arena, MmdLoss, 1);
    TRY(comm_agree(comm, arena_status(arena)));
    **loss = made;
    return STATUS_OK;
}

static double sum_of(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

// Each rank adds the pairs that begin at its own rows.
static Weights weigh_pairs(Comm comm, const Block *blocks, int64_t count) {
    Weights total = {0};
    for (const Block *block = blocks; block < blocks + count; block++) {
        double own[2], whole[2];
        for (int s = 0; s < 2; s++) {
            const BlockSide side = block->sides[s];
            whole[s] = sum_of(block->weights + side.first, side.count);
            own[s] = sum_of(block->weights + side.own_first, side.own_count);
            total.rows[s] += own[s];
            total.pairs[s] += own[s] * whole[s];
            for (int64_t i = side.own_first; i < side.own_first + side.own_count; i++)
                total.own_pairs[s] += square(block->weights[i]);
        }
        total.across += own[0] * whole[1];
    }
    comm_reduce_all(comm, &total, sizeof total / sizeof(double), MPI_DOUBLE, MPI_SUM);
    return total;
}

static int64_t rows_of(const Block *block) {
    return block->sides[0].count + block->sides[1].count;
}

// Distances do not change, and the tiles keep more digits. False when a value is not finite.
static bool centre_block(MmdLoss *loss, const Block *block) {
    const int width = loss->options.width;
    const int64_t rows = rows_of(block);
    double *centre = memset(loss->centre, 0, width * sizeof(double)), total = 0;
    for (int64_t i = 0; i < rows; i++)
#pragma omp simd
        for (int column = 0; column < width; column++)
            centre[column] += block->values[i * width + column];
    for (int column = 0; column < width; column++) {
        centre[column] /= (double)rows;
        total += centre[column];
    }
    for (int64_t i = 0; i < rows; i++)
#pragma omp simd
        for (int column = 0; column < width; column++)
            block->values[i * width + column] -= (float)centre[column];
    return isfinite(total);
}

// Σ over this rank's rows i of side s, and all the block's rows j, of c_ij k(z_i, z_j), where MMD²
// is the sum of that over sides, blocks and ranks. As c is symmetric, the gradient is twice that of
// one sum.
static double own_rows_term(MmdLoss *loss, const Block *block, int s, float *gradient) {
    const Weights *total = &loss->total;
    const int width = loss->options.width, split = loss->options.split;
    const BlockSide side = block->sides[s], other = block->sides[1 - s];
    const bool leaves_out =
        loss->options.unbiased && total->pairs[s] - total->own_pairs[s] > 1e-6 * total->pairs[s];
    const double within =
        total->rows[s] / (total->pairs[s] - (leaves_out ? total->own_pairs[s] : 0));
    const double across = -total->rows[s] / total->across;
    for (int64_t j = side.first; j < side.first + side.count; j++)
        loss->coefficients[j] = (float)(block->weights[j] * within);
    for (int64_t j = other.first; j < other.first + other.count; j++)
        loss->coefficients[j] = (float)(block->weights[j] * across);

    const Points own = {block->values + side.own_first * width, side.own_count};
    const Points all = {block->values, rows_of(block)};
    memset(loss->sums, 0, own.count * sizeof(double));
    if (gradient || split > 0)
        kernel_gradient(loss->kernel, split, own, all, loss->coefficients, loss->sums,
                        gradient ? gradient : loss->unwanted_gradient);
    else
        kernel_sums(loss->kernel, own, all, loss->coefficients, loss->sums);

    const int terms = loss->options.bandwidths.count;
    const double left_out = !leaves_out ? 0 : split > 0 ? terms * terms : terms;
    double term = 0;
    for (int64_t i = 0; i < own.count; i++) {
        const double weight = block->weights[side.own_first + i], share = weight / total->rows[s];
        term += share * (loss->sums[i] - left_out * weight * within);
        for (int column = 0; gradient && column < width; column++)
            gradient[i * width + column] *= (float)(2 * share);
    }
    return term;
}

static double fill_gradients(const MmdLoss *loss, const MmdSide sides[2], double value) {
    for (const MmdSide *side = sides; side < sides + 2; side++) {
        const int64_t count = range_of_rank(loss->comm, side->total).count * loss->options.width;
        for (int64_t i = 0; side->gradient && i < count; i++)
            side->gradient[i] = (float)value;
    }
    return value;
}

double mmd_loss_evaluate(MmdLoss *loss, MmdSide x, MmdSide y) {
    const MmdSide sides[2] = {x, y};
    Block *blocks;
    const int64_t count = blocks_gather(loss->exchange, sides, &blocks);
    // Equal weights give the same sums for every batch of one size, which spares a message.
    const bool has_equal_weights = !x.weights && !y.weights;
    if (!has_equal_weights || !loss->had_equal_weights || loss->total.rows[0] != (double)x.total ||
        loss->total.rows[1] != (double)y.total)
        loss->total = weigh_pairs(loss->comm, blocks, count);
    loss->had_equal_weights = has_equal_weights;
    if (loss->total.across == 0)
        return fill_gradients(loss, sides, 0);
    double term = 0;
    for (const Block *block = blocks; block < blocks + count; block++) {
        if (!centre_block(loss, block))
            return fill_gradients(loss, sides, NAN);
        for (int s = 0; s < 2; s++) {
            const int64_t at = block->sides[s].own_at * loss->options.width;
            term +=
                own_rows_term(loss, block, s, sides[s].gradient ? sides[s].gradient + at : NULL);
        }
    }
    return term;
}
