#include "report/column_sections.h"
#include "report/plots/plots.h"
#include "report/table_pages.h"

#include <math.h>

static void section_permutations(FILE *out, const json_t *permuted, double observed) {
    const size_t count = json_array_size(permuted);
    if (count == 0)
        return;
    Axis axis = {AXIS_NUMBER, 0, 0, "MMD²"};
    for (size_t i = 0; i < count; i++)
        axis_include(&axis, fmax(json_number_value(json_array_get(permuted, i)), 0));
    // An observed value far to the right would squeeze the others into one bar.
    const double largest = axis.high;
    const bool is_far = largest > 0 && observed > 3 * largest;
    axis_include(&axis, is_far ? 1.3 * largest : observed);
    axis_pad(&axis);
    double shares[MAX_HISTOGRAM_BINS] = {0};
    for (size_t i = 0; i < count; i++) {
        const double place = axis_place(&axis, json_number_value(json_array_get(permuted, i)));
        shares[min_i64((int64_t)(place / 100 * MAX_HISTOGRAM_BINS), MAX_HISTOGRAM_BINS - 1)] +=
            1 / (double)count;
    }
    char label[64];
    snprintf(label, sizeof label, "observed %s", text_figure(observed).text);
    section_begin(out, "Could it be chance?",
                  "The grey bars are MMD² after dealing the rows into two tables at random, %s "
                  "times; an observed value to the right of nearly all of them is not chance.",
                  text_count((int64_t)count).text);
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

void page_of_mmd(FILE *out, const json_t *summary, const Distributions *distributions) {
    const Page page = {"Shift", summary, out};
    const json_t *columns = json_object_get(summary, "columns");
    const char *corrected = json_is_true(json_object_get(summary, "weighted")) ? "weighted" : NULL;
    const double mmd2 = json_number_at(summary, "mmd2"), p = json_number_at(summary, "p_value");
    Verdict verdict;
    verdict_of_mmd(summary, &verdict);
    page_begin(&page, &verdict);
    const json_t *coverage = json_object_get(summary, "coverage");
    const double covered =
        fmin(json_number_at(coverage, "train"), json_number_at(coverage, "test"));
    const Tile tiles[] = {
        {coverage ? "Approximate MMD²" : "MMD²", text_figure(mmd2)},
        {"Unbiased MMD²", text_figure(json_number_at(summary, "mmd2_unbiased"))},
        {"p-value", isnan(p) ? (ShortText){""} : text_figure(p)},
        {"Landmarks’ coverage", coverage ? text_percent(covered) : (ShortText){""}}};
    page_tiles(out, tiles, LENGTH_OF(tiles));
    section_permutations(out, json_object_get(summary, "permuted_mmd2"), mmd2);
    section_shifts(out, columns, balance_limit(summary));
    section_missing(out, columns, corrected);
    section_distributions(out, distributions, corrected);
    page_end(&page);
}
