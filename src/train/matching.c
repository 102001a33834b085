#include "train/matching.h"

#include "mmd/loss.h"

#include <math.h>
#include <string.h>

// Keeps the scale finite when every unit is constant.
static const double variance_floor = 1e-8;

// One layer's columns within a term's points.
typedef struct {
    int layer, term, first_column, width;
    int first_sum;   // in Matching.sums: of each unit, then of all squares
    float *centre;   // [width]
    float *gradient; // [rows][width]
    float scale;
} MatchedLayer;

// One MMD², over one embedding or two side by side.
typedef struct {
    int width;
    float *points, *point_gradient; // [rows][width]
    MmdLoss *loss;
} MatchedEmbeddings;

struct Matching {
    Comm comm;
    double deviation;
    MatchedLayer embeddings[2];
    MatchedEmbeddings terms[2];
    int embedding_count, term_count, sum_count;
    double *sums; // of all embeddings, so that they travel together
};

static void add_embedding(Arena *arena, const NetworkSpec *spec, int layer, int term, int64_t rows,
                          Matching *matching) {
    const int width = (int)network_spec_width(spec, layer);
    matching->embeddings[matching->embedding_count++] =
        (MatchedLayer){.layer = layer,
                       .term = term,
                       .first_column = matching->terms[term].width,
                       .width = width,
                       .first_sum = matching->sum_count,
                       .centre = ARENA_ARRAY(arena, float, width),
                       .gradient = ARENA_ARRAY(arena, float, (rows * width))};
    matching->terms[term].width += width;
    matching->sum_count += width + 1;
}

Status matching_create(Comm comm, Arena *arena, const MatchingPlan *plan, const NetworkSpec *spec,
                       int64_t train_batch, int64_t test_batch, Matching **matching) {
    Matching *made = *matching = ARENA_ARRAY(arena, Matching, 1);
    TRY(comm_agree(comm, arena_status(arena)));
    *made = (Matching){.comm = comm,
                       .deviation = plan->deviation,
                       .term_count = 1 + (plan->kind == MATCH_EACH_LAYER)};
    const int64_t rows =
        range_of_rank(comm, train_batch).count + range_of_rank(comm, test_batch).count;
    add_embedding(arena, spec, plan->layers[0], 0, rows, made);
    if (plan->kind != MATCH_LAST_LAYER)
        add_embedding(arena, spec, plan->layers[1], made->term_count - 1, rows, made);
    made->sums = ARENA_ARRAY(arena, double, made->sum_count);
    for (MatchedEmbeddings *term = made->terms; term < made->terms + made->term_count; term++) {
        term->points = ARENA_ARRAY(arena, float, rows * term->width);
        term->point_gradient = ARENA_ARRAY(arena, float, rows * term->width);
        const MmdLossOptions options = {.bandwidths = plan->bandwidths,
                                        .width = term->width,
                                        .split = made->embeddings[1].first_column,
                                        .unbiased = true,
                                        .max_x = train_batch,
                                        .max_y = test_batch};
        TRY(comm_agree(comm, arena_status(arena)));
        TRY(mmd_loss_create(comm, arena, &options, &term->loss));
    }
    return STATUS_OK;
}

static void sum_outputs(const float *outputs, int64_t rows, int width, double *sums) {
    double squares = 0;
    memset(sums, 0, width * sizeof *sums);
    for (int64_t i = 0; i < rows; i++) {
#pragma omp simd reduction(+ : squares)
        for (int k = 0; k < width; k++) {
            const double value = outputs[i * width + k];
            sums[k] += value;
            squares += value * value;
        }
    }
    sums[width] = squares;
}

// Sets the centres and the scales from the whole batch.
static void measure(Matching *matching, const NetworkPass *pass, RowRange rows) {
    MatchedLayer *const end = matching->embeddings + matching->embedding_count;
    for (const MatchedLayer *embedding = matching->embeddings; embedding < end; embedding++)
        sum_outputs(pass_output(pass, embedding->layer), rows.count, embedding->width,
                    matching->sums + embedding->first_sum);
    comm_reduce_all(matching->comm, matching->sums, matching->sum_count, MPI_DOUBLE, MPI_SUM);
    for (MatchedLayer *embedding = matching->embeddings; embedding < end; embedding++) {
        const double *sums = matching->sums + embedding->first_sum;
        double variance = sums[embedding->width] / (double)rows.total;
        for (int k = 0; k < embedding->width; k++) {
            embedding->centre[k] = (float)(sums[k] / (double)rows.total);
            variance -= square(sums[k] / (double)rows.total);
        }
        embedding->scale = (float)(matching->deviation / sqrt(fmax(variance, 0) + variance_floor));
    }
}

// u = scale · (z − centre)
static void place(MatchedEmbeddings *term, const MatchedLayer *embedding, const float *outputs,
                  int64_t rows) {
    const float scale = embedding->scale;
    for (int64_t i = 0; i < rows; i++) {
        float *point = term->points + i * term->width + embedding->first_column;
#pragma omp simd
        for (int k = 0; k < embedding->width; k++)
            point[k] = scale * (outputs[i * embedding->width + k] - embedding->centre[k]);
    }
}

// Σ g·u over this rank's rows, with g = ∂MMD²/∂u.
static double sum_outward(const MatchedEmbeddings *term, const MatchedLayer *embedding,
                          int64_t rows) {
    const float *u = term->points + embedding->first_column;
    const float *g = term->point_gradient + embedding->first_column;
    const int64_t stride = term->width;
    double outward = 0;
    for (int64_t i = 0; i < rows; i++) {
        float dot = 0;
#pragma omp simd reduction(+ : dot)
        for (int k = 0; k < embedding->width; k++)
            dot += g[i * stride + k] * u[i * stride + k];
        outward += dot;
    }
    return outward;
}

// ∂MMD²/∂z = scale · (g − u Σ g·u / (rows · deviation²)). The centre adds nothing, because moving
// every point alike leaves MMD² as it is.
static void pull_back(const Matching *matching, MatchedLayer *embedding, RowRange rows,
                      double outward, double lambda) {
    const MatchedEmbeddings *term = &matching->terms[embedding->term];
    const float *u = term->points + embedding->first_column;
    const float *g = term->point_gradient + embedding->first_column;
    const int64_t stride = term->width;
    const float radial = (float)(outward / ((double)rows.total * square(matching->deviation)));
    const float factor = (float)lambda * embedding->scale;
    for (int64_t i = 0; i < rows.count; i++) {
#pragma omp simd
        for (int k = 0; k < embedding->width; k++)
            embedding->gradient[i * embedding->width + k] =
                factor * (g[i * stride + k] - radial * u[i * stride + k]);
    }
}

double matching_evaluate(Matching *matching, const NetworkPass *pass, const Batch *train,
                         const Batch *test, double lambda, OutputGradients *gradients) {
    const RowRange rows = {.total = train->rows.total + test->rows.total,
                           .count = train->rows.count + test->rows.count};
    MatchedLayer *const embeddings = matching->embeddings;
    measure(matching, pass, rows);
    for (int e = 0; e < matching->embedding_count; e++)
        place(&matching->terms[embeddings[e].term], &embeddings[e],
              pass_output(pass, embeddings[e].layer), rows.count);
    struct {
        double mmd2, outward[2];
    } sums = {0};
    for (MatchedEmbeddings *term = matching->terms; term < matching->terms + matching->term_count;
         term++) {
        const int64_t test_at = train->rows.count * term->width;
        sums.mmd2 += mmd_loss_evaluate(term->loss,
                                       (MmdSide){.total = train->rows.total,
                                                 .values = term->points,
                                                 .weights = train->weights,
                                                 .gradient = term->point_gradient},
                                       (MmdSide){.total = test->rows.total,
                                                 .values = term->points + test_at,
                                                 .weights = NULL,
                                                 .gradient = term->point_gradient + test_at});
    }
    for (int e = 0; e < matching->embedding_count; e++)
        sums.outward[e] =
            sum_outward(&matching->terms[embeddings[e].term], &embeddings[e], rows.count);
    comm_reduce_all(matching->comm, &sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM);
    for (int e = 0; e < matching->embedding_count; e++) {
        pull_back(matching, &embeddings[e], rows, sums.outward[e], lambda);
        gradients->at[embeddings[e].layer] = embeddings[e].gradient;
    }
    return sums.mmd2;
}
