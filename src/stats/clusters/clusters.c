#include "stats/clusters/clusters.h"

#include "stats/clusters/design_effect.h"

// Smaller clusters hardly change the evidence, and fewer are the values of a discrete table.
static const double MIN_SIZE = 1.25, MIN_DRAWS = 30;

// The rows of a lone cluster are all that there is to describe it.
static Status measure_named(Comm comm, uint64_t seed, Frame *frame, TableClusters *table) {
    RowMatrix *cells = &frame->cells;
    *table = (TableClusters){.origin = CLUSTERS_NAMED, .design_effect = 1};
    TRY(census_take(comm, cells, cells->clusters, seed, &table->census));
    if (table->census.count == 1) {
        cells->clusters = NULL;
        return STATUS_OK;
    }
    cells->cluster_size = table->census.size;
    TRY(design_effect_measure(comm, frame, &cells->design_effect));
    table->design_effect = cells->design_effect;
    return STATUS_OK;
}

// Groups that have more rows than there are groups are taken for places or times, between which a
// shift is real.
static bool are_draws(Census census, double rows, bool is_whole_row) {
    const double draws = rows / census.size;
    return census.size >= MIN_SIZE && draws >= MIN_DRAWS && (is_whole_row || draws >= census.size);
}

static Status take_found(Comm comm, FoundKey found, int t, uint64_t seed, Arena *arena,
                         RowMatrix *cells, TableClusters *table) {
    uint32_t *hashes = ARENA_ARRAY(arena, uint32_t, cells->rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < cells->rows.count; i++)
        hashes[i] = (uint32_t)mix_bits(key_hash(found.key, matrix_rows(cells, i, 1)));
    TRY(census_dissolve_common(comm, cells, t, seed, hashes));
    Census census;
    TRY(census_take(comm, cells, hashes, seed, &census));
    if (!are_draws(census, (double)cells->rows.total, found.is_whole_row))
        return STATUS_OK;
    cells->clusters = hashes;
    cells->design_effect = cells->cluster_size = census.size;
    *table =
        (TableClusters){found.is_whole_row ? CLUSTERS_IDENTICAL_ROWS : CLUSTERS_REPEATED_COLUMNS,
                        census, census.size};
    return STATUS_OK;
}

Status clusters_settle(Comm comm, Frame frames[2], uint64_t seed, Arena *arena,
                       Clusters *clusters) {
    *clusters = (Clusters){0};
    for (int t = 0; t < 2; t++)
        if (frames[t].cells.clusters)
            TRY(measure_named(comm, seed, &frames[t], &clusters->of[t]));
    if ((clusters->of[0].origin && clusters->of[1].origin) || frames->cells.width == 0)
        return STATUS_OK;
    FoundKey found;
    TRY(cluster_key_find(comm, (const Frame *[]){&frames[0], &frames[1]}, seed, arena, &found));
    clusters->key = found.key;
    for (int t = 0; t < 2 && found.key.count > 0; t++)
        if (!clusters->of[t].origin)
            TRY(take_found(comm, found, t, seed, arena, &frames[t].cells, &clusters->of[t]));
    return STATUS_OK;
}

double clusters_bytes(int64_t train_rows, int64_t test_rows, int columns) {
    return columns > 0 ? fmax(cluster_key_bytes(train_rows, test_rows, columns),
                              design_effect_bytes(columns))
                       : 0;
}
