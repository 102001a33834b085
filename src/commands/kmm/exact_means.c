#include "commands/kmm/exact_means.h"

#include "comm/memory.h"
#include "kmm/raking/raking.h"
#include "stats/moments.h"

#include <stdio.h>
#include <string.h>

// A level that no training row has cannot be matched. Its share goes to the other levels, in
// proportion, since theirs could not be matched either while they added up to less than 1.
static bool share_out_absent_levels(const SourceColumn *source, const FeatureMoments *train,
                                    double *targets) {
    double absent = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int j = source->indicator < 0 ? 0 : -1; j < source->feature_count; j++) {
            const int k = j < 0 ? source->indicator : source->first_feature + j;
            const double share = targets[k];
            const bool is_absent = train[k].max < 0.5;
            if (pass == 0)
                absent += is_absent ? share : 0;
            else if (absent > 0 && absent < 1 - RAKED_GAP)
                targets[k] = is_absent ? 0 : share / (1 - absent);
        }
    }
    return absent > 0;
}

static Status find_targets(Comm comm, const Encoder *encoder, const RowMatrix *train,
                           const RowMatrix *test, double *targets, bool *is_unmatched) {
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, train->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(feature_moments(comm, test, test->weights, moments));
    for (int k = 0; k < train->width; k++)
        targets[k] = moments[k].mean;
    TRY(feature_moments(comm, train, train->weights, moments));
    for (int s = 0; s < encoder->source_count; s++)
        if (encoder->sources[s].type == COLUMN_TEXT)
            is_unmatched[s] |= share_out_absent_levels(&encoder->sources[s], moments, targets);
    return STATUS_OK;
}

Status exact_means_match(Job *job, const KmmPlan *plan, const EncodedPair *pair, double *weights,
                         Arena *arena, ExactMeans *means) {
    // Every level has a share to match, and a mean is that of the values as they are.
    SCOPED(encoder_release) Encoder plain = {0};
    const Encoder *encoder = &plain;
    TRY(comm_agree(job->comm, encoder_without_codes(pair->encoder, &plain)));
    TRY(memory_check(job->comm, raking_bytes(0, encoder->feature_count), "--balance means"));
    job_phase(job, "raking");
    SCOPED_ARENA(scratch);
    RowMatrix sides[2];
    for (int side = 0; side < 2; side++) {
        Frame frame = *pair->frames[side];
        frame.encoder = encoder;
        sides[side] = frame_features(&frame, (FeatureView){.is_literal = true}, &scratch);
    }
    double *targets = ARENA_ARRAY(&scratch, double, encoder->feature_count);
    RakingOutcome outcome = {.gaps = ARENA_ARRAY(&scratch, double, encoder->feature_count)};
    if (!means->is_asked)
        *means = (ExactMeans){.is_asked = true,
                              .is_unmatched = ARENA_ARRAY(arena, bool, encoder->source_count)};
    TRY(comm_agree(job->comm, arenas_status(&scratch, arena)));
    TRY(find_targets(job->comm, encoder, &sides[0], &sides[1], targets, means->is_unmatched));
    const Raking raking = {.rows = &sides[0],
                           .targets = targets,
                           .start = weights,
                           .bound = plan->bound,
                           .min_effective_rows = plan->min_ess * (double)plan->n_train,
                           .frees_conflicts = true};
    TRY(rake(job, &raking, weights, &outcome));
    means->is_regularised |= outcome.is_regularised;
    for (int k = 0; k < encoder->feature_count; k++)
        means->is_unmatched[encoder->features[k].source] |= fabs(outcome.gaps[k]) > RAKED_GAP;
    return STATUS_OK;
}

void exact_means_warn(const Job *job, const Encoder *encoder, const ExactMeans *means) {
    enum { MAX_NAMED = 8, LONGEST_NAME = 64 };
    char list[(MAX_NAMED + 1) * (LONGEST_NAME + 4)] = "";
    int count = 0;
    for (int s = 0; means->is_asked && s < encoder->source_count; s++) {
        const size_t length = strlen(list);
        if (means->is_unmatched[s] && count++ < MAX_NAMED)
            snprintf(list + length, sizeof list - length, "%s'%.*s'", length ? ", " : "",
                     LONGEST_NAME, encoder->sources[s].name);
    }
    if (count > MAX_NAMED)
        snprintf(list + strlen(list), sizeof list - strlen(list), " and %d more",
                 count - MAX_NAMED);
    if (count > 0 && means->is_regularised)
        job_note(job,
                 "--balance means gave way to --min-ess, so these columns are not matched exactly: "
                 "%s; lower --min-ess to come closer",
                 list);
    else if (count > 0)
        job_note(job,
                 "--balance means cannot match %s: no weights within --bound reach %s while the "
                 "other columns are matched; pool rare levels, or see --drop",
                 list, count > 1 ? "them" : "it");
}
