#include "report/column_sections.h"
#include "report/plots/plots.h"
#include "report/table_pages.h"

static void section_weights(FILE *out, const WeightHistogram *weights) {
    section_begin(out, "The weights",
                  "A weight of 1 leaves a row as it was; the further the line lies to the "
                  "right of the bars, the more a few rows count.");
    figure_begin(out, NULL);
    Histogram histogram = {"Histogram of the weights",
                           NULL,
                           weights->axis,
                           WEIGHT_BINS,
                           {{NULL, "share of the total weight", "share of rows"}},
                           {NULL, weights->of_weight, weights->of_rows},
                           .has_legend = true};
    histogram.x.title = "Weight, on a logarithmic scale";
    plot_histogram(out, &histogram);
    fputs("<p class=\"aside\">The first bar includes every smaller weight, and 0.</p>", out);
    figure_end(out);
    section_end(out);
}

void page_of_kmm(FILE *out, const json_t *summary, const WeightHistogram *weights,
                 const Distributions *distributions) {
    const Page page = {"Weights", summary, out};
    const json_t *columns = json_object_get(summary, "columns");
    const json_t *range = json_object_get(summary, "weights");
    const double left =
        json_number_at(summary, "mmd2_after") / json_number_at(summary, "mmd2_before");
    Verdict verdict;
    verdict_of_kmm(summary, &verdict);
    page_begin(&page, &verdict);
    const Tile tiles[] = {
        {"Effective rows", text_count_at(summary, "ess")},
        {"MMD² left", left < 10 ? text_percent(left) : (ShortText){""}},
        {"Largest weight", text_figure(json_number_at(range, "max"))},
        {"Rows at weight 0", text_percent(json_number_at(range, "share_at_zero"))}};
    page_tiles(out, tiles, LENGTH_OF(tiles));
    section_shifts(out, columns, balance_limit(summary));
    section_distributions(out, distributions, "weighted");
    section_weights(out, weights);
    section_missing(out, columns, "weighted");
    page_end(&page);
}
