// Which findings deserve a warning.
#include "judge/diagnostics.h"

#include "base/text.h"

#include <math.h>

// This and the next return whether they warned.
static bool warn_about_support(const Job *job, const KmmPlan *plan, const Encoder *encoder,
                               Support support) {
    const double worrying = support_limit((double)plan->n_train, (double)plan->n_test);
    const bool is_outside = support.share_outside > worrying;
    if (!is_outside && support.share_remote <= worrying)
        return false;
    const Feature *feature = &encoder->features[support.feature];
    const char *column = encoder->sources[feature->source].name;
    const char *remedy = "If an id or a date is the cause, --drop it";
    char where[256] = "far from every training row";
    if (is_outside && feature->kind == FEATURE_NUMBER) {
        snprintf(where, sizeof where, "beyond its range of '%s'", column);
    } else if (is_outside && feature->kind == FEATURE_MISSING) {
        snprintf(where, sizeof where, "in whether '%s' is missing", column);
        remedy = "If the column is not needed, --drop it";
    } else if (is_outside) {
        snprintf(where, sizeof where, "with levels of '%s' that it lacks", column);
        remedy = "Check that both tables write them alike, or --drop the column";
    }
    job_warn(job,
             "%.0f%% of the test rows lie outside the training support, %s. %s. Otherwise weights "
             "cannot fix this; mmd_dist train may",
             100 * (is_outside ? support.share_outside : support.share_remote), where, remedy);
    return true;
}

static bool warn_about_weights(const Job *job, const KmmPlan *plan, WeightSummary weights) {
    const bool is_noisy = weights.effective_size < 0.05 * (double)plan->n_train;
    if (is_noisy)
        job_warn(job,
                 "the weights leave an effective %s of %s rows, so a weighted model will be noisy; "
                 "a larger --ridge or a smaller --bound trades balance for stability",
                 text_count(llrint(weights.effective_size)).text, text_count(plan->n_train).text);
    if (weights.share_at_bound > 0.01)
        job_warn(job,
                 "%.1f%% of the weights are held down by --bound %g; a larger one would balance "
                 "the tables better",
                 100 * weights.share_at_bound, plan->bound);
    return is_noisy || weights.share_at_bound > 0.01;
}

// Two samples of one distribution are about 1/n + 1/m apart for each bandwidth. Once another
// warning has named the cause, a smaller ridge would only add noise.
static void warn_about_shift_left(const Job *job, const KmmPlan *plan, Mismatch mismatch,
                                  bool is_explained) {
    const double by_chance =
        plan->bandwidths.count * (1.0 / mismatch.train_rows + 1.0 / mismatch.test_rows);
    const char *remedy =
        kmm_draws_samples(plan->method)
            ? "; --method landmark, a larger --sample-size or a smaller --ridge may remove more"
            : "; a smaller --ridge may remove more";
    if (mismatch.after > mismatch.before / 2 && mismatch.after > 3 * by_chance)
        job_warn(job, "the weights leave %.0f%% of the shift, as measured by MMD²%s",
                 100 * mismatch.after / fmax(mismatch.before, by_chance),
                 is_explained ? "" : remedy);
}

static void warn_about_approximation(const Job *job, const KmmPlan *plan,
                                     const KmmOutcome *outcome) {
    const double coverage = fmin(outcome->train_coverage, outcome->test_coverage);
    if (plan->method == KMM_LANDMARK && coverage < 0.5)
        job_warn(job,
                 "the landmarks cover only %.0f%% of the data, so the weights miss its finer "
                 "shifts; raise --landmarks or --sigma",
                 100 * coverage);
    if (plan->compress && outcome->compression_rms_error > 0.01)
        job_warn(job,
                 "compression changes the kernel means by %.1f%%; raise --landmarks, or use "
                 "--compress off",
                 100 * outcome->compression_rms_error);
}

Status kmm_diagnose(Job *job, const KmmPlan *plan, const KmmOutcome *outcome,
                    const EncodedPair *pair, const double *weights, Arena *arena,
                    Diagnosis *diagnosis) {
    const Comm comm = job->comm;
    const RowMatrix *train = pair->train, *test = pair->test;
    job_phase(job, "diagnostics");
    *diagnosis = (Diagnosis){.weights = weights_summarise(comm, train->rows, weights, plan->bound)};
    TRY(mismatch_measure(comm, &plan->bandwidths, train, test, weights, plan->seed,
                         &diagnosis->mismatch));
    if (pair->encoder->source_count > 0) {
        TRY(support_measure(comm, &plan->bandwidths, pair->encoder, train, test, plan->seed,
                            &diagnosis->support));
        TRY(column_shifts_measure(comm, pair, weights, arena, &diagnosis->columns));
    }
    const bool lacks_rows = warn_about_support(job, plan, pair->encoder, diagnosis->support);
    const bool is_strained = warn_about_weights(job, plan, diagnosis->weights);
    warn_about_shift_left(job, plan, diagnosis->mismatch, lacks_rows || is_strained);
    warn_about_approximation(job, plan, outcome);
    return STATUS_OK;
}
