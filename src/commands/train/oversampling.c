// Users often copy the rows of a rare class to balance a table. A model learns those shares, and
// the held-out rows have them too, so no other check would notice.
#include "commands/train/training.h"

#include "stats/clusters/census.h"

enum { MAX_COUNTED = 16 };

// Of the copies that a row has in one class, to those in another.
static const double max_ratio = 2;

Status training_check_oversampling(const Job *job, const Training *training) {
    const Examples *train = &training->data.train;
    const RowMatrix *rows = &train->matrix;
    const int classes = training->data.target.classes.count;
    if (!rows->clusters || training->held_out_by || classes == 0 || classes > MAX_COUNTED)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    uint32_t *hashes = ARENA_ARRAY(&scratch, uint32_t, rows->rows.count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    double least = INFINITY, most = 0;
    for (int k = 0; k < classes; k++) {
        int64_t members = 0;
        // The other classes' rows make one cluster.
        for (int64_t i = 0; i < rows->rows.count; i++) {
            const bool is_member = train->targets[i] == (float)k;
            hashes[i] = is_member ? rows->clusters[i] : 0;
            members += is_member;
        }
        Census census;
        TRY(census_take(job->comm, rows, hashes, training->arguments.options.seed, &census));
        members = comm_sum_i64(job->comm, members);
        if (census.count < 2)
            continue;
        const double copies = (double)members / (census.count - 1);
        least = fmin(least, copies), most = fmax(most, copies);
    }
    if (most > max_ratio * least)
        job_warn(job,
                 "the training rows of one class are repeated %.1f times as often as another's. If "
                 "they were copied to balance the classes, its probabilities will be too high and "
                 "the expected error wrong; train on the table without the copies",
                 most / least);
    return STATUS_OK;
}
