#include "mmd/cluster_deal.h"

#include "comm/sort.h"

// Every rank lists the clusters that are exchanged. With more, flips are as good as exact.
enum { MAX_LISTED = 1 << 15, SLOTS = 2 * MAX_LISTED, ROUND_BYTES = MAX_ROUND / LABELS_IN_BYTE };

// The share of a table's rows whose clusters may be in the other too, as where hashes collide.
static const double FEW_SHARED = 0.02;

// Flips have little power if a table has few clusters, whose sizes say little anyway.
static const double LIKE_SIZES = 1.25, FEW_CLUSTERS = 10;

// Fills ties[SLOTS]. False if this rank has too many.
static bool count_own(const ClusterDeal *deal, Ties *ties) {
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < deal->rows[side].count; i++) {
            const uint32_t hash = (uint32_t)deal_hash(deal, side, i);
            Tie *tie = &ties->of[hash % SLOTS];
            while (tie->counts[0] + tie->counts[1] > 0 && tie->value != hash)
                tie = ties->of + (tie - ties->of + 1) % SLOTS;
            if (tie->counts[0] + tie->counts[1] == 0 && ++ties->count > MAX_LISTED)
                return false;
            tie->value = hash;
            tie->counts[side]++;
        }
    }
    for (int slot = 0, kept = 0; slot < SLOTS; slot++)
        if (ties->of[slot].counts[0] + ties->of[slot].counts[1] > 0)
            ties->of[kept++] = ties->of[slot];
    return true;
}

// Leaves the list empty if it would be too long.
static Status list_clusters(Comm comm, Arena *arena, ClusterDeal *deal, bool *are_shared) {
    SCOPED_ARENA(scratch);
    Ties ties = {.of = ARENA_ARRAY(&scratch, Tie, SLOTS)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    if (comm_any(comm, !count_own(deal, &ties)))
        return STATUS_OK;
    TRY(sort_ties(comm, &scratch, &ties));
    if (comm_sum_i64(comm, ties.count) > MAX_LISTED)
        return STATUS_OK;
    for (int side = 0; side < 2; side++) {
        int64_t own = 0, shared = 0;
        for (const Tie *tie = ties.of; tie < ties.of + ties.count; tie++) {
            own += tie->counts[side] > 0;
            shared += tie->counts[!side] > 0 ? tie->counts[side] : 0;
        }
        *are_shared |=
            (double)comm_sum_i64(comm, shared) > FEW_SHARED * (double)deal->rows[side].total;
        deal->counts[side] = comm_sum_i64(comm, own);
        DealtCluster *list = deal->listed[side] =
            ARENA_ARRAY(arena, DealtCluster, deal->counts[side]);
        TRY(comm_agree(comm, arena_status(arena)));
        DealtCluster *next = list + comm_sum_below(comm, own);
        for (const Tie *tie = ties.of; tie < ties.of + ties.count; tie++)
            if (tie->counts[side] > 0)
                *next++ = (DealtCluster){(int64_t)tie->value, tie->counts[side]};
        comm_reduce_all(comm, list, 2 * deal->counts[side], MPI_INT64_T, MPI_SUM);
    }
    return STATUS_OK;
}

// Of the two tables that a labelling makes.
typedef struct {
    double rows[2], squares[2]; // Σm and Σm² over the clusters
} Sizes;

static Sizes observed_sizes(const ClusterDeal *deal) {
    Sizes sizes = {0};
    for (int side = 0; side < 2; side++) {
        sizes.rows[side] = (double)deal->rows[side].total;
        for (int64_t c = 0; c < deal->counts[side]; c++)
            sizes.squares[side] += square((double)deal->listed[side][c].rows);
    }
    return sizes;
}

static bool are_exchangeable(const ClusterDeal *deal) {
    const Sizes sizes = observed_sizes(deal);
    const double ratio = sizes.squares[0] / sizes.rows[0] / (sizes.squares[1] / sizes.rows[1]);
    return fmax(ratio, 1 / ratio) <= LIKE_SIZES ||
           (double)min_i64(deal->counts[0], deal->counts[1]) < FEW_CLUSTERS;
}

Status cluster_deal_create(Comm comm, ClusteredTables tables, Arena *arena, ClusterDeal **made) {
    ClusterDeal *deal = *made = ARENA_ARRAY(arena, ClusterDeal, 1);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int side = 0; side < 2; side++) {
        const RowMatrix *table = tables.tables[side];
        deal->rows[side] = table->rows;
        deal->hashes[side] = tables.hashes[side];
        deal->counts[side] = llrint(tables.counts[side]);
        if (cluster_size_of(table) > 1)
            deal->correlation = fmax(deal->correlation,
                                     (design_effect_of(table) - 1) / (cluster_size_of(table) - 1));
    }
    bool are_shared = false;
    TRY(list_clusters(comm, arena, deal, &are_shared));
    deal->flips = !deal->listed[0] || are_shared || !are_exchangeable(deal);
    if (!deal->flips)
        deal->bits = arena_alloc(arena, deal->counts[0] + deal->counts[1], ROUND_BYTES);
    return comm_agree(comm, arena_status(arena));
}

// Of the gap between the tables in a column of this correlation within clusters.
static double variance_of_gap(Sizes sizes, double correlation) {
    double variance = 0;
    for (int side = 0; side < 2; side++)
        variance += ((1 - correlation) * sizes.rows[side] + correlation * sizes.squares[side]) /
                    square(sizes.rows[side]);
    return variance;
}

// Unequal clusters make tables of other sizes, so a permutation's gap is scaled to the variance of
// the observed one. The columns' correlations differ, and the larger scale is safe for them all.
static void begin_exchange(const Relabelling *round) {
    ClusterDeal *deal = round->deal;
    const Relabelling of_clusters = {round->seed,  deal->counts[0], deal->counts[1],
                                     round->first, round->count,    NULL};
    const int bytes = relabel_bytes(round);
    relabel_rows(&of_clusters, 0, deal->counts[0] + deal->counts[1], deal->bits);
    const Sizes observed = observed_sizes(deal);
    for (int p = 0; p < LABELS_IN_BYTE * bytes; p++) {
        Sizes sizes = {0};
        const uint8_t *byte = deal->bits + p / LABELS_IN_BYTE;
        for (int side = 0; side < 2; side++) {
            for (int64_t c = 0; c < deal->counts[side]; c++, byte += bytes) {
                const double rows = (double)deal->listed[side][c].rows;
                const int to = !(*byte >> p % LABELS_IN_BYTE & 1);
                sizes.rows[to] += rows, sizes.squares[to] += square(rows);
            }
        }
        const double scale = sqrt(fmax(variance_of_gap(observed, 0) / variance_of_gap(sizes, 0),
                                       variance_of_gap(observed, deal->correlation) /
                                           variance_of_gap(sizes, deal->correlation)));
        for (int side = 0; side < 2; side++) {
            deal->contrasts[side][1][p] = scale / sizes.rows[0];
            deal->contrasts[side][0][p] = -scale / sizes.rows[1];
        }
    }
}

// Adds this rank's rows of one table to flipped[MAX_ROUND].
static void count_flipped(const Relabelling *round, int side, int64_t *flipped) {
    enum { TILE_ROWS = 128 };
    const RowRange rows = round->deal->rows[side];
    const int bytes = relabel_bytes(round), stride = relabel_stride(round);
    uint8_t bits[TILE_ROWS * (ROUND_BYTES + 1)];
    for (int64_t first = 0; first < rows.count; first += TILE_ROWS) {
        const int count = (int)min_i64(TILE_ROWS, rows.count - first);
        relabel_rows(round, side * round->n_train + rows.first + first, count, bits);
        for (int b = 0; b < bytes; b++) {
            uint64_t counters = 0; // a byte for each bit
            for (int i = 0; i < count; i++)
                counters += (bits[i * stride + b] * 0x8040201008040201U & 0x8080808080808080U) >> 7;
            for (int p = 0; p < LABELS_IN_BYTE; p++)
                flipped[b * LABELS_IN_BYTE + p] += (uint8_t)(counters >> 8 * (7 - p));
        }
    }
}

static void begin_flips(Comm comm, const Relabelling *round) {
    ClusterDeal *deal = round->deal;
    const double rows[] = {(double)round->n_train, (double)round->n_test},
                 own[] = {1 / rows[0], -1 / rows[1]};
    // The pooled mean has taken a degree of freedom.
    const double fewest = fmax((double)min_i64(deal->counts[0], deal->counts[1]), 2),
                 scale = sqrt(fewest / (fewest - 1));
    int64_t flipped[2][MAX_ROUND] = {0};
    for (int side = 0; side < 2; side++)
        count_flipped(round, side, flipped[side]);
    comm_reduce_all(comm, flipped, 2 * MAX_ROUND, MPI_INT64_T, MPI_SUM);
    for (int p = 0; p < MAX_ROUND; p++) {
        const double mean = -2 * (own[0] * (double)flipped[0][p] + own[1] * (double)flipped[1][p]) /
                            (rows[0] + rows[1]);
        for (int side = 0; side < 2; side++) {
            deal->contrasts[side][0][p] = scale * (own[side] - mean);
            deal->contrasts[side][1][p] = scale * (-own[side] - mean);
        }
    }
}

void cluster_deal_begin_round(Comm comm, const Relabelling *round) {
    if (round->deal && round->deal->flips)
        begin_flips(comm, round);
    else if (round->deal)
        begin_exchange(round);
}

double cluster_deal_resolution(const ClusterDeal *deal) {
    const double fewest = (double)min_i64(deal->counts[0], deal->counts[1]),
                 all = (double)(deal->counts[0] + deal->counts[1]);
    if (deal->flips)
        return exp2(1 - fewest);
    double chance = 2 * fewest == all ? 2 : 1;
    for (int k = 0; k < fmin(fewest, 64); k++)
        chance *= (k + 1) / (all - k);
    return chance;
}

double cluster_deal_bytes(void) {
    return 3.0 * SLOTS * sizeof(Tie) + 2.0 * MAX_LISTED * (ROUND_BYTES + sizeof(DealtCluster));
}
