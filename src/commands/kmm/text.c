#include "commands/kmm/kmm.h"

#include "base/top_items.h"
#include "commands/kmm/part_views.h"
#include "commands/kmm/study_views.h"
#include "commands/shared/summary.h"

#include <limits.h>

static void print_method(const KmmPlan *plan, const KmmOutcome *outcome) {
    printf("\nMethod: %s, ", kmm_method_name(plan->method).text);
    if (plan->kernel == KMM_LEARNED) {
        printf("learned kernel");
    } else {
        printf("Gaussian kernel");
        if (plan->gaussian_reason)
            printf(" (implied by %s)", plan->gaussian_reason);
        printf(", ridge %g, ", plan->ridge);
        print_sigma(&plan->bandwidths);
    }
    if (plan->samples > 1 || outcome->extra_samples > 0)
        printf(", %s samples of %s rows", text_count(plan->samples + outcome->extra_samples).text,
               text_count(plan->sample_size).text);
    if (plan->shards > 1)
        printf(", %s test shards", text_count(plan->shards).text);
    if (outcome->unconverged == 0)
        printf("\n  Solves              %s%s converged", outcome->solves > 1 ? "all " : "",
               text_count(outcome->solves).text);
    else
        printf("\n  Solves              %s of %s DID NOT CONVERGE",
               text_count(outcome->unconverged).text, text_count(outcome->solves).text);
    printf(", residual %.2g\n", outcome->residual);
    if (plan->compress)
        printf("  Compression         %s landmarks a shard; kernel means off by %.2g (at worst "
               "%.2g) on a sample\n",
               text_count(plan->landmarks).text, outcome->compression_rms_error,
               outcome->compression_worst_error);
    if (plan->method == KMM_LANDMARK)
        printf("  Landmarks           %s, covering %.1f%% of the training and %.1f%% of the test "
               "rows' kernel\n",
               text_count(outcome->landmarks).text, 100 * outcome->train_coverage,
               100 * outcome->test_coverage);
}

static void print_terms(const LearnedTerms *terms, const Encoder *encoder) {
    enum { PRINTED_TERMS = 6 };
    if (terms->count == 0) {
        printf("\nThe learned kernel found no shift that stands out from chance.\n");
        return;
    }
    printf("\nWhat carries the shift (strength: its standard deviation in the log weights)\n");
    for (int t = 0; t < terms->count && t < PRINTED_TERMS; t++) {
        const LearnedTerm *term = &terms->terms[t];
        printf("  %5.2f  %-12s", term->strength, text_choice(EFFECT_NAMES, term->kind).text);
        for (int c = 0; c < term->column_count; c++) {
            fputs(c == 0 ? " " : ", ", stdout);
            print_name(encoder->sources[term->columns[c]].name, 40);
        }
        putchar('\n');
    }
    if (terms->count > PRINTED_TERMS)
        printf("  and %d weaker terms, which --json lists\n", terms->count - PRINTED_TERMS);
}

// An estimate can fall below 0, and is then raised to it.
static void print_mmd2(double value, bool is_estimate, const char *when) {
    if (is_estimate && value == 0)
        printf("too small to measure %s", when);
    else
        printf("%.3g %s", value, when);
}

static void print_weights(const KmmResult *result) {
    const KmmPlan *plan = &result->weighing.plan;
    const WeightSummary weights = result->diagnosis.weights;
    const char *out = result->fitted.outcome.unconverged == 0 ? result->arguments.out : NULL;
    printf("\nWeights: %s%s\n", out ? "written to " : "not written", out ? out : "");
    const Treatment *treatment = &result->treatment;
    if (treatment->column) {
        printf("  Arm                 ");
        print_name(has_many_arms(treatment) ? treatment->of[treatment->shown].level
                                            : result->diagnosis.columns.train_name,
                   INT_MAX);
        putchar('\n');
    }
    const double draws = weights.draws;
    printf("  Effective rows      %s of %s (%.1f%%)\n",
           text_count(llrint(weights.effective_size)).text, text_count(llrint(draws)).text,
           100 * weights.effective_size / draws);
    if (weights.design_effect > 1 && !has_many_arms(treatment))
        printf("  Clusters            %s, whose %s rows are worth %s before weighting\n",
               text_count(llrint(result->inputs.clusters.of[0].census.count)).text,
               text_count(llrint(draws * weights.design_effect)).text,
               text_count(llrint(draws)).text);
    printf("  Range               %.3g to %.3g, mean %.4g\n", weights.min, weights.max,
           weights.mean);
    printf("  At the limits       %.1f%% at 0, %.1f%% at the bound of %g\n",
           100 * weights.share_at_zero, 100 * weights.share_at_bound, plan->bound);
}

static void print_mismatch(Mismatch mismatch) {
    const bool is_estimate = mismatch.is_estimate;
    printf("  MMD²                ");
    print_mmd2(mismatch.before, is_estimate, "before, ");
    print_mmd2(mismatch.after, is_estimate, "after");
    if (is_estimate)
        printf(" (estimated on %s + %s rows)", text_count(mismatch.train_rows).text,
               text_count(mismatch.test_rows).text);
    putchar('\n');
}

static void print_margins(const Margins *margins) {
    if (margins->count == 0)
        return;
    TopItems chosen = {.max = MAX_TOP_ITEMS};
    for (int k = 0; k < margins->count; k++)
        top_items_offer(&chosen, k, margin_shift(&margins->of[k]) + 100 * margins->of[k].gap);
    printf("\nMargins, the furthest from the training rows first\n");
    print_label("margin", "", "");
    printf(" %10s %10s %10s\n", "train", "weighted", "target");
    for (int i = 0; i < chosen.count; i++) {
        const Margin *margin = &margins->of[chosen.items[i]];
        print_label(margin->column, margin->level ? "=" : "", margin->level ? margin->level : "");
        printf(" %10s %10s %10s\n", margin_text(margin, margin->unweighted).text,
               margin_text(margin, margin->weighted).text,
               margin_text(margin, margin->target).text);
    }
    if (chosen.count < margins->count)
        printf("  and %s more, which --json lists\n",
               text_count(margins->count - chosen.count).text);
}

void kmm_print(const void *state) {
    const KmmResult *result = state;
    print_treatment(result);
    print_estimates(&result->estimates, estimand_rows(result->treatment.estimand));
    print_arm_means(result);
    print_groups(result);
    if (result->margins.path) {
        print_weights(result);
        print_margins(&result->margins);
        return;
    }
    const Treatment *treatment = &result->treatment;
    if (has_many_arms(treatment)) {
        printf("\nBelow are the least balanced arm, ");
        print_name(treatment->of[treatment->shown].level, INT_MAX);
        printf(", and its target, %s. --json has each arm's checks.\n",
               estimand_rows(treatment->estimand));
    }
    print_method(&result->weighing.plan, &result->fitted.outcome);
    if (result->weighing.plan.kernel == KMM_LEARNED)
        print_terms(&result->fitted.outcome.terms, result->weighing.plan.encoder);
    print_weights(result);
    print_mismatch(result->diagnosis.mismatch);
    if (result->diagnosis.left.is_measured)
        printf("  shift left          %s, by a model on held-out rows\n",
               text_percent(result->diagnosis.left.share).text);
    print_shifts(&result->diagnosis.columns);
}
