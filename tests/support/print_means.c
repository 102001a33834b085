// print_means TRAIN TEST standard|none: σ, then each training row's kernel mean, as kmm computes
// them from the files, with every value taken as it is.
#include "kmm/means.h"
#include "mmd/encoded_pair.h"

#include <stdio.h>
#include <string.h>

static Status print_means(const char *train_path, const char *test_path, Scaling scaling) {
    Job job = {.comm = comm_wrap(MPI_COMM_SELF)};
    SCOPED_ARENA(arena);
    SCOPED(table_close) Table train_table = {0};
    SCOPED(table_close) Table test_table = {0};
    SCOPED(encoder_release) Encoder encoder = {0};
    Frame train, test;
    TRY(table_open(job.comm, train_path, NULL, &train_table));
    TRY(table_open(job.comm, test_path, NULL, &test_table));
    const Names all = {train_table.column_count,
                       ARENA_ARRAY(&arena, const char *, train_table.column_count)};
    TRY(arena_status(&arena));
    for (int c = 0; c < all.count; c++)
        all.names[c] = train_table.columns[c].name;
    const EncoderOptions options = {.purpose = ENCODE_FOR_KERNEL, .scaling = scaling, .keep = all};
    TRY(encoder_fit(&job, &train_table, &test_table, &options, &encoder));
    for (SourceColumn *s = encoder.sources; s < encoder.sources + encoder.source_count; s++)
        s->number = s->literal;
    TRY(frame_read(&job, &encoder, &train_table, &arena, &train));
    TRY(frame_read(&job, &encoder, &test_table, &arena, &test));
    KmmPlan plan = {.shards = 1,
                    .n_train = train_table.rows.total,
                    .n_test = test_table.rows.total,
                    .width = encoder.feature_count};
    EncodedPair pair;
    TRY(encoded_pair_create(&job, &train, &test, 0, &plan.bandwidths, &arena, &pair));
    double *means = ARENA_ARRAY(&arena, double, plan.n_train);
    TRY(exact_shard_means(
        &(Task){
            .job = &job, .comm = job.comm, .plan = &plan, .train = pair.train, .test = pair.test},
        &arena, means));
    printf("%.17g\n", plan.bandwidths.sigma[0]);
    for (int64_t i = 0; i < plan.n_train; i++)
        printf("%.17g\n", means[i]);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const Status status =
        argc == 4 ? print_means(argv[1], argv[2],
                                strcmp(argv[3], "none") == 0 ? SCALE_NONE : SCALE_STANDARD)
                  : REFUSE("usage: print_means TRAIN TEST standard|none");
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", error_message());
    MPI_Finalize();
    return (int)status;
}
