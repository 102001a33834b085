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

// A model's cells do not show where the levels that only the test table has fall among the others,
// which matters to the kernel of --method weighted.
static json_t *fingerprint_of_unseen(const Encoder *encoder) {
    uint64_t hash = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        for (int code = 0; code < level_count(source) && source->unseen.count > 0; code++)
            hash = mix_bits(hash + s + span_hash(span_of(level_of_code(source, code))));
    }
    return hash ? json_hex(hash) : json_null();
}

static bool is_reordered(const Table *table) {
    return table->parts && table->parts->natural;
}

static bool may_read_otherwise_than_0_1(const Table *table) {
    for (const Column *c = table->columns; c && c < table->columns + table->column_count; c++)
        if (c->has_marks || c->is_category || c->style.is_duration || c->words.real != 0 ||
            c->type == COLUMN_TIME || (c->type == COLUMN_BOOLEAN && c->first_word))
            return true;
    return table->left_out.count > 0;
}

bool fingerprints_complete(const Inputs *inputs, json_t *identity) {
    const Encoder *encoder = &inputs->encoder;
    json_t *in_0_1 = json_object_get(identity, IDENTITY_IN_0_1);
    if (json_object_set_new(identity, "categories", fingerprint_of_unseen(encoder)) != 0)
        return false;
    if (!in_0_1)
        return true;
    const bool reorders = is_reordered(&inputs->train) || is_reordered(&inputs->test);
    const bool cleans = encoder_alters_cells(encoder) || inputs->has_copies ||
                        may_read_otherwise_than_0_1(&inputs->train) ||
                        may_read_otherwise_than_0_1(&inputs->test);
    return json_object_update_new(in_0_1, json_pack("{s:n, s:n, s:n, s:b, s:b}", "categories",
                                                    "clusters", "part_order", IDENTITY_IS_REORDERED,
                                                    reorders, IDENTITY_IS_CLEANED, cleans)) == 0;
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
    json_object_set_new(fingerprints, IDENTITY_IN_0_1, in_0_1);
    return STATUS_OK;
}
