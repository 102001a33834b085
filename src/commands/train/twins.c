// Rows that are repeated in the training table, but not in the test table. Users often copy those
// of a rare class to balance a table. A model would learn those shares, and since the held-out rows
// have them too, no other check would notice.
#include "commands/train/training.h"

#include "stats/clusters/census.h"

enum { MAX_COUNTED = 64 };

// The share of the training rows that have a twin, that of the test rows over it, and the draws.
static const double min_twinned_share = 0.05, max_known_share = 0.2, min_twin_groups = 50;

// Of the copies that a row has in one class, to those in another; and of a class's rows to the
// commonest one's, which copying to balance does not exceed.
static const double min_copy_ratio = 1.5, max_balanced_ratio = 1.5;

// Of the copies that a row has on average, to those that a distinct row has.
static const double max_unevenness = 1.02;

static Status hash_rows(Comm comm, Arena *arena, RowMatrix *rows) {
    uint32_t *hashes = ARENA_ARRAY(arena, uint32_t, rows->rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < rows->rows.count; i++)
        hashes[i] = cells_hash(matrix_rows(rows, i, 1), rows->width);
    rows->clusters = hashes;
    return STATUS_OK;
}

// The search for clusters passes over repeats that chance might explain. Here it is enough that
// the test rows do not have them.
static Status hold_out_together(const Job *job, const RowMatrix *hashed, double twinned_share,
                                Training *training) {
    TrainingData *data = &training->data;
    Census census;
    TRY(census_take(job->comm, hashed, hashed->clusters, training->arguments.options.seed,
                    &census));
    if ((double)hashed->rows.total < min_twin_groups * census.size)
        return STATUS_OK;
    uint32_t *kept = ARENA_ARRAY(&training->inputs.arena, uint32_t, hashed->rows.count);
    TRY(comm_agree(job->comm, arena_status(&training->inputs.arena)));
    data->train.matrix.clusters = memcpy(kept, hashed->clusters, hashed->rows.count * sizeof *kept);
    data->train.matrix.cluster_size = census.size;
    data->recorded = data->train.matrix;
    job_note(job,
             "%s of the training rows are repeated, so each is held out with its copies; "
             "--cluster none holds them out one by one",
             text_percent(twinned_share).text);
    return STATUS_OK;
}

typedef struct {
    double rows, distinct;
} ClassRows;

static double copies_in(ClassRows class) {
    return class.distinct > 0 ? class.rows / class.distinct : 1;
}

static Status count_classes(Comm comm, const Training *training, const RowMatrix *hashed,
                            ClassRows *classes) {
    SCOPED_ARENA(scratch);
    uint32_t *hashes = ARENA_ARRAY(&scratch, uint32_t, hashed->rows.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int k = 0; k < training->data.target.classes.count; k++) {
        int64_t members = 0;
        // The other classes' rows make one cluster.
        for (int64_t i = 0; i < hashed->rows.count; i++) {
            const bool is_member = training->data.train.targets[i] == (float)k;
            hashes[i] = is_member ? hashed->clusters[i] : 0;
            members += is_member;
        }
        Census census;
        TRY(census_take(comm, hashed, hashes, training->arguments.options.seed, &census));
        classes[k] = (ClassRows){(double)comm_sum_i64(comm, members), census.count - 1};
    }
    return STATUS_OK;
}

static Status weigh_copies_down(Comm comm, const ClassRows *classes, Training *training) {
    const Examples *train = &training->data.train;
    SCOPED_ARENA(scratch);
    double *weights = ARENA_ARRAY(&scratch, double, train->matrix.rows.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < train->matrix.rows.count; i++)
        weights[i] = isnan(train->targets[i]) ? 1 : 1 / copies_in(classes[(int)train->targets[i]]);
    training->undoes_copies = true;
    return training_data_weigh(comm, &training->inputs.arena, weights, &training->data);
}

// `are_copies` if the test rows show that neither chance nor the source repeats rows.
static Status undo_balancing(const Job *job, const RowMatrix *hashed, bool are_copies,
                             Training *training) {
    const Names names = training->data.target.classes;
    if (names.count == 0 || names.count > MAX_COUNTED)
        return STATUS_OK;
    ClassRows classes[MAX_COUNTED];
    TRY(count_classes(job->comm, training, hashed, classes));
    int commonest = 0, copied = 0;
    for (int k = 0; k < names.count; k++) {
        commonest = classes[k].distinct > classes[commonest].distinct ? k : commonest;
        copied = copies_in(classes[k]) > copies_in(classes[copied]) ? k : copied;
    }
    const double ratio = copies_in(classes[copied]) / copies_in(classes[commonest]);
    if (ratio < min_copy_ratio)
        return STATUS_OK;
    const TrainingArguments *arguments = &training->arguments;
    const bool is_undone = are_copies && arguments->options.method == METHOD_AUTO &&
                           !arguments->weights &&
                           classes[copied].rows <= max_balanced_ratio * classes[commonest].rows;
    (is_undone ? job_note : job_warn)(
        job, "the training rows of class '%s' are repeated %.1f times as often as another's%s",
        names.names[copied], ratio,
        is_undone ? ", and the test rows are not, so the copies are weighed down; --cluster none "
                    "counts every row"
                  : ". If they were copied to balance the classes, its probabilities will be too "
                    "high and the expected error wrong; train on the table without the copies");
    return is_undone ? weigh_copies_down(job->comm, classes, training) : STATUS_OK;
}

Status training_take_twins(const Job *job, Training *training) {
    const TrainingData *data = &training->data;
    const uint64_t seed = training->arguments.options.seed;
    const bool needs_clusters = !data->train.matrix.clusters && !training->arguments.inputs.cluster;
    if (!needs_clusters && !target_has_classes(&data->target))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    RowMatrix train = data->train.matrix, test = data->test.matrix;
    Repeats in_train, in_test;
    TRY(hash_rows(job->comm, &scratch, &train));
    TRY(census_repeats(job->comm, &train, &(RowMatrix){0}, seed, &in_train));
    if (in_train.within < min_twinned_share)
        return STATUS_OK;
    TRY(hash_rows(job->comm, &scratch, &test));
    TRY(census_repeats(job->comm, &test, &train, seed, &in_test));
    // Test rows that are all repeated alike keep the classes' shares.
    Census census;
    TRY(census_take(job->comm, &test, test.clusters, seed, &census));
    const bool is_even = census.size * census.count <= max_unevenness * (double)test.rows.total;
    const double rare = max_known_share * in_train.within,
                 usual = fmax(is_even ? 0 : in_test.within, in_test.across);
    if (needs_clusters && in_test.across <= rare)
        TRY(hold_out_together(job, &train, in_train.within, training));
    return in_train.within - usual >= min_twinned_share
               ? undo_balancing(job, &train, usual <= rare, training)
               : STATUS_OK;
}
