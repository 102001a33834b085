// Chooses the bins, the partners and the landmarks by which rows are profiled.
#include "monitor/profile.h"

#include "base/order.h"
#include "mmd/encoded_pair.h"
#include "stats/sample.h"

enum { MIN_TAIL_ROWS = 10, MAX_OWN_VALUES = 32, PAIRED_SAMPLE_ROWS = 2048, MAX_PARTNERS = 512 };
enum { MIN_SAMPLE_ROWS = 2048, MAX_SAMPLE_ROWS = 32768, SAMPLED_CELLS = 1 << 21 };

static const double min_partnership = 0.3;

// A number with few values may be a code, so each of them gets a bin.
static BinMapper bins_of_numbers(double *values, int count, bool *is_continuous) {
    BinMapper mapper = bins_without_edges(false, PROFILE_MISSING);
    if (count == 0)
        return mapper;
    sort_values(values, count);
    int distinct = 1;
    for (int i = 1; i < count; i++)
        distinct += values[i] != values[i - 1];
    *is_continuous = distinct > MAX_OWN_VALUES;
    bins_add_edge(&mapper, nextafterf((float)values[0], -INFINITY));
    // A model errs most in the tails, so they have finer bins.
    static const double quantiles[] = {0.004, 0.02, 0.07, 0.15, 0.25, 0.37,  0.5,
                                       0.63,  0.75, 0.85, 0.93, 0.98, 0.996, 1};
    for (int i = 0; i < count && !*is_continuous; i++)
        bins_add_edge(&mapper, values[i]);
    for (int k = 0; k < LENGTH_OF(quantiles); k++)
        if (k + 1 == LENGTH_OF(quantiles) ||
            count * fmin(quantiles[k], 1 - quantiles[k]) >= MIN_TAIL_ROWS)
            bins_add_edge(&mapper, values[(int)(quantiles[k] * (count - 1))]);
    return mapper;
}

// Levels that were only the commonest by luck would seem rarer in every later window. So among many
// levels, only those that stand out get a bin, and the others are dealt into buckets.
static BinMapper bins_of_many_levels(double *counts, int levels, int *buckets) {
    enum { ROOM = PROFILE_MISSING - 2, BUCKETS = 16 };
    const BinMapper commonest = bins_of_commonest(counts, levels, ROOM, PROFILE_MISSING);
    *buckets = commonest.edge_count < ROOM ? 1 : BUCKETS;
    if (*buckets == 1)
        return commonest;
    double least = INFINITY;
    for (int k = 0; k < ROOM; k++)
        least = fmin(least, counts[(int)commonest.edges[k]]);
    for (int level = 0; level < levels; level++)
        counts[level] *= counts[level] > least + 4 * sqrt(least) + 4;
    BinMapper mapper = bins_of_commonest(counts, levels, ROOM - (BUCKETS - 1), PROFILE_MISSING);
    // No cell has these codes.
    for (int k = 1; k < BUCKETS; k++)
        bins_add_edge(&mapper, levels + k);
    return mapper;
}

// Where most rows have a level of one window, as the towns of regions do, such levels count as new
// in the test table too.
static Status find_spreads(Comm comm, const RowMatrix *reference, const int *windows, int column,
                           Arena *arena, Profiler *profiler) {
    const int64_t levels = level_count(&profiler->encoder->sources[column]);
    uint8_t *spreads = profiler->spreads[column] = ARENA_ARRAY(arena, uint8_t, levels);
    SCOPED_ARENA(scratch);
    // The first and the last window of each level, as the largest of two numbers above 0.
    int64_t *ends = ARENA_ARRAY(&scratch, int64_t, 2 * levels), lone = 0;
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    const int64_t limit = 2 * reference->rows.total + 2;
    for (int64_t i = 0; i < reference->rows.count; i++) {
        const float cell = matrix_rows(reference, i, 1)[column];
        const int64_t unit =
            windows && windows[i] >= 0 ? windows[i] : limit / 2 + reference->rows.first + i;
        for (int k = 0; k < 2 && !isnan(cell); k++)
            ends[2 * (int64_t)cell + k] =
                max_i64(ends[2 * (int64_t)cell + k], k ? 1 + unit : limit - unit);
    }
    comm_reduce_all(comm, ends, 2 * levels, MPI_INT64_T, MPI_MAX);
    for (int64_t level = 0; level < levels; level++)
        spreads[level] = ends[2 * level] == 0                                 ? LEVEL_NOWHERE
                         : ends[2 * level] + ends[2 * level + 1] == limit + 1 ? LEVEL_IN_ONE_WINDOW
                                                                              : LEVEL_SHARED;
    for (int64_t i = 0; i < reference->rows.count; i++) {
        const float cell = matrix_rows(reference, i, 1)[column];
        lone += !isnan(cell) && spreads[(int)cell] == LEVEL_IN_ONE_WINDOW;
    }
    const bool is_nested = 2 * comm_sum_i64(comm, lone) > reference->rows.total;
    for (int64_t level = 0; level < levels && is_nested; level++)
        spreads[level] = spreads[level] == LEVEL_SHARED ? LEVEL_SHARED : LEVEL_NOWHERE;
    return STATUS_OK;
}

// Fills the scores of a column's bins, and of its sampled cells; a missing one has 0.
static void score_bins(const BinMapper *mapper, const float *cells, int64_t stride, int count,
                       int8_t *of_bins, int8_t *of_cells) {
    uint8_t bins[PAIRED_SAMPLE_ROWS];
    int counts[PROFILE_BINS] = {0};
    bin_cells(mapper, cells, stride, count, bins);
    for (int i = 0; i < count; i++)
        counts[bins[i]]++;
    const double present = fmax(count - counts[PROFILE_MISSING], 1);
    for (int bin = 0, below = 0; bin < present_bins(mapper); below += counts[bin++])
        of_bins[bin] = (int8_t)lround(200 * (below + counts[bin] / 2.0) / present - 100);
    for (int i = 0; i < count; i++)
        of_cells[i] = of_bins[bins[i]];
}

static double dot(const int8_t *a, const int8_t *b) {
    int sum = 0;
    for (int i = 0; i < PAIRED_SAMPLE_ROWS; i++)
        sum += a[i] * b[i];
    return sum;
}

static Status choose_partners(const float *sample, int count, Profiler *profiler) {
    const int width = profiler->encoder->source_count;
    SCOPED_ARENA(scratch);
    int8_t(*scores)[PAIRED_SAMPLE_ROWS] = arena_alloc(&scratch, width, sizeof *scores);
    double *squares = ARENA_ARRAY(&scratch, double, width);
    TRY(arena_status(&scratch));
    for (int c = 0; c < width; c++) {
        if (!profiler->mappers[c].is_category)
            score_bins(&profiler->mappers[c], sample + c, width, count,
                       profiler->partners[c].scores, scores[c]);
        squares[c] = dot(scores[c], scores[c]);
    }
    for (int c = 0; c < width; c++) {
        double closest = fmax(min_partnership, 5 / sqrt(count));
        profiler->partners[c].column = -1;
        for (int other = (int)max_i64(c - MAX_PARTNERS / 2, 0);
             other < min_i64(c + MAX_PARTNERS / 2, width); other++) {
            const double both = squares[c] * squares[other];
            const double size =
                both > 0 && other != c ? fabs(dot(scores[c], scores[other])) / sqrt(both) : 0;
            if (size > closest)
                closest = size, profiler->partners[c].column = other;
        }
    }
    return STATUS_OK;
}

static Status choose_bins(Comm comm, const RowMatrix *reference, uint64_t seed,
                          Profiler *profiler) {
    const int64_t width = reference->width;
    const int count =
        (int)fmin((double)reference->rows.total,
                  clip((double)SAMPLED_CELLS / (double)width, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS));
    int room = count;
    for (int c = 0; c < width; c++)
        room = (int)max_i64(room, level_count(&profiler->encoder->sources[c]));
    SCOPED_ARENA(scratch);
    float *sample = ARENA_ARRAY(&scratch, float, (count * width));
    double *values = ARENA_ARRAY(&scratch, double, room);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(uniform_sample(comm, row_source_of(reference), random_key(seed, "profile bins"), count,
                       sample));
    for (int c = 0; c < width; c++) {
        const SourceColumn *source = &profiler->encoder->sources[c];
        const bool has_levels = source->type == COLUMN_TEXT;
        memset(values, 0, level_count(source) * sizeof *values);
        int present = 0;
        for (const float *cell = sample + c; cell < sample + count * width; cell += width) {
            if (!isnan(*cell) && has_levels)
                values[(int)*cell] += profiler->spreads[c][(int)*cell] == LEVEL_SHARED;
            else if (!isnan(*cell))
                values[present++] = *cell;
        }
        profiler->mappers[c] =
            has_levels ? bins_of_many_levels(values, level_count(source), &profiler->buckets[c])
                       : bins_of_numbers(values, present, &profiler->is_continuous[c]);
    }
    return comm_agree(comm,
                      choose_partners(sample, (int)min_i64(count, PAIRED_SAMPLE_ROWS), profiler));
}

Status profiler_create(Job *job, const Frame frames[2], const int *windows, uint64_t seed,
                       Arena *arena, Profiler *profiler) {
    *profiler = (Profiler){.encoder = frames->encoder,
                           .mappers = ARENA_ARRAY(arena, BinMapper, frames->cells.width),
                           .spreads = ARENA_ARRAY(arena, uint8_t *, frames->cells.width),
                           .is_continuous = ARENA_ARRAY(arena, bool, frames->cells.width),
                           .buckets = ARENA_ARRAY(arena, int, frames->cells.width),
                           .partners = ARENA_ARRAY(arena, Partner, frames->cells.width)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int c = 0; c < frames->cells.width; c++)
        if (frames->encoder->sources[c].type == COLUMN_TEXT)
            TRY(find_spreads(job->comm, &frames->cells, windows, c, arena, profiler));
    TRY(choose_bins(job->comm, &frames[0].cells, seed, profiler));
    Bandwidths bandwidths = {0};
    EncodedPair pair;
    TRY(encoded_pair_create(job, &frames[0], &frames[1], seed, &bandwidths, arena, &pair));
    Approximation approximation;
    TRY(approximation_create(job->comm, &(TablePair){pair.train, pair.test, bandwidths, NULL},
                             PROFILE_LANDMARKS, seed, arena, &approximation));
    profiler->centre = pair.centre;
    profiler->landmarks = approximation.landmarks;
    profiler->coverage = approximation.train_coverage;
    return STATUS_OK;
}
