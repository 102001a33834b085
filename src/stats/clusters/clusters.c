#include "stats/clusters/clusters.h"

#include "stats/clusters/design_effect.h"

// Smaller clusters hardly change the evidence, and fewer are the values of a discrete table.
static const double MIN_SIZE = 1.25, MIN_DRAWS = 30;

// Groups that are few for their size are places or times, between which a shift is real. There must
// be this many for each row of one.
static const double CLUSTERS_PER_ROW = 4;

// The values of dependent discrete columns occur at rates that span orders of magnitude. Sizes that
// are log-normal with σ = 1.2 are about this uneven. Two fine columns leave no such doubt.
static const double MAX_UNEVENNESS = 4;

// A key has this many values, which a few sites or months lack.
static const double MIN_KEYS = 50, MIN_REPEATED_ROWS = 32;

// Rows whose value is in the other table, for each whose value is in its own again. What both
// tables hold, such as a fleet's aircraft, makes no chance difference between them.
static const double MAX_SHARED = 0.5, MAX_SHARED_OF_FEATURE = 0.1;

Status clusters_may_be_key(Comm comm, const RowMatrix rows[2], bool is_feature, uint64_t seed,
                           bool *may) {
    double within = 0, across = 0, repeated = 0;
    for (int t = 0; t < 2; t++) {
        Repeats repeats = {0};
        if (rows[t].rows.total > 0)
            TRY(census_repeats(comm, &rows[t], &rows[!t], seed, &repeats));
        within = fmax(within, repeats.within), across = fmax(across, repeats.across);
        repeated += repeats.within * (double)rows[t].rows.total;
    }
    *may = repeated >= MIN_REPEATED_ROWS &&
           across <= (is_feature ? MAX_SHARED_OF_FEATURE : MAX_SHARED) * within;
    return STATUS_OK;
}

Status clusters_try_key(Comm comm, Frame frame, bool is_id, uint64_t seed, KeyTrial *trial) {
    RowMatrix *cells = &frame.cells;
    *trial = (KeyTrial){0};
    Census census;
    TRY(census_take(comm, cells, cells->clusters, seed, &census));
    if (census.size < MIN_SIZE)
        return STATUS_OK;
    trial->may_follow = census.count >= fmin(census.size, MIN_KEYS);
    if (census.count < MIN_KEYS || (!is_id && census.count < CLUSTERS_PER_ROW * census.size))
        return STATUS_OK;
    cells->cluster_size = census.size;
    TRY(design_effect_measure(comm, &frame, &trial->design_effect));
    const double draws = fmin(census.count, (double)cells->rows.total / census.size);
    trial->is_evident =
        trial->design_effect >= fmax(MIN_SIZE, design_effect_by_chance(cells->width, draws));
    return STATUS_OK;
}

// The rows of a lone cluster are all that there is to describe it.
static Status measure_given(Comm comm, ClusterOrigin origin, uint64_t seed, Frame *frame,
                            TableClusters *table) {
    RowMatrix *cells = &frame->cells;
    *table = (TableClusters){.origin = origin, .design_effect = 1};
    TRY(census_take(comm, cells, cells->clusters, seed, &table->census));
    if (table->census.count == 1) {
        cells->only_cluster = only_cluster_of(comm, cells->rows, cells->clusters);
        cells->clusters = NULL;
        return STATUS_OK;
    }
    cells->cluster_size = table->census.size;
    TRY(design_effect_measure(comm, frame, &cells->design_effect));
    table->design_effect = cells->design_effect;
    return STATUS_OK;
}

Status clusters_measure(Comm comm, uint64_t seed, Frame *frame) {
    TableClusters unused;
    return frame->cells.clusters ? measure_given(comm, CLUSTERS_NAMED, seed, frame, &unused)
                                 : STATUS_OK;
}

static Status hash_rows(Comm comm, ClusterKey key, const RowMatrix *cells, int table, uint64_t seed,
                        uint32_t *hashes, Census *census) {
    for (int64_t i = 0; i < cells->rows.count; i++)
        hashes[i] = (uint32_t)mix_bits(key_hash(key, matrix_rows(cells, i, 1)));
    TRY(census_dissolve_common(comm, cells, table, seed, hashes));
    return census_take(comm, cells, hashes, seed, census);
}

static bool are_draws(Census census, const RowMatrix *cells, bool is_whole_row) {
    const double draws = (double)cells->rows.total / census.size;
    return census.size >= MIN_SIZE && draws >= MIN_DRAWS &&
           (is_whole_row || census.count >= CLUSTERS_PER_ROW * census.size);
}

// The hashes are kept only for a table that proves to have clusters.
static Status take_found(Comm comm, FoundKey found, uint64_t seed, Arena *arena, Frame frames[2],
                         Clusters *clusters) {
    Census census[2] = {0};
    SCOPED_ARENA(scratch);
    uint32_t *hashes[2] = {0};
    for (int t = 0; t < 2; t++) {
        if (clusters->of[t].origin == CLUSTERS_NAMED || frames[t].cells.counted_rows)
            continue;
        hashes[t] = ARENA_ARRAY(&scratch, uint32_t, frames[t].cells.rows.count);
        TRY(comm_agree(comm, arena_status(&scratch)));
        TRY(hash_rows(comm, found.key, &frames[t].cells, t, seed, hashes[t], &census[t]));
        if (census[t].unevenness > MAX_UNEVENNESS && found.fine_columns < 2)
            return STATUS_OK;
    }
    for (int t = 0; t < 2; t++) {
        RowMatrix *cells = &frames[t].cells;
        if (!hashes[t] || !are_draws(census[t], cells, found.is_whole_row) ||
            census[t].size < clusters->of[t].design_effect)
            continue;
        uint32_t *kept = ARENA_ARRAY(arena, uint32_t, cells->rows.count);
        TRY(comm_agree(comm, arena_status(arena)));
        cells->clusters = memcpy(kept, hashes[t], cells->rows.count * sizeof *kept);
        cells->design_effect = cells->cluster_size = census[t].size;
        clusters->of[t] = (TableClusters){found.is_whole_row ? CLUSTERS_IDENTICAL_ROWS
                                                             : CLUSTERS_REPEATED_COLUMNS,
                                          census[t], census[t].size};
    }
    return STATUS_OK;
}

Status clusters_settle(Comm comm, Frame frames[2], ClusterOrigin given, uint64_t seed, Arena *arena,
                       Clusters *clusters) {
    *clusters = (Clusters){0};
    for (int t = 0; t < 2; t++)
        if (frames[t].cells.clusters)
            TRY(measure_given(comm, given, seed, &frames[t], &clusters->of[t]));
    if ((given == CLUSTERS_NAMED && clusters->of[0].origin && clusters->of[1].origin) ||
        frames->cells.width == 0 || !frames[1].encoder)
        return STATUS_OK;
    FoundKey found;
    TRY(cluster_key_find(comm, (const Frame *[]){&frames[0], &frames[1]}, seed, arena, &found));
    clusters->key = found.key;
    return found.key.count > 0 ? take_found(comm, found, seed, arena, frames, clusters) : STATUS_OK;
}

double clusters_bytes(int64_t train_rows, int64_t test_rows, int columns) {
    return columns > 0 ? fmax(cluster_key_bytes(train_rows, test_rows, columns),
                              design_effect_bytes(columns))
                       : 0;
}
