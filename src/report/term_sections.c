#include "report/term_sections.h"

#include "report/bins.h"
#include "report/page.h"

enum { MAX_SHOWN_TERMS = 10 };

// In a bin with less of the training table, a few rows would set the scale of the plot.
static const double MIN_BIN_SHARE = 0.005;

static void put_terms(FILE *out, const LearnedTerms *terms, const Encoder *encoder) {
    fputs("<table class=\"numbers\"><tr><th>Columns</th><th>Kind</th><th>Strength</th></tr>\n",
          out);
    for (int t = 0; t < terms->count && t < MAX_SHOWN_TERMS; t++) {
        const LearnedTerm *term = &terms->terms[t];
        fprintf(out, "<tr><th scope=\"row\">%s", term->column_count == 0 ? "all" : "");
        for (int c = 0; c < term->column_count; c++)
            fprintf(out, "%s<bdi>%s</bdi>", c > 0 ? ", " : "",
                    html_name(encoder->sources[term->columns[c]].name).text);
        fprintf(out, "</th><td>%s</td><td>%.2f</td></tr>\n",
                text_choice(EFFECT_NAMES, term->kind).text, term->strength);
    }
    fputs("</table>", out);
    if (terms->count > MAX_SHOWN_TERMS)
        fprintf(out, "<p class=\"aside\">And %d weaker terms, which <code>--json</code> lists.</p>",
                terms->count - MAX_SHOWN_TERMS);
}

static void draw_ratios(FILE *out, const Distribution *distribution) {
    const double *train = distribution->shares[SERIES_TRAIN];
    double ratios[SERIES_COUNT][BIN_SLOTS];
    for (Series series = 0; series < SERIES_COUNT; series++)
        for (int bin = 0; bin < BIN_SLOTS; bin++)
            ratios[series][bin] = series != SERIES_TRAIN && train[bin] >= MIN_BIN_SHARE
                                      ? distribution->shares[series][bin] / train[bin]
                                      : NAN;
    plot_bins(out, &(BinnedPlot){.bins = &distribution->bins,
                                 .description = "Mean weight by value",
                                 .axis = axis_empty(AXIS_NUMBER, "Mean weight"),
                                 .names = {{NULL, "mean weight", "test share ÷ training share"}},
                                 .values = {ratios[0], ratios[1], ratios[2]},
                                 .rule = 1});
    const double when_missing = ratios[SERIES_CORRECTED][BIN_MISSING];
    if (!bins_are_discrete(&distribution->bins) && !isnan(when_missing))
        fprintf(out, "<p class=\"aside\">Where it is missing, the mean weight is %.2f.</p>",
                when_missing);
}

void section_terms(FILE *out, const LearnedTerms *terms, const Encoder *encoder,
                   const Distributions *distributions) {
    if (terms->count == 0)
        return;
    section_begin(out, "What carries the shift",
                  "These are the terms that were learned. A term’s strength is its standard "
                  "deviation in the logarithm of the weights. Each plot shows the mean weight of "
                  "the training rows at each value, beside what the two tables’ shares ask for.");
    figure_begin(out, NULL);
    put_terms(out, terms, encoder);
    figure_end(out);
    for (int c = 0; c < distributions->leading_count; c++) {
        const Distribution *distribution = &distributions->of[distributions->leading[c]];
        figure_begin(out, distribution->bins.source->name);
        draw_ratios(out, distribution);
        figure_end(out);
    }
    section_end(out);
}
