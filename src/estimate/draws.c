#include "estimate/draws.h"

#include "comm/rows.h"

#include <string.h>

// Parts are summed in whole steps. They are shares of a standardised response, so far below the
// limit.
static const double STEPS = 0x1p44, LARGEST_PART = 0x1p17;

// A draw that has all the weight leaves no error to enlarge.
static const double MAX_SHARE = 0.99;

static int64_t steps_of(double part) {
    return llrint(clip(part, -LARGEST_PART, LARGEST_PART) * STEPS);
}

static int stratum_of(const Study *study, int arm, int64_t row) {
    const Outcomes *outcomes = study->outcomes;
    return !study->arms[arm].cells ? -1
           : outcomes->stratum_count == 0
               ? 0
               : (int)outcome_cells(study, arm, row)[outcomes->column_count - 1];
}

// Numbers keys in the order in which they come, by open addressing.
typedef struct {
    int64_t count, mask;
    int32_t *slots; // a key's number plus 1
    uint64_t *keys;
} KeyIndex;

static KeyIndex key_index_alloc(Arena *arena, int64_t most) {
    int64_t size = 2;
    while (size < most + most / 2)
        size *= 2;
    return (KeyIndex){0, size - 1, ARENA_ARRAY(arena, int32_t, size),
                      ARENA_ARRAY(arena, uint64_t, most)};
}

static int32_t key_number(KeyIndex *index, uint64_t key) {
    int64_t slot = (int64_t)(mix_bits(key) & index->mask);
    while (index->slots[slot] && index->keys[index->slots[slot] - 1] != key)
        slot = (slot + 1) & index->mask;
    if (!index->slots[slot]) {
        index->keys[index->count++] = key;
        index->slots[slot] = (int32_t)index->count;
    }
    return index->slots[slot] - 1;
}

static int owner_of(Comm comm, uint64_t key) {
    return (int)((mix_bits(key) >> 32) * comm.size >> 32);
}

// Lists this rank's clusters by their owners. A cluster is one of a stratum.
static Status list_clusters(Draws *draws, int64_t rows, Arena *arena, uint64_t **keys) {
    const Study *study = draws->study;
    SCOPED_ARENA(scratch);
    KeyIndex index = key_index_alloc(&scratch, rows);
    int64_t *next = ARENA_ARRAY(&scratch, int64_t, draws->comm.size);
    TRY(arena_status(&scratch));
    for (int a = 0; a < study->arm_count; a++)
        for (int64_t i = 0; draws->places[a] && i < study->arms[a].rows->rows.count; i++)
            draws->places[a][i] = key_number(&index, (uint64_t)(stratum_of(study, a, i) + 1) << 32 |
                                                         study->arms[a].rows->clusters[i]);
    *keys = ARENA_ARRAY(arena, uint64_t, draws->sent_count = index.count);
    TRY(arena_status(arena));
    for (int64_t k = 0; k < index.count; k++)
        draws->sent_counts[owner_of(draws->comm, index.keys[k])]++;
    for (int rank = 1; rank < draws->comm.size; rank++)
        next[rank] = next[rank - 1] + draws->sent_counts[rank - 1];
    int32_t *moved = index.slots;
    for (int64_t k = 0; k < index.count; k++) {
        moved[k] = (int32_t)next[owner_of(draws->comm, index.keys[k])]++;
        (*keys)[moved[k]] = index.keys[k];
    }
    for (int a = 0; a < study->arm_count; a++)
        for (int64_t i = 0; draws->places[a] && i < study->arms[a].rows->rows.count; i++)
            draws->places[a][i] = moved[draws->places[a][i]];
    return STATUS_OK;
}

static Status route_clusters(Draws *draws, int64_t rows, Arena *arena, Arena *scratch,
                             KeyIndex *owned) {
    const Comm comm = draws->comm;
    uint64_t *keys = NULL;
    TRY(comm_agree(comm, rows < INT32_MAX ? list_clusters(draws, rows, scratch, &keys)
                                          : REFUSE("a rank has too many rows to sum them by "
                                                   "cluster; use more ranks")));
    void *arrived;
    int64_t count;
    TRY(rows_deal(comm, sizeof *keys, keys, draws->sent_counts, scratch, &arrived, &count));
    *owned = key_index_alloc(scratch, count);
    draws->arrivals = ARENA_ARRAY(arena, int32_t, count);
    TRY(comm_agree(comm, arenas_status(arena, scratch)));
    for (int64_t k = 0; k < count; k++)
        draws->arrivals[k] = key_number(owned, ((const uint64_t *)arrived)[k]);
    return STATUS_OK;
}

static void place_draw(const Draws *draws, int64_t draw, int stratum, double copies) {
    if (draws->copies)
        draws->copies[draw] = (float)copies;
    if (draws->strata)
        draws->strata[draw] = stratum;
    if (stratum >= 0)
        draws->stratum_sizes[stratum] += rint(copies);
}

Status draws_create(Comm comm, const Study *study, Arena *arena, Draws *draws) {
    *draws =
        (Draws){comm, study, isa_chosen(), .sent_counts = ARENA_ARRAY(arena, int64_t, comm.size)};
    int64_t clustered = 0;
    bool has_counts = false;
    for (int a = 0; a < study->arm_count; a++) {
        const RowMatrix *rows = study->arms[a].rows;
        draws->starts[a] = draws->first_cluster;
        draws->places[a] = rows->clusters ? ARENA_ARRAY(arena, int32_t, rows->rows.count) : NULL;
        *(rows->clusters ? &clustered : &draws->first_cluster) += rows->rows.count;
        draws->has_clusters |= rows->clusters != NULL;
        has_counts |= rows->counted_rows > 0;
    }
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    KeyIndex owned = {0};
    if (draws->has_clusters)
        TRY(route_clusters(draws, clustered, arena, &scratch, &owned));
    const int64_t count = draws->count = draws->first_cluster + owned.count,
                  strata = max_i64(study->outcomes->stratum_count, 1);
    draws->copies = has_counts ? ARENA_ARRAY(arena, float, count) : NULL;
    draws->strata = strata > 1 ? ARENA_ARRAY(arena, int32_t, count) : NULL;
    draws->stratum_sizes = ARENA_ARRAY(arena, double, strata);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int a = 0; a < study->arm_count; a++)
        for (int64_t i = 0; !draws->places[a] && i < study->arms[a].rows->rows.count; i++)
            place_draw(draws, draws->starts[a] + i, stratum_of(study, a, i),
                       row_units(study->arms[a].rows, i));
    for (int64_t k = 0; k < owned.count; k++)
        place_draw(draws, draws->first_cluster + k, (int)(owned.keys[k] >> 32) - 1, 1);
    comm_reduce_all(comm, draws->stratum_sizes, strata, MPI_DOUBLE, MPI_SUM);
    draws->total = (double)comm_sum_i64(comm, count);
    for (int h = 0; h < strata; h++) {
        draws->with_outcome += draws->stratum_sizes[h];
        draws->used_strata += draws->stratum_sizes[h] > 0;
        draws->lone_strata += draws->strata && draws->stratum_sizes[h] == 1;
    }
    return STATUS_OK;
}

// Takes the parts of some draws, which it loses.
static void finish_draws(const Draws *draws, int64_t first, int count,
                         double parts[PART_COUNT][BLOCK_ROWS], float *errors, ExactSum *squares) {
    const float *copies = draws->copies ? draws->copies + first : NULL;
    // A cell's mean is one draw, though its units are drawn for the target one by one.
    const bool are_means = copies && draws->study->has_cell_means;
    const int first_divided = are_means ? PART_FIT : 0;
    for (int k = first_divided; k < PART_COUNT && copies; k++)
        for (int i = 0; i < count; i++)
            parts[k][i] = copies[i] > 0 ? parts[k][i] / copies[i] : 0;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        parts[PART_RESIDUAL][i] /= sqrtf((float)(1 - clip(parts[PART_SHARE][i], 0, MAX_SHARE)));
        parts[PART_FIT][i] /= sqrtf((float)(1 - clip(parts[PART_TARGET][i], 0, MAX_SHARE)));
        errors[first + i] = (float)(parts[PART_RESIDUAL][i] + parts[PART_FIT][i]);
    }
    for (int i = 0; i < count && are_means; i++)
        errors[first + i] =
            (float)(parts[PART_RESIDUAL][i] / sqrt(fmax(copies[i], 1)) + parts[PART_FIT][i]);
    for (int k = 0; k < PART_COUNT; k++) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            parts[k][i] = square(parts[k][i] * draws->total);
        for (int i = 0; i < count && copies && k >= first_divided; i++)
            parts[k][i] *= copies[i];
        add_block(draws->isa, &squares[k], parts[k], count);
    }
    for (int i = 0; i < count; i++)
        parts[PART_SHARE][i] *=
            parts[PART_SHARE][i] / (copies && !are_means ? fmax(copies[i], 1) : 1);
    add_block(draws->isa, &squares[SHARE_FOURTH], parts[PART_SHARE], count);
}

typedef struct {
    int64_t of[PART_COUNT];
} ClusterParts;

static Status finish_clusters(const Draws *draws, const ClusterParts *sent,
                              double parts[PART_COUNT][BLOCK_ROWS], float *errors,
                              ExactSum *squares) {
    const int64_t clusters = draws->count - draws->first_cluster;
    SCOPED_ARENA(scratch);
    ClusterParts *sums = ARENA_ARRAY(&scratch, ClusterParts, clusters);
    TRY(comm_agree(draws->comm, arena_status(&scratch)));
    void *arrived;
    int64_t count;
    TRY(rows_deal(draws->comm, sizeof *sent, sent, draws->sent_counts, &scratch, &arrived, &count));
    for (int64_t j = 0; j < count; j++)
        for (int k = 0; k < PART_COUNT; k++)
            sums[draws->arrivals[j]].of[k] += ((const ClusterParts *)arrived)[j].of[k];
    for (int64_t first = 0; first < clusters; first += BLOCK_ROWS) {
        const int size = block_size(first, clusters);
        for (int k = 0; k < PART_COUNT; k++)
            for (int i = 0; i < size; i++)
                parts[k][i] = (double)sums[first + i].of[k] / STEPS;
        finish_draws(draws, draws->first_cluster + first, size, parts, errors, squares);
    }
    return STATUS_OK;
}

Status draws_sum(const Draws *draws, FindParts *find, const void *context, float *errors,
                 double squares[SQUARE_COUNT]) {
    const Study *study = draws->study;
    SCOPED_ARENA(scratch);
    ClusterParts *sent = ARENA_ARRAY(&scratch, ClusterParts, draws->sent_count);
    double(*parts)[BLOCK_ROWS] = arena_alloc(&scratch, PART_COUNT, sizeof *parts);
    TRY(comm_agree(draws->comm, arena_status(&scratch)));
    ExactSum sums[SQUARE_COUNT] = {0};
    for (int a = 0; a < study->arm_count; a++) {
        const int64_t rows = study->arms[a].rows->rows.count;
        for (int64_t first = 0; first < rows; first += BLOCK_ROWS) {
            const int count = block_size(first, rows);
            find(context, a, first, count, parts);
            if (!draws->places[a])
                finish_draws(draws, draws->starts[a] + first, count, parts, errors, sums);
            for (int i = 0; i < count && draws->places[a]; i++)
                for (int k = 0; k < PART_COUNT; k++)
                    sent[draws->places[a][first + i]].of[k] += steps_of(parts[k][i]);
        }
    }
    if (draws->has_clusters)
        TRY(finish_clusters(draws, sent, parts, errors, sums));
    finish_sums(draws->comm, sums, SQUARE_COUNT, squares);
    squares[SHARE_FOURTH] /= square(square(draws->total));
    for (int k = 0; k < PART_COUNT; k++)
        squares[k] /= square(draws->total);
    return STATUS_OK;
}

static double error_of(const float *const errors[2], const double factors[2], int64_t draw) {
    return factors[0] * errors[0][draw] + (errors[1] ? factors[1] * errors[1][draw] : 0);
}

// The errors are already enlarged for one mean, where the strata have one each. A stratum of one
// draw has no spread of its own, so that draw is measured from the mean of all.
static double within_stratum(const Draws *draws, const int64_t *sums, int stratum, double error) {
    const double size = stratum < 0 ? 0 : draws->stratum_sizes[stratum];
    return size < 2 ? error
                    : (error - (double)sums[stratum] / STEPS / size) *
                          sqrt(size / (size - 1) * (1 - 1 / draws->with_outcome));
}

Status draws_spread(const Draws *draws, const float *const errors[2], const double factors[2],
                    Spread *spread) {
    const int strata = draws->strata ? draws->study->outcomes->stratum_count : 0;
    const double unit = fmax(fmax(fabs(factors[0]), fabs(factors[1])), 1e-60),
                 scaled[] = {factors[0] / unit, factors[1] / unit};
    SCOPED_ARENA(scratch);
    int64_t *totals = ARENA_ARRAY(&scratch, int64_t, strata);
    double(*terms)[BLOCK_ROWS] = arena_alloc(&scratch, 3, sizeof *terms);
    TRY(comm_agree(draws->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < draws->count && draws->strata; i++)
        if (draws->strata[i] >= 0)
            totals[draws->strata[i]] +=
                steps_of(error_of(errors, scaled, i) * (draws->copies ? draws->copies[i] : 1));
    comm_reduce_all(draws->comm, totals, strata, MPI_INT64_T, MPI_SUM);
    ExactSum sums[3] = {0};
    for (int64_t first = 0; first < draws->count; first += BLOCK_ROWS) {
        const int count = block_size(first, draws->count);
        for (int i = 0; i < count; i++)
            terms[0][i] = error_of(errors, scaled, first + i);
        for (int i = 0; i < count && draws->strata; i++)
            terms[0][i] = within_stratum(draws, totals, draws->strata[first + i], terms[0][i]);
        for (int i = 0; i < count; i++) {
            const double error = terms[0][i] * draws->total;
            terms[0][i] = square(error) * (draws->copies ? draws->copies[first + i] : 1);
            terms[1][i] = terms[0][i] * error, terms[2][i] = terms[1][i] * error;
        }
        for (int k = 0; k < 3; k++)
            add_block(draws->isa, &sums[k], terms[k], count);
    }
    double powers[3];
    finish_sums(draws->comm, sums, 3, powers);
    const double step = unit / draws->total;
    *spread = (Spread){powers[0] * square(step), powers[1] * square(step) * step,
                       powers[2] * square(square(step))};
    return STATUS_OK;
}
