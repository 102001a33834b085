#include "report/model_sections.h"

#include "base/top_items.h"
#include "report/page.h"

#include <math.h>

typedef struct {
    const char *title;
    Curve curves[SERIES_COUNT];
    SeriesNames names; // a series without one is not drawn
} CurvePanel;

static void draw_curves(FILE *out, const LossCurve *curves, const CurvePanel *panel) {
    Point points[SERIES_COUNT][HISTORY_POINTS];
    PointSets lines = {.description = panel->title, .x_title = "Step"};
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
    const LossCurve *curves = outcome->curves;
    const bool is_reference = outcome->matching.backed_off;
    if (curves[CURVE_TASK].count == 0 && curves[CURVE_MASKER].count == 0)
        return;
    section_begin(out, "Training", "Each curve should fall and then level off; %s",
                  curves[CURVE_TASK].count > 0
                      ? "a held-out loss that rises again is overfitting."
                      : "one that is still falling at the end needs more steps.");
    draw_curves(out, curves, is_reference ? &backed_off : &with_matching);
    for (int i = is_reference; i < LENGTH_OF(distances); i++)
        draw_curves(out, curves, &distances[i]);
    section_end(out);
}

// Leaves out the furthest 1% at each end, which could squeeze the rest into a dot.
static Axis fit_cloud(const Projection *projection, bool is_vertical, const char *title) {
    Axis axis = axis_empty(AXIS_NUMBER, title);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int sign = -1; sign <= 1 && projection->counts[series] > 0; sign += 2) {
            TopItems furthest = {.max = 1 + projection->counts[series] / 100};
            for (int i = 0; i < projection->counts[series]; i++) {
                const Point point = projection->points[series][i];
                top_items_offer(&furthest, i, sign * (is_vertical ? point.y : point.x));
            }
            axis_include(&axis, sign * (double)furthest.scores[furthest.count - 1]);
        }
    }
    axis_pad(&axis);
    return axis;
}

static void draw_clouds(FILE *out, const char *title, const Projection *projection, Series beside) {
    if (projection->counts[beside] == 0)
        return;
    PointSets clouds = {.description = title, .names.of[SERIES_TEST] = "test"};
    clouds.names.of[beside] = beside == SERIES_TRAIN ? "train" : "masked";
    for (Series series = 0; series < SERIES_COUNT; series++) {
        clouds.counts[series] = projection->counts[series];
        clouds.points[series] = projection->points[series];
    }
    char titles[2][96];
    for (int axis = 0; axis < 2; axis++)
        snprintf(titles[axis], sizeof titles[axis], "Component %d, %s of the variance", axis + 1,
                 text_percent(projection->explained[axis]).text);
    figure_begin(out, title);
    plot_scatter(out, &clouds, fit_cloud(projection, false, titles[0]),
                 fit_cloud(projection, true, titles[1]));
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

static bool has_mean(const ColumnResiduals *column, SeriesNames names, int bin) {
    for (Series series = 0; series < SERIES_COUNT; series++)
        if (names.of[series] && isfinite(column->means[series][bin]))
            return true;
    return false;
}

static void draw_level_residuals(FILE *out, const ColumnResiduals *column, SeriesNames names) {
    DotRow rows[MAX_SHOWN_LEVELS + 2];
    ShortText numbers[MAX_SHOWN_LEVELS + 2];
    int count = 0;
    for (int bin = 0; bin < BIN_SLOTS; bin++) {
        if (!has_mean(column, names, bin))
            continue;
        rows[count] = (DotRow){.name = bins_name(&column->bins, bin, &numbers[count])};
        for (Series series = 0; series < SERIES_COUNT; series++) {
            rows[count].values[series] = column->means[series][bin];
            rows[count].spreads[series] = column->deviations[series][bin];
        }
        count++;
    }
    plot_dots(out, &(DotPlot){.description = "Residuals by value",
                              .x = axis_empty(AXIS_NUMBER, "Residual"),
                              .names = names,
                              .count = count,
                              .rows = rows,
                              .rule = 0});
}

static void draw_interval_residuals(FILE *out, const ColumnResiduals *column, SeriesNames names) {
    RangePlot plot = {.description = "Residuals by value",
                      .y_title = NULL,
                      .x = bins_axis(&column->bins),
                      .count = column->bins.count,
                      .names = names};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        plot.means[series] = column->means[series];
        plot.spreads[series] = column->deviations[series];
    }
    plot_ranges(out, &plot);
    for (int bin = BIN_OTHER; bin <= BIN_MISSING; bin++) {
        const char *lead = bin == BIN_OTHER ? "Off the axis:" : "Where missing:";
        if (!has_mean(column, names, bin))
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
        if (column->bins.is_discrete)
            draw_level_residuals(out, column, names);
        else
            draw_interval_residuals(out, column, names);
        figure_end(out);
    }
    section_end(out);
}

void section_gallery(FILE *out, const Gallery *gallery) {
    static const char *const titles[] = {"Train", "Masked", "Test"};
    section_begin(out, "Images",
                  "Blue pixels are missing or hidden, and the network sees them as black; %s",
                  gallery->counts[SERIES_CORRECTED] > 0
                      ? "masked images should be covered as the test images are."
                      : "test images should look like training images.");
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (gallery->counts[series] == 0)
            continue;
        figure_begin(out, titles[series]);
        fputs("<div class=\"pictures\">", out);
        for (int i = 0; i < gallery->counts[series]; i++)
            plot_picture(out, &gallery->images[series][i], titles[series]);
        fputs("</div>", out);
        if (gallery->missing_rates[series] > 0) {
            fputs("<div class=\"map\">", out);
            plot_picture(out, &gallery->missing_maps[series], "Missing rate by pixel");
            fprintf(out,
                    "<p class=\"aside\"><b>%s of pixels are missing.</b> The map shows where; its "
                    "darkest blue is %s.</p></div>",
                    text_percent(gallery->missing_rates[series]).text,
                    text_percent(gallery->darkest_rate).text);
        }
        figure_end(out);
    }
    section_end(out);
}
