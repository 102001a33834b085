#include "base/numbers.h"
#include "base/random.h"
#include "comm/spool.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

// Several windows' worth, of rows whose size divides nothing.
static const SpoolShape shape = {.rows = 1000, .row_bytes = 1003, .max_count = 300};

// Two spools share the file, and each is compared with a plain array.
START_TEST(any_order_of_reads_and_edits_is_that_of_an_array) {
    SCOPED(spool_file_close) SpoolFile *file = NULL;
    SCOPED_ARENA(arena);
    if (_i > 0)
        ck_assert_ok(spool_file_open(".", &file));
    Spool *spools[] = {spool_create(file, &arena, shape), spool_create(file, &arena, shape)};
    char *arrays = arena_alloc(&arena, 2 * shape.rows, shape.row_bytes);
    Random random = random_stream(random_key(_i, "spool"), 0);
    for (int64_t step = 0, first = 0, count = 0; step < 600; step++) {
        const int which = (int)(step / 20 % 2);
        const bool jumps = first + count == shape.rows || random_uniform(&random) < 0.3;
        first = jumps ? (int64_t)(random_uniform(&random) * (double)shape.rows) : first + count;
        count = min_i64((int64_t)pow((double)shape.max_count + 1, random_uniform(&random)),
                        shape.rows - first);
        char *expected = arrays + (which * shape.rows + first) * shape.row_bytes;
        const size_t bytes = count * shape.row_bytes;
        ck_assert(memcmp(spool_read(spools[which], first, count), expected, bytes) == 0);
        if (random_uniform(&random) < 0.4)
            memcpy(spool_edit(spools[which], first, count), memset(expected, (int)step, bytes),
                   bytes);
    }
    ck_assert_ok(spool_file_status(file));
}
END_TEST

START_TEST(rows_that_are_lost_fail_the_file) {
    // The file takes the lowest descriptor that is free.
    const int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    SCOPED(spool_file_close) SpoolFile *file = NULL;
    SCOPED_ARENA(arena);
    ck_assert_ok(spool_file_open(".", &file));
    Spool *spool = spool_create(file, &arena, shape);
    for (int64_t row = 0; row < shape.rows; row++)
        *(char *)spool_edit(spool, row, 1) = 1;
    ck_assert_int_eq(*(const char *)spool_read(spool, 0, 1), 1);
    ck_assert_ok(spool_file_status(file));
    ck_assert_int_eq(ftruncate(descriptor, 0), 0);
    ck_assert_int_eq(*(const char *)spool_read(spool, 500, 1), 0);
    ck_assert_int_eq(spool_file_status(file), STATUS_FAILED);
    ck_assert_ptr_nonnull(strstr(error_message(), "--scratch"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_order_of_reads_and_edits_is_that_of_an_array, 0, 4);
    tcase_add_test(tests, rows_that_are_lost_fail_the_file);
}
