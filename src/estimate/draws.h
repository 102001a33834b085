// The independent draws of a study, which are its clusters and the rows that have none, and the
// variance of a sum over them. A cluster is summed on one rank, chosen by its hash, whichever ranks
// and arms hold its rows. The functions are collective, with the same bits on any ranks.
#pragma once

#include "estimate/block_sum.h"
#include "estimate/response.h"

typedef struct {
    Comm comm;
    const Study *study;
    Isa isa;
    int64_t count;             // on this rank: the lone rows, arm after arm, and then its clusters
    int64_t starts[MAX_ARMS];  // of an arm without clusters
    int32_t *places[MAX_ARMS]; // of the others: each row's cluster, among those that are sent
    bool has_clusters;
    int64_t sent_count, *sent_counts; // in all, and to each rank
    int64_t first_cluster;
    int32_t *arrivals; // the cluster of each sum that arrives
    float *copies;     // [count] the like draws that each stands for, or NULL
    int32_t *strata;   // [count], -1 in a test table; or NULL
    double *stratum_sizes;
    double total;        // of all ranks' counts
    double with_outcome; // the draws of the arms that have outcomes
    int used_strata, lone_strata;
} Draws;

// The arena owns the arrays.
Status draws_create(Comm comm, const Study *study, Arena *arena, Draws *draws);

// A row's part in an arm's error is of two kinds, each measured from a weighted mean in which the
// row has a share.
enum { PART_RESIDUAL, PART_SHARE, PART_FIT, PART_TARGET, PART_COUNT };
enum { SHARE_FOURTH = PART_COUNT, SQUARE_COUNT };
typedef void FindParts(const void *context, int arm, int64_t first, int count,
                       double parts[PART_COUNT][BLOCK_ROWS]);

// Fills errors[count] with each draw's error, enlarged for its pull on those means, and squares[]
// with the sum of each part's squares over the draws, and that of the shares' fourth powers.
Status draws_sum(const Draws *draws, FindParts *find, const void *context, float *errors,
                 double squares[SQUARE_COUNT]);

// Sums of the errors' powers, once each stratum's mean is taken out.
typedef struct {
    double variance, third, fourth;
} Spread;

// Of factors[0] × errors[0] + factors[1] × errors[1]. The second may be NULL.
Status draws_spread(const Draws *draws, const float *const errors[2], const double factors[2],
                    Spread *spread);
