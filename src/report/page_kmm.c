#include "report/column_sections.h"
#include "report/study_sections.h"
#include "report/table_pages.h"
#include "report/term_sections.h"
#include "run/study/study.h"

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

static void put_tiles(FILE *out, const KmmResult *result) {
    const WeightSummary weights = result->diagnosis.weights;
    const Mismatch mismatch = result->diagnosis.mismatch;
    const double left = mismatch.after / mismatch.before;
    const Tile tiles[] = {{"Effective rows", text_count(llrint(weights.effective_size))},
                          {"MMD² left", left < 10 ? text_percent(left) : (ShortText){""}},
                          {"Largest weight", text_figure(weights.max)},
                          {"Rows at weight 0", text_percent(weights.share_at_zero)}};
    if (result->groups.column)
        tiles_of_groups(out, &result->groups);
    else
        page_tiles(out, tiles, LENGTH_OF(tiles));
}

Status page_of_kmm(FILE *out, const Run *run, const KmmResult *result) {
    const Comm comm = run->job.comm;
    const ColumnShifts *columns = &result->diagnosis.columns;
    RowMatrix test;
    const EncodedPair pair = study_pair(result, run->seed, &test);
    const WeightHistogram histogram =
        groups_are_both_weighted(&result->groups)
            ? weights_count(comm, result->weights, result->inputs.train.rows.count)
            : weights_count(comm, result->fitted, pair.train->rows.count);
    const WeightedRows weighted = {.rows = pair.train, .weights = result->fitted};
    const LearnedTerms *terms = &result->outcome.terms;
    Distributions distributions, leading;
    if (!result->margins.path)
        TRY(distributions_count(comm, &pair, columns, weighted, &distributions));
    if (terms->count > 0)
        TRY(distributions_of(comm, &pair, leading_columns(terms), weighted, &leading));
    if (!out)
        return STATUS_OK;

    page_header(out, run, "Weights");
    section_estimates(out, &result->estimates, &result->groups);
    page_verdict(out, run);
    put_tiles(out, result);
    if (result->margins.path) {
        section_margins(out, &result->margins);
    } else {
        section_terms(out, terms, pair.encoder, &leading);
        section_distances(out, columns);
        section_shifts(out, columns);
        section_distributions(out, &distributions, "weighted");
    }
    section_weights(out, &histogram);
    section_missing(out, columns, "weighted");
    page_end(out, run);
    return STATUS_OK;
}
