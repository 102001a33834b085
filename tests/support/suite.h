// A Check suite is one file that defines add_tests. It is linked with serial_main.c, or with
// parallel_main.c to run on every rank.
#pragma once

#include "base/error.h"

#include <check.h>

void add_tests(TCase *tests);

#define ck_assert_ok(call) ck_assert_msg((call) == STATUS_OK, "%s", error_message())

static inline int count_failures(const char *name, enum fork_status forking,
                                 enum print_output verbosity) {
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 240);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, forking);
    srunner_run_all(runner, verbosity);
    const int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures;
}
