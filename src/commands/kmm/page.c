#include "commands/kmm/kmm.h"

#include "base/top_items.h"
#include "commands/kmm/part_views.h"
#include "commands/kmm/study_views.h"
#include "commands/shared/page.h"
#include "report/column_sections.h"
#include "report/plots/plots.h"
#include "report/term_sections.h"

static void plot_shares(FILE *out, const Margin *levels, int count) {
    TopItems chosen = {.max = MAX_TOP_ITEMS};
    for (int k = 0; k < count; k++)
        top_items_offer(&chosen, k, fabs(levels[k].target - levels[k].unweighted));
    DotRow rows[MAX_TOP_ITEMS];
    for (int i = 0; i < chosen.count; i++) {
        const Margin *margin = &levels[count > MAX_TOP_ITEMS ? chosen.items[i] : i];
        rows[i] = (DotRow){.name = margin->level,
                           .values = {margin->unweighted, margin->weighted, margin->target}};
    }
    figure_begin(out, levels->column);
    plot_dots(out, &(DotPlot){.description = "Share of rows by level",
                              .x = axis_empty(AXIS_PERCENT, NULL),
                              .names = {{"train", "weighted", "target"}},
                              .count = chosen.count,
                              .rows = rows,
                              .rule = NAN});
    put_left_out(out, chosen.count, count);
    figure_end(out);
}

static void put_means(FILE *out, const Margins *margins) {
    int count = 0;
    for (const Margin *m = margins->of; m && m < margins->of + margins->count; m++) {
        if (m->level || count++ >= MAX_SHOWN_ESTIMATES)
            continue;
        if (count == 1) {
            figure_begin(out, "Means");
            fputs("<table class=\"numbers\"><tr><th>Column</th><th>Train</th><th>Weighted</th>"
                  "<th>Target</th></tr>\n",
                  out);
        }
        fprintf(out,
                "<tr><th scope=\"row\"><bdi>%s</bdi></th><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                html_name(m->column).text, margin_text(m, m->unweighted).text,
                margin_text(m, m->weighted).text, margin_text(m, m->target).text);
    }
    if (count == 0)
        return;
    fputs("</table>", out);
    put_left_out(out, MAX_SHOWN_ESTIMATES, count);
    figure_end(out);
}

static void section_margins(FILE *out, const Margins *margins) {
    enum { MAX_PLOTS = 24 };
    if (margins->count == 0)
        return;
    section_begin(out, "The margins",
                  "A level’s share is met where the dot sits on the cross, and the circle shows "
                  "where the training rows began.");
    const Margin *const end = margins->of + margins->count;
    int plots = 0;
    for (const Margin *first = margins->of, *next = first; first < end; first = next) {
        while (next < end && next->column == first->column)
            next++;
        if (first->level && plots++ < MAX_PLOTS)
            plot_shares(out, first, (int)(next - first));
    }
    put_means(out, margins);
    put_left_out(out, MAX_PLOTS, plots);
    section_end(out);
}

static void section_weights(FILE *out, const WeightHistogram *weights) {
    section_begin(out, "The weights",
                  "A weight of 1 leaves a row as it was; the further the line lies to the "
                  "right of the bars, the more a few rows count.");
    figure_begin(out, NULL);
    const Axis axis = {AXIS_LOG, weights->low, weights->high, "Weight, on a logarithmic scale"};
    Histogram histogram = {"Histogram of the weights",
                           NULL,
                           axis,
                           WEIGHT_BINS,
                           {{NULL, "share of the total weight", "share of rows"}},
                           {NULL, weights->of_weight, weights->of_rows},
                           .has_legend = true};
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
    if (result->treatment.column)
        section_arms(out, result);
    else
        page_tiles(out, tiles, LENGTH_OF(tiles));
}

Status kmm_page(Run *run, const void *state, FILE *out) {
    const KmmResult *result = state;
    const Comm comm = run->job.comm;
    const ColumnShifts *columns = &result->diagnosis.columns;
    const EncodedPair pair = result->judged;
    const WeightHistogram histogram =
        result->treatment.estimand == ESTIMAND_ATE || has_many_arms(&result->treatment)
            ? weights_count(comm, result->weights, result->inputs.train.rows.count)
            : weights_count(comm, result->fitted.values, pair.train->rows.count);
    const LearnedTerms *terms = &result->fitted.outcome.terms;
    Distributions distributions;
    if (!result->margins.path)
        TRY(distributions_count(comm, pair.frames, result->fitted.values, columns, terms, run->seed,
                                &distributions));
    SCOPED_ARENA(scratch);
    GridMaps maps;
    TRY(grid_maps_count(comm, &result->weighing.plan, &result->fitted.outcome, &scratch, &maps));
    if (!out)
        return STATUS_OK;

    page_header(out, run, "Weights");
    section_estimates(out, &result->estimates, estimand_rows(result->treatment.estimand));
    section_arm_estimates(out, result);
    section_group_estimates(out, result);
    page_verdict(out, run);
    put_tiles(out, result);
    section_groups(out, result);
    if (result->margins.path) {
        section_margins(out, &result->margins);
    } else {
        section_terms(out, terms, pair.encoder, &distributions);
        section_grids(out, &maps);
        section_distances(out, columns);
        section_shifts(out, columns);
        section_distributions(out, columns, &distributions, "weighted");
    }
    section_weights(out, &histogram);
    section_missing(out, columns, "weighted");
    page_end(out, run);
    return STATUS_OK;
}
