#include "report/term_sections.h"

#include "report/page.h"
#include "report/plots/plots.h"

#include <math.h>

enum { MAX_SHOWN_TERMS = 10 };

// In a bin with less of the training table, a few rows would set the scale of the plot.
static const double MIN_BIN_SHARE = 0.005;

static const SeriesNames ratio_names = {.of = {NULL, "mean weight", "test share ÷ training share"}};

ShownColumns leading_columns(const LearnedTerms *terms) {
    ShownColumns shown = {0};
    for (const LearnedTerm *term = terms->terms; term < terms->terms + terms->count; term++) {
        for (int c = 0; c < term->column_count; c++) {
            int at = 0;
            while (at < shown.count && shown.sources[at] != term->columns[c])
                at++;
            if (at == shown.count && at < MAX_SHOWN_COLUMNS)
                shown.sources[shown.count++] = term->columns[c];
        }
    }
    return shown;
}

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

static double ratio_in(const Distribution *distribution, Series series, int bin) {
    const double share = distribution->shares[SERIES_TRAIN][bin];
    return series != SERIES_TRAIN && share >= MIN_BIN_SHARE
               ? distribution->shares[series][bin] / share
               : NAN;
}

static void draw_levels(FILE *out, const Distribution *distribution) {
    DotRow rows[MAX_SHOWN_LEVELS + 2];
    ShortText numbers[MAX_SHOWN_LEVELS + 2];
    int count = 0;
    for (int bin = 0; bin < BIN_SLOTS; bin++) {
        if (isnan(ratio_in(distribution, SERIES_CORRECTED, bin)))
            continue;
        rows[count] = (DotRow){.name = bins_name(&distribution->bins, bin, &numbers[count])};
        for (Series series = 0; series < SERIES_COUNT; series++)
            rows[count].values[series] = ratio_in(distribution, series, bin);
        count++;
    }
    plot_dots(out, &(DotPlot){.description = "Mean weight by value",
                              .x = axis_empty(AXIS_NUMBER, "Mean weight"),
                              .names = ratio_names,
                              .count = count,
                              .rows = rows,
                              .rule = 1});
}

static void draw_intervals(FILE *out, const Distribution *distribution) {
    double ratios[SERIES_COUNT][MAX_BINS];
    const double no_spread[MAX_BINS] = {0};
    RangePlot plot = {.description = "Mean weight by value",
                      .y_title = "Mean weight",
                      .x = bins_axis(&distribution->bins),
                      .count = distribution->bins.count,
                      .names = ratio_names,
                      .rule = 1};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int bin = 0; bin < plot.count; bin++)
            ratios[series][bin] = ratio_in(distribution, series, bin);
        plot.means[series] = ratios[series];
        plot.spreads[series] = no_spread;
    }
    plot_ranges(out, &plot);
    const double when_missing = ratio_in(distribution, SERIES_CORRECTED, BIN_MISSING);
    if (!isnan(when_missing))
        fprintf(out, "<p class=\"aside\">Where it is missing, the mean weight is %.2f.</p>",
                when_missing);
}

void section_terms(FILE *out, const LearnedTerms *terms, const Encoder *encoder,
                   const Distributions *distributions) {
    if (terms->count == 0)
        return;
    section_begin(out, "What carries the shift",
                  "These are the terms of the learned kernel. A term’s strength is its standard "
                  "deviation in the logarithm of the weights. Each plot shows the mean weight of "
                  "the training rows at each value, beside what the two tables’ shares ask for.");
    figure_begin(out, NULL);
    put_terms(out, terms, encoder);
    figure_end(out);
    for (int c = 0; c < distributions->count; c++) {
        const Distribution *distribution = &distributions->of[c];
        figure_begin(out, distribution->bins.source->name);
        if (distribution->bins.is_discrete)
            draw_levels(out, distribution);
        else
            draw_intervals(out, distribution);
        figure_end(out);
    }
    section_end(out);
}
