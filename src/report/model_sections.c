#include "report/model_sections.h"

#include "base/top_items.h"
#include "report/bins.h"
#include "report/page.h"

#include <math.h>

typedef struct {
    const char *title;
    int curves[SERIES_COUNT];
    SeriesNames names; // a series without one is not drawn
} CurvePanel;

static void draw_curves(FILE *out, const LossCurve *curves, const CurvePanel *panel) {
    Point points[SERIES_COUNT][HISTORY_POINTS];
    PointSets lines = {.description = panel->title,
                       .x_title = panel->curves[1] == CURVE_TREES ? "Round" : "Step"};
    bool has_curve = false;
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const LossCurve *curve = &curves[panel->curves[series]];
        if (!panel->names.of[series] || curve->count == 0)
            continue;
        for (int i = 0; i < curve->count; i++)
            if (isfinite(curve->losses[i]))
                points[series][lines.counts[series]++] =
                    (Point){(double)curve->steps[i], curve->losses[i]};
        lines.points[series] = points[series];
        lines.names.of[series] = panel->names.of[series];
        has_curve = true;
    }
    if (!has_curve)
        return;
    figure_begin(out, panel->title);
    plot_lines(out, &lines);
    figure_end(out);
}

void section_losses(FILE *out, const TrainOutcome *outcome) {
    static const CurvePanel with_matching = {
        "Prediction loss",
        {CURVE_TASK, CURVE_VALIDATION, CURVE_REFERENCE_VALIDATION},
        {{"train", "held out", "without matching"}}};
    static const CurvePanel backed_off = {
        "Prediction loss",
        {CURVE_REFERENCE_TASK, CURVE_REFERENCE_VALIDATION, CURVE_VALIDATION},
        {{"train", "held out", "with matching"}}};
    static const CurvePanel distances[] = {
        {"MMD² in the hidden layers", {0, CURVE_MMD2}, {{NULL, "train against test"}}},
        {"The masker’s MMD²", {0, CURVE_MASKER}, {{NULL, "masked against test"}}}};
    static const CurvePanel of_trees = {"The trees’ loss", {0, CURVE_TREES}, {{NULL, "held out"}}};
    const LossCurve *curves = outcome->curves;
    const bool is_reference = outcome->matching.backed_off;
    const bool has_model = curves[CURVE_TASK].count + curves[CURVE_TREES].count > 0;
    if (!has_model && curves[CURVE_MASKER].count == 0)
        return;
    section_begin(out, "Training", "Each curve should fall and then level off; %s",
                  has_model ? "a held-out loss that rises again is overfitting."
                            : "one that is still falling at the end needs more steps.");
    draw_curves(out, curves, &of_trees);
    draw_curves(out, curves, is_reference ? &backed_off : &with_matching);
    for (int i = is_reference; i < LENGTH_OF(distances); i++)
        draw_curves(out, curves, &distances[i]);
    section_end(out);
}

// Leaves out the furthest 1% at each end, which could squeeze the rest into a dot.
static Axis fit_cloud(const Projection *projection, int component, const char *title) {
    Axis axis = axis_empty(AXIS_NUMBER, title);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int sign = -1; sign <= 1 && projection->counts[series] > 0; sign += 2) {
            TopItems furthest = {.max = 1 + projection->counts[series] / 100};
            for (int i = 0; i < projection->counts[series]; i++)
                top_items_offer(&furthest, i, sign * projection->points[series][i][component]);
            axis_include(&axis, sign * (double)furthest.scores[furthest.count - 1]);
        }
    }
    axis_pad(&axis);
    return axis;
}

static void draw_clouds(FILE *out, const char *title, const Projection *projection, Series beside) {
    if (projection->counts[beside] == 0)
        return;
    Point points[SERIES_COUNT][EMBEDDED_ROWS];
    PointSets clouds = {.description = title, .names.of[SERIES_TEST] = "test"};
    clouds.names.of[beside] = beside == SERIES_TRAIN ? "train" : "masked";
    for (Series series = 0; series < SERIES_COUNT; series++) {
        clouds.counts[series] = projection->counts[series];
        clouds.points[series] = points[series];
        for (int i = 0; i < clouds.counts[series]; i++)
            points[series][i] =
                (Point){projection->points[series][i][0], projection->points[series][i][1]};
    }
    char titles[2][96];
    for (int axis = 0; axis < 2; axis++)
        snprintf(titles[axis], sizeof titles[axis], "Component %d, %s of the variance", axis + 1,
                 text_percent(projection->explained[axis]).text);
    figure_begin(out, title);
    plot_scatter(out, &clouds, fit_cloud(projection, 0, titles[0]),
                 fit_cloud(projection, 1, titles[1]));
    figure_end(out);
}

void section_projections(FILE *out, const TrainingViews *views) {
    section_begin(out, "The tables in two dimensions",
                  "Each mark is a sampled row, placed by its principal components; crosses with no "
                  "other marks near them are test rows unlike anything in training.");
    draw_clouds(out, "The inputs", &views->inputs, SERIES_TRAIN);
    draw_clouds(out, "The inputs after masking", &views->inputs, SERIES_CORRECTED);
    draw_clouds(out, "The last hidden layer", &views->embedding, SERIES_TRAIN);
    draw_clouds(out, "The last hidden layer", &views->embedding, SERIES_CORRECTED);
    section_end(out);
}

static void draw_residuals(FILE *out, const ColumnResiduals *column, SeriesNames names) {
    const bool is_discrete = bins_are_discrete(&column->bins);
    const BinnedPlot plot = {
        .bins = &column->bins,
        .description = "Residuals by value",
        .axis = axis_empty(AXIS_NUMBER, is_discrete ? "Residual" : NULL),
        .names = names,
        .values = {column->means[0], column->means[1], column->means[2]},
        .spreads = {column->deviations[0], column->deviations[1], column->deviations[2]}};
    plot_bins(out, &plot);
    for (int bin = BIN_OTHER; bin <= BIN_MISSING && !is_discrete; bin++) {
        const char *lead = bin == BIN_OTHER ? "Off the axis:" : "Where missing:";
        if (!plot_has_bin(&plot, bin))
            continue;
        fputs("<p class=\"aside\">", out);
        for (Series series = 0; series < SERIES_COUNT; series++) {
            if (!names.of[series] || !isfinite(column->means[series][bin]))
                continue;
            fprintf(out, "%s %s %s&nbsp;±&nbsp;%s", lead, names.of[series],
                    text_figure(column->means[series][bin]).text,
                    text_figure(column->deviations[series][bin]).text);
            lead = ",";
        }
        fputs("</p>", out);
    }
}

void section_residuals(FILE *out, const Residuals *residuals, const Target *target) {
    const SeriesNames names = {
        {residuals->rows[SERIES_TRAIN] >= MIN_ROWS_IN_BIN ? "held out" : NULL, NULL,
         residuals->rows[SERIES_TEST] >= MIN_ROWS_IN_BIN ? "test" : NULL}};
    if (!names.of[SERIES_TRAIN] && !names.of[SERIES_TEST])
        return;
    section_begin(
        out, "Residuals by column",
        "Marks and bars are the mean and deviation of %s <bdi class=\"name\">%s</bdi>%s; "
        "the model fails where they stray from 0. %s",
        target_has_classes(target) ? "1 minus the probability given to the true" : "the true",
        html_name(target->name).text, target_has_classes(target) ? "" : " minus its prediction",
        names.of[SERIES_TEST]
            ? "The test labels were read after training, for these plots alone."
            : "There are no test labels, so these are held-out training rows alone.");
    for (const ColumnResiduals *column = residuals->of; column < residuals->of + residuals->count;
         column++) {
        figure_begin(out, column->bins.source->name);
        draw_residuals(out, column, names);
        figure_end(out);
    }
    section_end(out);
}
