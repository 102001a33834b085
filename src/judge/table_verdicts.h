// Whether two tables differ: the verdict of mmd without fitted weights. All functions are local.
#pragma once

#include "judge/diagnostics.h"
#include "judge/verdict.h"
#include "mmd/statistic.h"

#include <string.h>

typedef struct {
    int64_t count;
    double *values;            // MMD² under each permutation
    double p_value;            // of the all-columns kernel; NaN without permutations
    double p_combined;         // of the aggregated test; likewise
    double *column_p;          // for each of the encoder's sources, adjusted for all of them
    const char *dealt;         // "rows", "clusters" or "cluster signs"
    double cluster_resolution; // about the smallest p-value that the clusters allow, or 0
} PermutationTest;

// The smallest p-value that the test could give.
static inline double test_resolution(const PermutationTest *test) {
    return 1 / (double)(test->count + 1);
}

static inline bool test_deals_rows(const PermutationTest *test) {
    return strcmp(test->dealt, "rows") == 0;
}

// How many of the values a summary or a page shows.
static inline int64_t test_shown_values(const PermutationTest *test) {
    return min_i64(test->count, 2000);
}

// At the 5% level.
typedef enum {
    TEST_CANNOT_TELL,
    TEST_HAS_FEW_CLUSTERS,
    TEST_FINDS_NOTHING,
    TEST_FINDS_SHIFT
} TestFinding;
TestFinding test_finding(const PermutationTest *test);

// `coverage` is the share of the kernel that the landmarks of an approximate MMD² cover.
void warn_about_test_coverage(const Job *job, double coverage);

Verdict verdict_of_shift(double mmd2, const PermutationTest *test, const Diagnosis *diagnosis,
                         GraveWarnings warnings);
