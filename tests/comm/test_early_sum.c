#include "comm/early_sum.h"
#include "support/parallel.h"

#include <math.h>
#include <string.h>

// The shorter ones leave ranks without a part, and the longest is cut as often as it can be.
static const int64_t counts[] = {1, 5, 30011, 70001};

static float term_of(int rank, int64_t place, int round) {
    return (float)(mix_bits((place * 64 + rank) * 2 + round + 1) >> 40) * 0x1p-24F - 0.3F;
}

// Values are written only just before they are offered, and the sum is used twice.
static void check_on(Comm comm, int64_t count) {
    SCOPED_ARENA(arena);
    EarlySum *sum = early_sum_create(comm, &arena, count);
    float *values = ARENA_ARRAY(&arena, float, count), *first = ARENA_ARRAY(&arena, float, count);
    for (int round = 0; round < 2; round++) {
        for (int64_t k = count - 1; k >= 0; k--) {
            values[k] = term_of(comm.rank, k, round);
            if (k % (round ? 9973 : 1) == 0)
                early_sum_offer(sum, values, k);
        }
        early_sum_finish(sum, values);
        memcpy(first, values, count * sizeof *values);
        comm_broadcast(comm, first, count * (int64_t)sizeof *first, 0);
        for (int64_t k = 0; k < count; k++) {
            double expected = 0;
            for (int rank = 0; rank < comm.size; rank++)
                expected += term_of(rank, k, round);
            if (values[k] != first[k] || !(fabs(values[k] - expected) < 2e-7 * comm.size))
                ck_abort_msg("the sum at %lld on %d ranks", (long long)k, comm.size);
        }
    }
}

// The world is parted in two in every way, so that all smaller rank counts are tried.
START_TEST(all_ranks_get_the_same_sums) {
    for (int ranks = 0; 2 * ranks <= world().size; ranks++) {
        Comm group = comm_split(world(), world().rank < ranks);
        check_on(group, counts[_i]);
        comm_free(&group);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, all_ranks_get_the_same_sums, 0, LENGTH_OF(counts));
}
