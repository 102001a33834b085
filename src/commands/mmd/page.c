#include "commands/shared/page.h"
#include "commands/mmd/mmd.h"
#include "report/column_sections.h"

static void section_permutations(FILE *out, const PermutationTest *test, double observed) {
    const int64_t count = test_shown_values(test);
    if (count == 0)
        return;
    Axis axis = {AXIS_NUMBER, 0, 0, "MMD²"};
    for (int64_t i = 0; i < count; i++)
        axis_include(&axis, fmax(test->values[i], 0));
    // An observed value far to the right would squeeze the others into one bar.
    const double largest = axis.high;
    const bool is_far = largest > 0 && observed > 3 * largest;
    axis_include(&axis, is_far ? 1.3 * largest : observed);
    axis_pad(&axis);
    double shares[MAX_HISTOGRAM_BINS] = {0};
    for (int64_t i = 0; i < count; i++) {
        const double place = axis_place(&axis, test->values[i]);
        shares[min_i64((int64_t)(place / 100 * MAX_HISTOGRAM_BINS), MAX_HISTOGRAM_BINS - 1)] +=
            1 / (double)count;
    }
    char label[64];
    snprintf(label, sizeof label, "observed %s", text_figure(observed).text);
    section_begin(out, "Could it be chance?",
                  "The grey bars are MMD² after %s at random, %s "
                  "times; an observed value to the right of nearly all of them is not chance.",
                  test_deals_rows(test) ? "dealing the rows into two tables"
                  : strcmp(test->dealt, "clusters") == 0
                      ? "dealing whole clusters into two tables"
                      : "flipping the sign of each cluster’s part",
                  text_count(count).text);
    figure_begin(out, NULL);
    plot_histogram(out, &(Histogram){"The permutation distribution",
                                     "Share of permutations",
                                     axis,
                                     MAX_HISTOGRAM_BINS,
                                     {{NULL, NULL, "permuted"}},
                                     {NULL, NULL, shares},
                                     .rule_label = label,
                                     observed});
    if (is_far)
        fprintf(out,
                "<p class=\"aside\">The observed value is off the axis, at %s times the largest "
                "of them.</p>",
                text_figure(observed / largest).text);
    figure_end(out);
    section_end(out);
}

Status mmd_page(Run *run, const void *state, FILE *out) {
    const MmdResult *result = state;
    const ColumnShifts *columns = &result->diagnosis.columns;
    Distributions distributions;
    TRY(distributions_count(run->job.comm, result->pair.frames, result->weights, columns, NULL,
                            run->seed, &distributions));
    if (!out)
        return STATUS_OK;

    const char *corrected = result->weights ? "weighted" : NULL;
    const double mmd2 = result->estimate.biased, p = result->test.p_combined;
    const bool is_approximate = result->landmarks > 0;
    const double covered = fmin(result->train_coverage, result->test_coverage);
    page_begin(out, run, "Shift");
    const Tile tiles[] = {
        {is_approximate ? "Approximate MMD²" : "MMD²", text_figure(mmd2)},
        {"Unbiased MMD²", text_figure(result->estimate.unbiased)},
        {"Combined p-value", isnan(p) ? (ShortText){""} : text_figure(p)},
        {"Landmarks’ coverage", is_approximate ? text_percent(covered) : (ShortText){""}}};
    page_tiles(out, tiles, LENGTH_OF(tiles));
    section_permutations(out, &result->test, mmd2);
    section_distances(out, columns);
    section_shifts(out, columns);
    section_missing(out, columns, corrected);
    section_distributions(out, columns, &distributions, corrected);
    page_end(out, run);
    return STATUS_OK;
}
