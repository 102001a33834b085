#include "monitor/profile.h"

#include "encode/views.h"
#include "stats/fixed_sum.h"

ProfileTile profile_tile_create(const Profiler *profiler, bool is_reference, Arena *arena) {
    return (ProfileTile){is_reference,
                         .bins = arena_alloc(arena, profiler->encoder->source_count, BINNED_TILE)};
}

bool profile_tile_next(const Profiler *profiler, const RowMatrix *cells, ProfileTile *tile) {
    tile->first += tile->count;
    tile->count = (int)min_i64(BINNED_TILE, cells->rows.count - tile->first);
    if (tile->count == 0) {
        tile->first = 0;
        return false;
    }
    tile->cells = matrix_rows(cells, tile->first, tile->count);
    for (int64_t c = 0; c < cells->width; c++) {
        const BinMapper *mapper = &profiler->mappers[c];
        uint8_t *bins = tile->bins + c * BINNED_TILE;
        bin_cells(mapper, tile->cells + c, cells->width, tile->count, bins);
        const LevelSpread newest = tile->is_reference ? LEVEL_IN_ONE_WINDOW : LEVEL_NOWHERE;
        for (int64_t i = 0; i < tile->count && mapper->is_category; i++) {
            if (bins[i] != mapper->edge_count)
                continue;
            const int level = (int)tile->cells[i * cells->width + c];
            bins[i] = (uint8_t)(profiler->spreads[c][level] <= newest
                                    ? bins[i] + 1
                                    : bins[i] - level % profiler->buckets[c]);
        }
    }
    return true;
}

static int64_t count_bins(const Profiler *profiler) {
    return (int64_t)profiler->encoder->source_count * PROFILE_BINS;
}

static int64_t count_paired(const Profiler *profiler) {
    return (int64_t)profiler->encoder->source_count * PAIRED_SUMS;
}

static RowProfile profile_alloc(const Profiler *profiler, double rows, Arena *arena) {
    return (RowProfile){rows, ARENA_ARRAY(arena, double, count_bins(profiler)),
                        ARENA_ARRAY(arena, double, count_paired(profiler)),
                        ARENA_ARRAY(arena, double, profiler->landmarks.count)};
}

static void add_pairs(const Profiler *profiler, const ProfileTile *tile, int column, double *sums) {
    const Partner *own = &profiler->partners[column];
    if (own->column < 0)
        return;
    const uint8_t *a = tile_column(tile->bins, column), *b = tile_column(tile->bins, own->column);
    const int8_t *others = profiler->partners[own->column].scores;
    int whole[PAIRED_SUMS] = {0};
    for (int i = 0; i < tile->count; i++) {
        const int has_both = a[i] != PROFILE_MISSING && b[i] != PROFILE_MISSING,
                  x = has_both * own->scores[a[i]], y = has_both * others[b[i]];
        const int terms[PAIRED_SUMS] = {has_both, x, y, x * x, y * y, x * y};
        for (int k = 0; k < PAIRED_SUMS; k++)
            whole[k] += terms[k];
    }
    for (int k = 0; k < PAIRED_SUMS; k++)
        sums[k] += whole[k];
}

static void add_kernel_values(const float *values, int rows, FixedSums *sums) {
    for (int i = 0; i < rows; i++, values += sums->count) {
#pragma omp simd
        for (int64_t k = 0; k < sums->count; k++)
            sums->values[k] += fixed_point(values[k]);
    }
    fixed_sums_carry(sums, rows);
}

Status profile_take(Comm comm, const Profiler *profiler, const RowMatrix *cells, bool is_reference,
                    Arena *arena, RowProfile *profile) {
    const Landmarks *landmarks = &profiler->landmarks;
    *profile = profile_alloc(profiler, (double)cells->rows.total, arena);
    SCOPED_ARENA(scratch);
    ProfileTile tile = profile_tile_create(profiler, is_reference, &scratch);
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
        for (int c = 0; c < cells->width; c++) {
            for (int i = 0; i < tile.count; i++)
                profile->counts[(int64_t)c * PROFILE_BINS + tile_column(tile.bins, c)[i]]++;
            add_pairs(profiler, &tile, c, profile->paired + (int64_t)c * PAIRED_SUMS);
        }
        expand_rows(expansion, tile.cells, tile.count, features);
        kernel_matrix_packed(kernel, (Points){features, tile.count}, &packed, values,
                             landmarks->count);
        add_kernel_values(values, tile.count, &sums);
    }
    comm_reduce_all(comm, profile->counts, count_bins(profiler), MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(comm, profile->paired, count_paired(profiler), MPI_DOUBLE, MPI_SUM);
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
    for (int64_t k = 0; k < count_paired(profiler); k++)
        rest.paired[k] = whole->paired[k] - part->paired[k];
    for (int k = 0; k < profiler->landmarks.count; k++)
        rest.kernel_sums[k] = whole->kernel_sums[k] - part->kernel_sums[k];
    return rest;
}
