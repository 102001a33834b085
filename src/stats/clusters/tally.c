#include "stats/clusters/tally.h"

#include "stats/fixed_sum.h"
#include "stats/sample.h"

enum { SAMPLE_ROWS = 1 << 15 };

typedef struct {
    uint32_t hash, place;
} Slot;

static Slot *slot_of(Slot *slots, int size, uint32_t hash) {
    uint32_t at = hash % size;
    while (slots[at].place && slots[at].hash != hash)
        at = (at + 1) % size;
    return &slots[at];
}

Status tally_create(Comm comm, const TalliedTable *tables, int table_count, uint64_t seed,
                    Arena *arena, ClusterTally *tally) {
    *tally = (ClusterTally){.comm = comm, .table_count = table_count};
    int64_t rows = 0;
    for (int t = 0; t < table_count; t++) {
        rows += tables[t].rows.total;
        tally->tables[t] = tables[t];
        tally->places[t] = ARENA_ARRAY(arena, uint16_t, tables[t].rows.count);
    }
    const int most = (int)min_i64(rows, SAMPLE_ROWS), size = 3 * most + 1;
    SCOPED_ARENA(scratch);
    uint32_t *sampled = ARENA_ARRAY(&scratch, uint32_t, most);
    Slot *slots = ARENA_ARRAY(&scratch, Slot, size);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    for (int t = 0; t < table_count; t++) {
        const RowSource hashes = {tables[t].rows, sizeof *sampled, tables[t].clusters, NULL};
        const int count = (int)(most * tables[t].rows.total / rows);
        if (count > 0)
            TRY(uniform_sample(comm, hashes, random_subkey(random_key(seed, "cluster tally"), t),
                               count, sampled));
        for (int i = 0; i < count; i++) {
            Slot *slot = slot_of(slots, size, sampled[i]);
            if (!slot->place)
                *slot = (Slot){sampled[i], ++tally->count};
        }
    }
    for (int t = 0; t < table_count; t++)
        for (int64_t i = 0; i < tables[t].rows.count; i++)
            tally->places[t][i] = (uint16_t)slot_of(slots, size, tables[t].clusters[i])->place;
    return STATUS_OK;
}

Status tally_sum(const ClusterTally *tally, FindTerms *find, const void *context, int width,
                 Arena *arena, double **sums) {
    const int64_t size = (1 + (int64_t)tally->count) * width;
    SCOPED_ARENA(scratch);
    int64_t *steps = ARENA_ARRAY(&scratch, int64_t, size);
    *sums = ARENA_ARRAY(arena, double, size);
    TRY(comm_agree(tally->comm, arenas_status(arena, &scratch)));
    double scales[MAX_TALLIED_TERMS] = {0}, rows = 0;
    for (int t = 0; t < tally->table_count; t++) {
        rows += (double)tally->tables[t].rows.total;
        for (int64_t i = 0; i < tally->tables[t].rows.count; i++) {
            double terms[MAX_TALLIED_TERMS] = {0};
            find(context, t, i, terms);
            for (int k = 0; k < width; k++)
                scales[k] = fmax(scales[k], fabs(terms[k]));
        }
    }
    comm_reduce_all(tally->comm, scales, width, MPI_DOUBLE, MPI_MAX);
    for (int k = 0; k < width; k++)
        scales[k] = scales[k] > 0 ? fixed_scale(scales[k], rows) : 1;
    for (int t = 0; t < tally->table_count; t++) {
        for (int64_t i = 0; i < tally->tables[t].rows.count; i++) {
            double terms[MAX_TALLIED_TERMS] = {0};
            find(context, t, i, terms);
            for (int k = 0; k < width; k++)
                steps[tally->places[t][i] * width + k] += fixed_steps(terms[k], scales[k]);
        }
    }
    comm_reduce_all(tally->comm, steps, size, MPI_INT64_T, MPI_SUM);
    for (int64_t j = 0; j < size; j++)
        (*sums)[j] = (double)steps[j] / scales[j % width];
    return STATUS_OK;
}
