#include "report/column_sections.h"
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

Status page_of_kmm(FILE *out, const Run *run, const KmmResult *result) {
    const Comm comm = run->job.comm;
    const Diagnosis *diagnosis = &result->diagnosis;
    const EncodedPair pair = inputs_pair(&result->inputs, result->centre, run->seed);
    const WeightHistogram histogram = weights_count(comm, result->weights, pair.train->rows.count);
    Distributions distributions;
    TRY(distributions_count(comm, &pair, &diagnosis->columns,
                            (WeightedRows){pair.train, result->weights}, &distributions));
    if (!out)
        return STATUS_OK;

    const double left = diagnosis->mismatch.after / diagnosis->mismatch.before;
    page_begin(out, run, "Weights");
    const Tile tiles[] = {{"Effective rows", text_count(llrint(diagnosis->weights.effective_size))},
                          {"MMD² left", left < 10 ? text_percent(left) : (ShortText){""}},
                          {"Largest weight", text_figure(diagnosis->weights.max)},
                          {"Rows at weight 0", text_percent(diagnosis->weights.share_at_zero)}};
    page_tiles(out, tiles, LENGTH_OF(tiles));
    section_distances(out, &diagnosis->columns);
    section_shifts(out, &diagnosis->columns);
    section_distributions(out, &distributions, "weighted");
    section_weights(out, &histogram);
    section_missing(out, &diagnosis->columns, "weighted");
    page_end(out, run);
    return STATUS_OK;
}
