#include "comm/sums.h"
#include "support/parallel.h"

// The longer ones take several messages.
static const int64_t widths[] = {0, 2, 700, 30011};

// Most fit in 32 bits, some only just, and some do not. Nor do all their sums.
static int64_t term_of(int rank, int64_t place, bool has_large) {
    const int64_t edges[] = {INT32_MAX, INT32_MIN, INT32_MAX + 1LL, INT32_MIN - 1LL, -(1LL << 50)};
    const uint64_t bits = mix_bits(place * 64 + rank + 1);
    return has_large && bits % 9000 < 5 ? edges[bits % 9000] : (int64_t)(bits >> 44) - (1 << 19);
}

static int64_t *own_terms(int64_t count, bool has_large, Arena *arena) {
    int64_t *values = ARENA_ARRAY(arena, int64_t, count);
    for (int64_t k = 0; k < count; k++)
        values[k] = term_of(world().rank, k, has_large);
    return values;
}

static void check_sums(const int64_t *values, int64_t first, int64_t end, bool has_large) {
    for (int64_t k = first; k < end; k++) {
        int64_t sum = 0;
        for (int rank = 0; rank < world().size; rank++)
            sum += term_of(rank, k, has_large);
        if (values[k] != sum)
            ck_abort_msg("the sum at %lld", (long long)k);
    }
}

START_TEST(all_ranks_get_all_the_sums) {
    SCOPED_ARENA(arena);
    int64_t *values = own_terms(widths[_i / 2], _i % 2, &arena);
    comm_share_sums(world(), values, widths[_i / 2]);
    check_sums(values, 0, widths[_i / 2], _i % 2);
}

// The parts are uneven, and the second is empty.
START_TEST(each_rank_gets_its_part_of_every_row) {
    enum { ROWS = 3 };
    SCOPED_ARENA(arena);
    const Comm comm = world();
    const int64_t width = widths[_i / 2], size = comm.size;
    int64_t *bounds = ARENA_ARRAY(&arena, int64_t, size + 1);
    for (int64_t rank = 1; rank <= size; rank++)
        bounds[rank] = rank == 2 && size > 2 ? bounds[1] : width * rank * rank / (size * size);
    int64_t *values = own_terms(ROWS * width, _i % 2, &arena);
    comm_scatter_sums(comm, values, ROWS, bounds);
    for (int64_t row = 0; row < ROWS; row++)
        check_sums(values, row * width + bounds[comm.rank], row * width + bounds[comm.rank + 1],
                   _i % 2);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, all_ranks_get_all_the_sums, 0, 2 * LENGTH_OF(widths));
    tcase_add_loop_test(tests, each_rank_gets_its_part_of_every_row, 0, 2 * LENGTH_OF(widths));
}
