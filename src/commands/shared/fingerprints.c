#include "commands/shared/fingerprints.h"

#include "comm/rows.h"
#include "mmd/encoded_pair.h"
#include "table/cells/levels.h"
#include "table/parts/index.h"

static uint64_t fingerprint_of(Comm comm, const RowMatrix *matrix) {
    const uint64_t of_values = rows_fingerprint(comm, row_source_of(matrix));
    return matrix->weights
               ? of_values ^
                     mix_bits(rows_fingerprint(comm, row_weights_of(matrix)) + matrix->counted_rows)
               : of_values;
}

json_t *run_fingerprints(const Run *run, const RowMatrix *train, const RowMatrix *test) {
    if (!run->checkpoint)
        return NULL;
    const uint64_t of_train = fingerprint_of(run->job.comm, train);
    const uint64_t of_test = fingerprint_of(run->job.comm, test);
    return json_pack("{s:o, s:o}", "training data", json_hex(of_train), "test data",
                     json_hex(of_test));
}

// Cells do not say which of them are codes, nor which levels share a feature.
static uint64_t fingerprint_of_levels(const Encoder *encoder) {
    uint64_t hash = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        hash = mix_bits(hash + 1 + source->levels.count);
        for (int code = 0; code < level_count(source); code++)
            hash = mix_bits(hash ^ span_hash(span_of(level_of_code(source, code))));
    }
    return hash;
}

static bool is_reordered(const Table *table) {
    return table->parts && table->parts->natural;
}

bool fingerprints_complete(const Inputs *inputs, json_t *identity) {
    json_t *in_0_1 = json_object_get(identity, IDENTITY_IN_0_1);
    const bool reorders = is_reordered(&inputs->train) || is_reordered(&inputs->test);
    return json_object_set_new(identity, "categories",
                               json_hex(fingerprint_of_levels(&inputs->encoder))) == 0 &&
           (!in_0_1 ||
            json_object_update_new(in_0_1, json_pack("{s:n, s:n, s:b}", "categories", "part_order",
                                                     IDENTITY_IS_REORDERED, reorders)) == 0);
}

Status inputs_read_as_in_0_1(Job *job, const Inputs *inputs, Inputs *old) {
    *old = (Inputs){.train = inputs->train,
                    .test = inputs->test,
                    .weights = {inputs->weights[0], inputs->weights[1]}};
    old->train.is_borrowed = old->test.is_borrowed = true;
    TRY(comm_agree(job->comm, encoder_without_codes(&inputs->encoder, &old->encoder)));
    return inputs_apply(job, old);
}

Status fingerprints_add_those_of_0_1(const Run *run, const Inputs *old, Bandwidths given,
                                     json_t *fingerprints) {
    SCOPED_ARENA(scratch);
    EncodedPair pair;
    TRY(encoded_pair_create(&(Job){.comm = run->job.comm}, &old->frames[0], &old->frames[1],
                            run->seed, &given, &scratch, &pair));
    json_t *in_0_1 = run_fingerprints(run, pair.train, pair.test);
    json_object_set_new(in_0_1, "sigma", json_numbers(given.sigma, given.count));
    json_object_set_new(in_0_1, IDENTITY_IS_FENCED,
                        json_boolean(encoder_alters_cells(&old->encoder)));
    json_object_set_new(fingerprints, IDENTITY_IN_0_1, in_0_1);
    return STATUS_OK;
}
