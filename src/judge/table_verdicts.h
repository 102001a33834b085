// Whether two tables differ: the verdict of mmd without fitted weights. All functions are local.
#pragma once

#include "judge/diagnostics.h"
#include "judge/verdict.h"
#include "mmd/statistic.h"

typedef struct {
    int64_t count;
    double *values;       // MMD² under each permutation
    double p_value;       // of the all-columns kernel; NaN without permutations
    double p_combined;    // of the aggregated test; likewise
    double *column_p;     // for each of the encoder's sources, adjusted for all of them
    bool may_be_clusters; // the rows' clusters alone could give the observed MMD²
} PermutationTest;

// The smallest p-value that the test could give.
static inline double test_resolution(const PermutationTest *test) {
    return 1 / (double)(test->count + 1);
}

// How many of the values a summary or a page shows.
static inline int64_t test_shown_values(const PermutationTest *test) {
    return min_i64(test->count, 2000);
}

// At the 5% level.
typedef enum {
    TEST_CANNOT_TELL,
    TEST_IS_CLUSTERED,
    TEST_FINDS_NOTHING,
    TEST_FINDS_SHIFT
} TestFinding;
TestFinding test_finding(const PermutationTest *test);

// Permutations part the rows of a cluster, so under clusters their p-values are too small.
void test_allow_for_clusters(const Job *job, const RowMatrix *train, const RowMatrix *test,
                             double mmd2, PermutationTest *permuted);

// `coverage` is the share of the kernel that the landmarks of an approximate MMD² cover.
void warn_about_test_coverage(const Job *job, double coverage);

Verdict verdict_of_shift(double mmd2, const PermutationTest *test, const Diagnosis *diagnosis,
                         GraveWarnings warnings);
