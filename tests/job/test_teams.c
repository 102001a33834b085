#include "comm/split.h"
#include "job/teams.h"
#include "support/parallel.h"

enum { PARTS = 5 };

// The first two rows are in no part, and the last part has one row.
static int key_of(int64_t row, int64_t total) {
    return row < 2            ? -1
           : row == 2         ? 4
           : row % 200 == 0   ? 3
           : row < total / 20 ? 1 + (int)(row % 2)
                              : 0;
}

typedef struct {
    RowSplit split;
    int64_t *rows, *places; // for this rank's rows of the table
} Table;

typedef struct {
    int64_t sum, ranks, has_phases;
} Record;

// Adds up the part's rows, and gives each its place in the part, counted from 1.
static Status number_rows(const void *context, Comm all, Job *team, int key, void *record) {
    (void)all;
    const Table *table = context;
    SCOPED_ARENA(scratch);
    Part part;
    int64_t *values, sum = 0;
    TRY(split_part(&table->split, key, team->comm, &scratch, &part));
    TRY(part_take(&part, sizeof *values, table->rows, &scratch, &values));
    for (int64_t i = 0; i < part.rows.count; i++) {
        sum += values[i];
        values[i] = 1 + part.rows.first + i;
    }
    *(Record *)record = (Record){comm_sum_i64(team->comm, sum), team->comm.size, team->phase_count};
    return part_put(&part, sizeof *values, values, table->places);
}

START_TEST(each_part_reaches_a_team_of_its_size_in_order) {
    const int64_t total = _i ? 300000 : 400;
    Job job = {.comm = world()};
    job_phase(&job, "parts");
    const RowRange own = range_of_rank(job.comm, total);
    SCOPED_ARENA(arena);
    Table table = {.rows = ARENA_ARRAY(&arena, int64_t, own.count),
                   .places = ARENA_ARRAY(&arena, int64_t, own.count)};
    int *keys = ARENA_ARRAY(&arena, int, own.count);
    for (int64_t i = 0; i < own.count; i++)
        keys[i] = key_of(table.rows[i] = own.first + i, total);
    ck_assert_ok(split_rows(job.comm, own, keys, PARTS, &arena, &table.split));
    int64_t sizes[PARTS], counts[PARTS] = {0}, sums[PARTS] = {0}, wrong = 0;
    for (int key = 0; key < PARTS; key++)
        sizes[key] = table.split.starts[key + 1] - table.split.starts[key];
    Record records[PARTS] = {0};
    ck_assert_ok(teams_run(&job, (TeamParts){PARTS, sizes, &table}, number_rows, sizeof *records,
                           records, &arena));
    for (int64_t row = 0; row < total; row++) {
        const int key = key_of(row, total);
        if (key >= 0)
            counts[key]++, sums[key] += row;
        if (range_holds(own, row))
            wrong += table.places[row - own.first] != (key < 0 ? 0 : counts[key]);
    }
    ck_assert_int_eq(wrong, 0);
    for (int key = 0; key < PARTS; key++)
        ck_assert_int_eq(records[key].sum, sums[key]);
    ck_assert_int_eq(records[0].ranks, _i ? job.comm.size : 1);
    ck_assert_int_eq(records[0].has_phases, _i);
    ck_assert_int_eq(records[4].ranks, 1);
}
END_TEST

static double in_proportion(const void *context, int part, int ranks) {
    return (double)((const int64_t *)context)[part] / ranks;
}

START_TEST(many_ranks_are_kept_busy_and_none_holds_much) {
    enum { COUNT = 2000, RANKS = 256 };
    int64_t rows[COUNT];
    double all = 0, seconds;
    for (int part = 0; part < COUNT; part++) {
        rows[part] = 100000000 / (1 + part * 7 % COUNT);
        all += (double)rows[part];
    }
    const TeamParts parts = {COUNT, rows, rows};
    ck_assert_ok(teams_forecast(parts, RANKS, in_proportion, &seconds));
    ck_assert(seconds >= all / RANKS && seconds < 1.25 * all / RANKS);
    ck_assert_double_eq(teams_most_rows(parts, RANKS), 1e8 / RANKS);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_part_reaches_a_team_of_its_size_in_order, 0, 2);
    tcase_add_test(tests, many_ranks_are_kept_busy_and_none_holds_much);
}
