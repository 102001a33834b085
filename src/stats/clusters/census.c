#include "stats/clusters/census.h"

#include "base/order.h"
#include "stats/fixed_sum.h"
#include "stats/moments.h"
#include "stats/sample.h"

enum { SAMPLE_ROWS = 16384, SLOTS = 4 * SAMPLE_ROWS };

// A common value has this many times the rows of the median row's cluster, and over √n of n rows.
static const double COMMON_FACTOR = 16;

typedef struct {
    int64_t rows, weight; // the second in fixed steps
} Total;

typedef struct {
    int count;
    uint32_t *hashes; // [count] of the sampled rows
    double *weights;  // [count]
    int *slots;       // [SLOTS] 1 + the first sampled row with a hash, or 0
    Total *totals;    // [1 + count] by that number; the first is for all other clusters
    double steps;     // in a unit of weight
} Counts;

static int *slot_of(const Counts *counts, uint32_t hash) {
    uint32_t slot = hash % SLOTS;
    while (counts->slots[slot] && counts->hashes[counts->slots[slot] - 1] != hash)
        slot = (slot + 1) % SLOTS;
    return &counts->slots[slot];
}

static Total *total_of(const Counts *counts, uint32_t hash) {
    return &counts->totals[*slot_of(counts, hash)];
}

static Status count_sampled(Comm comm, const RowMatrix *rows, const uint32_t *clusters,
                            uint64_t seed, Arena *arena, Counts *counts) {
    const int count = (int)min_i64(rows->rows.total, SAMPLE_ROWS);
    *counts = (Counts){.count = count,
                       .hashes = ARENA_ARRAY(arena, uint32_t, count),
                       .weights = ARENA_ARRAY(arena, double, count),
                       .slots = ARENA_ARRAY(arena, int, SLOTS),
                       .totals = ARENA_ARRAY(arena, Total, (1 + count)),
                       .steps = fixed_scale(2, (double)rows->rows.total)};
    TRY(comm_agree(comm, arena_status(arena)));
    const RandomKey key = random_key(seed, "cluster census");
    const RowSource hashes = {.rows = rows->rows, .row_bytes = sizeof *clusters, .data = clusters};
    TRY(uniform_sample(comm, hashes, key, count, counts->hashes));
    for (int i = count - 1; i >= 0; i--) {
        *slot_of(counts, counts->hashes[i]) = 1 + i;
        counts->weights[i] = 1;
    }
    if (comm_any(comm, rows->weights))
        TRY(uniform_sample(comm, row_weights_of(rows), key, count, counts->weights));
    for (int64_t i = 0; i < rows->rows.count; i++) {
        Total *total = total_of(counts, clusters[i]);
        total->rows++;
        total->weight += fixed_steps(row_weight(rows, i), counts->steps);
    }
    comm_reduce_all(comm, counts->totals, 2 * (1 + (int64_t)count), MPI_INT64_T, MPI_SUM);
    return STATUS_OK;
}

Status census_take(Comm comm, const RowMatrix *rows, const uint32_t *clusters, uint64_t seed,
                   Census *census) {
    SCOPED_ARENA(scratch);
    Counts counts;
    TRY(count_sampled(comm, rows, clusters, seed, &scratch, &counts));
    const double weight_of_unit = (double)rows->rows.total / (double)represented_rows(rows);
    double parts = 0, together = 0, alone = 0, repeated = 0, sizes = 0;
    for (int i = 0; i < counts.count; i++) {
        const Total *total = total_of(&counts, counts.hashes[i]);
        parts += 1 / (double)total->rows;
        repeated += total->rows > 1;
        sizes += (double)total->rows;
        together += counts.weights[i] * ((double)total->weight / counts.steps);
        alone += counts.weights[i] * (rows->counted_rows ? weight_of_unit : counts.weights[i]);
    }
    // If the sample met every cluster, their number is known.
    int met = 0;
    for (int i = 1; i <= counts.count; i++)
        met += counts.totals[i].rows > 0;
    const double estimate = round(parts * (double)rows->rows.total / counts.count);
    const double lone = counts.count - repeated;
    *census = (Census){.unevenness =
                           repeated > 0 ? (sizes - lone) * (parts - lone) / square(repeated) : 1,
                       .count = counts.totals[0].rows == 0 ? met : fmax(estimate, met + 1),
                       .size = alone > 0 ? fmax(together / alone, 1) : 1};
    return STATUS_OK;
}

Status census_repeats(Comm comm, const RowMatrix *rows, const RowMatrix *other, uint64_t seed,
                      Repeats *repeats) {
    SCOPED_ARENA(scratch);
    Counts counts;
    TRY(count_sampled(comm, rows, rows->clusters, seed, &scratch, &counts));
    int64_t *in_other = ARENA_ARRAY(&scratch, int64_t, (1 + counts.count));
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < other->rows.count; i++)
        in_other[*slot_of(&counts, other->clusters[i])]++;
    comm_reduce_all(comm, in_other, 1 + (int64_t)counts.count, MPI_INT64_T, MPI_SUM);
    double within = 0, across = 0;
    for (int i = 0; i < counts.count; i++) {
        const int first = *slot_of(&counts, counts.hashes[i]);
        within += counts.totals[first].rows > 1;
        across += in_other[first] > 0;
    }
    *repeats = (Repeats){within / counts.count, across / counts.count};
    return STATUS_OK;
}

Status census_dissolve_common(Comm comm, const RowMatrix *rows, int table, uint64_t seed,
                              uint32_t *clusters) {
    SCOPED_ARENA(scratch);
    Counts counts;
    TRY(count_sampled(comm, &(RowMatrix){.rows = rows->rows}, clusters, seed, &scratch, &counts));
    double *sizes = counts.weights, largest = 0;
    for (int i = 0; i < counts.count; i++)
        largest = fmax(largest, sizes[i] = (double)total_of(&counts, counts.hashes[i])->rows);
    const double limit = fmax(COMMON_FACTOR * select_value(sizes, counts.count, counts.count / 2),
                              sqrt((double)rows->rows.total));
    counts.totals[0].rows = 0;
    for (int64_t i = 0; i < rows->rows.count && largest > limit; i++)
        if ((double)total_of(&counts, clusters[i])->rows > limit)
            clusters[i] = lone_row_hash(table, rows->rows.first + i);
    return STATUS_OK;
}
