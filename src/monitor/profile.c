#include "monitor/profile.h"

#include "base/order.h"
#include "mmd/encoded_pair.h"
#include "solve/cholesky.h"
#include "stats/fixed_sum.h"
#include "stats/sample.h"

enum { MIN_TAIL_ROWS = 10, MAX_OWN_VALUES = 32, LANDMARKS = 128 };
enum { MIN_SAMPLE_ROWS = 2048, MAX_SAMPLE_ROWS = 32768, SAMPLED_CELLS = 1 << 21 };

// A number with few values may be a code, so each of them gets a bin.
static BinMapper bins_of_numbers(double *values, int count) {
    BinMapper mapper = bins_without_edges(false, PROFILE_MISSING);
    if (count == 0)
        return mapper;
    sort_values(values, count);
    int distinct = 1;
    for (int i = 1; i < count; i++)
        distinct += values[i] != values[i - 1];
    bins_add_edge(&mapper, nextafterf((float)values[0], -INFINITY));
    // A model errs most in the tails, so they have finer bins.
    static const double quantiles[] = {0.004, 0.02, 0.07, 0.15, 0.25, 0.37,  0.5,
                                       0.63,  0.75, 0.85, 0.93, 0.98, 0.996, 1};
    for (int i = 0; i < count && distinct <= MAX_OWN_VALUES; i++)
        bins_add_edge(&mapper, values[i]);
    for (int k = 0; k < LENGTH_OF(quantiles); k++)
        if (k + 1 == LENGTH_OF(quantiles) ||
            count * fmin(quantiles[k], 1 - quantiles[k]) >= MIN_TAIL_ROWS)
            bins_add_edge(&mapper, values[(int)(quantiles[k] * (count - 1))]);
    return mapper;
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
                values[(int)*cell]++;
            else if (!isnan(*cell))
                values[present++] = *cell;
        }
        profiler->mappers[c] = has_levels ? bins_of_commonest(values, level_count(source),
                                                              PROFILE_MISSING - 1, PROFILE_MISSING)
                                          : bins_of_numbers(values, present);
    }
    return STATUS_OK;
}

Status profiler_create(Job *job, const Frame frames[2], uint64_t seed, Arena *arena,
                       Profiler *profiler) {
    *profiler = (Profiler){.encoder = frames->encoder,
                           .mappers = ARENA_ARRAY(arena, BinMapper, frames->cells.width)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(choose_bins(job->comm, &frames[0].cells, seed, profiler));
    Bandwidths bandwidths = {0};
    EncodedPair pair;
    TRY(encoded_pair_create(job, &frames[0], &frames[1], seed, &bandwidths, arena, &pair));
    Approximation approximation;
    TRY(approximation_create(job->comm, &(TablePair){pair.train, pair.test, bandwidths, NULL},
                             LANDMARKS, seed, arena, &approximation));
    profiler->centre = pair.centre;
    profiler->landmarks = approximation.landmarks;
    profiler->coverage = approximation.train_coverage;
    return STATUS_OK;
}

ProfileTile profile_tile_create(const Profiler *profiler, Arena *arena) {
    return (ProfileTile){.bins = arena_alloc(arena, profiler->encoder->source_count, BINNED_TILE)};
}

bool profile_tile_next(const Profiler *profiler, const RowMatrix *cells, ProfileTile *tile) {
    tile->first += tile->count;
    tile->count = (int)min_i64(BINNED_TILE, cells->rows.count - tile->first);
    if (tile->count == 0) {
        tile->first = 0;
        return false;
    }
    tile->cells = matrix_rows(cells, tile->first, tile->count);
    for (int64_t c = 0; c < cells->width; c++)
        bin_cells(&profiler->mappers[c], tile->cells + c, cells->width, tile->count,
                  tile->bins + c * BINNED_TILE);
    return true;
}

static int64_t count_bins(const Profiler *profiler) {
    return (int64_t)profiler->encoder->source_count * PROFILE_BINS;
}

static RowProfile profile_alloc(const Profiler *profiler, double rows, Arena *arena) {
    return (RowProfile){rows, ARENA_ARRAY(arena, double, count_bins(profiler)),
                        ARENA_ARRAY(arena, double, profiler->landmarks.count)};
}

static void add_kernel_values(const float *values, int rows, FixedSums *sums) {
    for (int i = 0; i < rows; i++, values += sums->count) {
#pragma omp simd
        for (int64_t k = 0; k < sums->count; k++)
            sums->values[k] += fixed_point(values[k]);
    }
    fixed_sums_carry(sums, rows);
}

Status profile_take(Comm comm, const Profiler *profiler, const RowMatrix *cells, Arena *arena,
                    RowProfile *profile) {
    const Landmarks *landmarks = &profiler->landmarks;
    *profile = profile_alloc(profiler, (double)cells->rows.total, arena);
    SCOPED_ARENA(scratch);
    ProfileTile tile = profile_tile_create(profiler, &scratch);
    const Expansion *expansion =
        expansion_create(profiler->encoder, (FeatureView){.centre = profiler->centre}, &scratch);
    Kernel *kernel = kernel_create(&scratch, &landmarks->bandwidths, landmarks->width);
    PackedPoints packed = kernel_packed_alloc(&scratch, landmarks->count, landmarks->width);
    FixedSums sums = fixed_sums_alloc(&scratch, landmarks->count, false);
    float *features = ARENA_ARRAY(&scratch, float, (int64_t)BINNED_TILE * landmarks->width),
          *values = ARENA_ARRAY(&scratch, float, (int64_t)BINNED_TILE * landmarks->count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    kernel_pack(kernel, (Points){landmarks->points, landmarks->count}, &packed);
    while (profile_tile_next(profiler, cells, &tile)) {
        for (int c = 0; c < cells->width; c++)
            for (int i = 0; i < tile.count; i++)
                profile->counts[(int64_t)c * PROFILE_BINS + tile_column(tile.bins, c)[i]]++;
        expand_rows(expansion, tile.cells, tile.count, features);
        kernel_matrix_packed(kernel, (Points){features, tile.count}, &packed, values,
                             landmarks->count);
        add_kernel_values(values, tile.count, &sums);
    }
    comm_reduce_all(comm, profile->counts, count_bins(profiler), MPI_DOUBLE, MPI_SUM);
    fixed_sums_finish(comm, &sums);
    memcpy(profile->kernel_sums, sums.values, landmarks->count * sizeof *sums.values);
    return STATUS_OK;
}

RowProfile profile_without(const Profiler *profiler, const RowProfile *whole,
                           const RowProfile *part, Arena *arena) {
    const RowProfile rest = profile_alloc(profiler, whole->rows - part->rows, arena);
    if (arena_status(arena) != STATUS_OK)
        return rest;
    for (int64_t k = 0; k < count_bins(profiler); k++)
        rest.counts[k] = whole->counts[k] - part->counts[k];
    for (int k = 0; k < profiler->landmarks.count; k++)
        rest.kernel_sums[k] = whole->kernel_sums[k] - part->kernel_sums[k];
    return rest;
}

// Of the cells that are present: Cramér and von Mises' distance for numbers, that of the shares
// for levels, and for crowding Kullback and Leibler's, which grows on where the others saturate.
static void compare_values(const BinMapper *mapper, const double *window, const double *reference,
                           double n, double m, Gauge *gauges) {
    const double noise = 1 / n + 1 / m;
    double move = 0, variance = 0, crowding = 0, size = 0, squares = 0, below = 0, gap = 0;
    int filled = 0;
    for (int bin = 0; bin <= mapper->edge_count; bin++) {
        const double p = reference[bin] / m, q = window[bin] / n;
        below = mapper->is_category ? p : below + p;
        gap = (mapper->is_category ? 0 : gap) + q - p;
        // The weight of a step in a distribution is that of the bins on both sides of it.
        const double next = bin < mapper->edge_count ? reference[bin + 1] / m : 0,
                     weight = mapper->is_category ? 1 : (p + next) / 2;
        move += weight * square(gap);
        variance += weight * below * (1 - below);
        size = mapper->is_category ? size + fabs(gap) / 2 : fmax(size, fabs(gap));
        crowding += q > 0 ? q * log(q * (m + 1) / (reference[bin] + 0.5)) : 0;
        squares += square(p);
        filled += reference[bin] > 0;
    }
    const double dof = fmax(filled - 1, 1);
    gauges[GAUGE_MOVE] = (Gauge){
        (float)move, (float)(noise * fmax(variance, noise)),
        (float)(mapper->is_category ? fmax(1 / squares - 1, 1) : fmin(dof, 2)), (float)size};
    gauges[GAUGE_CROWDING] =
        (Gauge){(float)fmax(crowding, 0), (float)(noise * dof / 2), (float)dof, (float)size};
}

// The arcsine gives a rare and a common rate the same noise.
static Gauge compare_rates(double missing, double n, double usual, double m) {
    return (Gauge){(float)square(asin(sqrt(missing / n)) - asin(sqrt(usual / m))),
                   (float)((1 / n + 1 / m) / 4), 1, (float)fabs(missing / n - usual / m)};
}

static double squared_norm(const Landmarks *landmarks, const double *means) {
    double solved[LANDMARKS], sum = 0;
    memcpy(solved, means, landmarks->count * sizeof *means);
    cholesky_solve(landmarks->count, landmarks->factor, solved);
    for (int k = 0; k < landmarks->count; k++)
        sum += means[k] * solved[k];
    return fmax(sum, 0);
}

static Gauge compare_embeddings(const Profiler *profiler, const RowProfile *window,
                                const RowProfile *reference) {
    const Landmarks *landmarks = &profiler->landmarks;
    double means[LANDMARKS], gaps[LANDMARKS];
    for (int k = 0; k < landmarks->count; k++) {
        means[k] = reference->kernel_sums[k] / reference->rows;
        gaps[k] = window->kernel_sums[k] / window->rows - means[k];
    }
    const double mmd2 = squared_norm(landmarks, gaps), scale = landmarks->bandwidths.count,
                 variance = profiler->coverage * scale - squared_norm(landmarks, means);
    return (Gauge){
        (float)mmd2, (float)((1 / window->rows + 1 / reference->rows) * fmax(variance, 1e-3)),
        (float)clip(profiler->encoder->source_count / 2.0, 1, 8), (float)sqrt(mmd2 / scale)};
}

void profiles_compare(const Profiler *profiler, const RowProfile *window,
                      const RowProfile *reference, Gauge *gauges) {
    for (int64_t c = 0; c < profiler->encoder->source_count; c++, gauges += GAUGE_KINDS) {
        const double *own = window->counts + c * PROFILE_BINS,
                     *usual = reference->counts + c * PROFILE_BINS;
        const double n = window->rows - own[PROFILE_MISSING],
                     m = reference->rows - usual[PROFILE_MISSING];
        gauges[GAUGE_MOVE] = gauges[GAUGE_CROWDING] = (Gauge){.chance = 1, .dof = 1};
        if (n > 0 && m > 0)
            compare_values(&profiler->mappers[c], own, usual, n, m, gauges);
        gauges[GAUGE_MISSING] = compare_rates(own[PROFILE_MISSING], window->rows,
                                              usual[PROFILE_MISSING], reference->rows);
    }
    *gauges = compare_embeddings(profiler, window, reference);
}

bool profile_is_stuck(const RowProfile *window, const RowProfile *reference, int column) {
    for (int64_t at = (int64_t)column * PROFILE_BINS; at < (column + 1L) * PROFILE_BINS; at++)
        if (window->counts[at] >= 0.98 * window->rows)
            return reference->counts[at] < 0.9 * reference->rows;
    return false;
}
