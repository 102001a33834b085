// By the method of random groups: whole clusters are dealt out to groups, whose sums then vary as
// those of the clusters do.
#include "stats/clusters/design_effect.h"

#include "stats/fixed_sum.h"
#include "stats/moments.h"

enum { MIN_GROUPS = 64, MAX_GROUPS = 4096, USUAL_SUMS = 1 << 19 };

// Each is a sum of w·z, where z is a cell within ±1; the last of them is of w alone.
typedef struct {
    int width, groups;
    FeatureMoments *moments;
    int64_t *sums;    // [groups][width + 1]
    int64_t *squares; // [2][width] Σ w²z² and Σ w²z, and then Σ w²
    double steps;
} GroupSums;

static int group_count(int columns) {
    return (int)clip(USUAL_SUMS / (columns + 1.0), MIN_GROUPS, MAX_GROUPS);
}

double design_effect_bytes(int columns) {
    return (columns + 1.0) * (8.0 * group_count(columns) + 200);
}

// Each column's is a variance from about so many terms, and the largest is taken.
double design_effect_by_chance(int columns, double clusters) {
    const double deviation = sqrt(2 / clusters + 2.0 / group_count(columns));
    return 1 + (3 + sqrt(2 * log(fmax(columns, 1)))) * deviation;
}

// A level's score is arbitrary, which gives about the average correlation of the indicators.
static double score_of(const SourceColumn *source, FeatureMoments moments, float cell) {
    const double reach = 4 * moments.deviation;
    if (source->type == COLUMN_TEXT)
        return (double)(mix_bits(isnan(cell) ? 1 : 2 + (uint64_t)cell) >> 11) * 0x1p-53;
    return isnan(cell) || !(reach > 0) ? 0 : clip((cell - moments.mean) / reach, -1, 1);
}

static void add_rows(const Frame *frame, double unit, const GroupSums *g) {
    const RowMatrix *cells = &frame->cells;
    const int64_t width = g->width;
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const float *row = matrix_rows(cells, i, 1);
        const double weight = unit * row_weight(cells, i);
        // The units of a counted row are each a term of the squares.
        const double square_steps = g->steps / fmax(row_units(cells, i), 1);
        int64_t *sums = g->sums + cells->clusters[i] % g->groups * (width + 1);
        for (int c = 0; c < width; c++) {
            const double term =
                weight * score_of(&frame->encoder->sources[c], g->moments[c], row[c]);
            sums[c] += (int64_t)(term * g->steps);
            g->squares[c] += (int64_t)(term * term * square_steps);
            g->squares[width + c] += (int64_t)(weight * term * square_steps);
        }
        sums[width] += (int64_t)(weight * g->steps);
        g->squares[2 * width] += (int64_t)(weight * weight * square_steps);
    }
}

static double effect_in_column(const GroupSums *g, int c) {
    const int64_t width = g->width, *const end = g->sums + g->groups * (width + 1);
    double sum = 0, weight = 0, between = 0;
    for (const int64_t *sums = g->sums; sums < end; sums += width + 1)
        sum += (double)sums[c], weight += (double)sums[width];
    const double mean = sum / weight, squared_weights = (double)g->squares[2 * width];
    for (const int64_t *sums = g->sums; sums < end; sums += width + 1)
        between += square((double)sums[c] - mean * (double)sums[width]) / g->steps;
    const double alone = (double)g->squares[c] - 2 * mean * (double)g->squares[width + c] +
                         square(mean) * squared_weights;
    return alone > 1e-6 * squared_weights ? between / alone : 1;
}

Status design_effect_measure(Comm comm, const Frame *frame, double *design_effect) {
    const RowMatrix *cells = &frame->cells;
    const int64_t width = cells->width, groups = group_count(cells->width);
    SCOPED_ARENA(scratch);
    const GroupSums g = {.width = cells->width,
                         .groups = (int)groups,
                         .moments = ARENA_ARRAY(&scratch, FeatureMoments, width),
                         .sums = ARENA_ARRAY(&scratch, int64_t, (groups * (width + 1))),
                         .squares = ARENA_ARRAY(&scratch, int64_t, (2 * width + 1)),
                         .steps = fixed_scale(4, (double)cells->rows.total)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(feature_moments(comm, cells, cells->weights, g.moments));
    add_rows(frame, weights_unit(comm, cells->weights, cells->weights ? cells->rows.count : 0), &g);
    comm_reduce_all(comm, g.sums, groups * (width + 1), MPI_INT64_T, MPI_SUM);
    comm_reduce_all(comm, g.squares, 2 * width + 1, MPI_INT64_T, MPI_SUM);
    double largest = 1;
    for (int c = 0; c < width; c++)
        largest = fmax(largest, effect_in_column(&g, c));
    // The groups' own noise must not make one draw count for more than one.
    const double noise = 3 * sqrt(2.0 / (double)groups);
    *design_effect = largest >= (1 - noise) * cells->cluster_size ? cells->cluster_size : largest;
    return STATUS_OK;
}
