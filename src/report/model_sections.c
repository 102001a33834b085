#include "report/model_sections.h"

#include "report/leaders.h"
#include "report/page.h"
#include "train/history.h"

#include <math.h>

typedef struct {
    const char *title;
    const char *keys[SERIES_COUNT];
    SeriesNames names;
} CurvePanel;

static void draw_curves(FILE *out, const json_t *history, const CurvePanel *panel) {
    Point points[SERIES_COUNT][HISTORY_POINTS];
    PointSets lines = {panel->title, "Step"};
    bool has_curve = false;
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const json_t *curve = json_object_get(history, panel->keys[series]);
        const json_t *steps = json_object_get(curve, "step"),
                     *losses = json_object_get(curve, "loss");
        for (size_t i = 0; i < json_array_size(steps) && i < HISTORY_POINTS; i++)
            if (json_is_number(json_array_get(losses, i)))
                points[series][lines.counts[series]++] =
                    (Point){json_number_value(json_array_get(steps, i)),
                            json_number_value(json_array_get(losses, i))};
        lines.points[series] = points[series];
        lines.names.of[series] = curve ? panel->names.of[series] : NULL;
        has_curve |= curve != NULL;
    }
    if (!has_curve)
        return;
    figure_begin(out, panel->title);
    plot_lines(out, &lines);
    figure_end(out);
}

void section_losses(FILE *out, const json_t *summary) {
    static const CurvePanel with_matching = {"Prediction loss",
                                             {"task", "validation", "reference_validation"},
                                             {{"train", "held out", "without matching"}}};
    static const CurvePanel backed_off = {"Prediction loss",
                                          {"reference_task", "reference_validation", "validation"},
                                          {{"train", "held out", "with matching"}}};
    static const CurvePanel distances[] = {
        {"MMD² in the hidden layers", {NULL, "mmd2"}, {{NULL, "train against test"}}},
        {"The masker’s MMD²", {NULL, "masker_mmd2"}, {{NULL, "masked against test"}}}};
    const json_t *history = json_object_get(summary, "history");
    const bool is_reference =
        json_is_true(json_object_get(json_object_get(summary, "matching"), "backed_off"));
    if (json_object_size(history) == 0)
        return;
    section_begin(out, "Training", "Each curve should fall and then level off; %s",
                  json_object_get(history, "task")
                      ? "a held-out loss that rises again is overfitting."
                      : "one that is still falling at the end needs more steps.");
    draw_curves(out, history, is_reference ? &backed_off : &with_matching);
    for (int i = is_reference; i < LENGTH_OF(distances); i++)
        draw_curves(out, history, &distances[i]);
    section_end(out);
}

// Leaves out the furthest 1% at each end, which could squeeze the rest into a dot.
static Axis fit_cloud(const Projection *projection, bool is_vertical, const char *title) {
    Axis axis = axis_empty(AXIS_NUMBER, title);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int sign = -1; sign <= 1 && projection->counts[series] > 0; sign += 2) {
            Leaders furthest = {.max = 1 + projection->counts[series] / 100};
            for (int i = 0; i < projection->counts[series]; i++) {
                const Point point = projection->points[series][i];
                leaders_offer(&furthest, i, sign * (is_vertical ? point.y : point.x));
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
    PointSets clouds = {title, .names.of[SERIES_TEST] = "test"};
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
        rows[count] = (DotRow){bins_name(&column->bins, bin, &numbers[count])};
        for (Series series = 0; series < SERIES_COUNT; series++) {
            rows[count].values[series] = column->means[series][bin];
            rows[count].spreads[series] = column->deviations[series][bin];
        }
        count++;
    }
    plot_dots(out, &(DotPlot){"Residuals by value", axis_empty(AXIS_NUMBER, "Residual"), names,
                              count, rows, 0});
}

static void draw_interval_residuals(FILE *out, const ColumnResiduals *column, SeriesNames names) {
    RangePlot plot = {"Residuals by value", NULL, bins_axis(&column->bins), column->bins.count,
                      names};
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

void section_residuals(FILE *out, const Residuals *residuals, const json_t *target) {
    const SeriesNames names = {
        {residuals->rows[SERIES_TRAIN] >= FEWEST_ROWS_IN_BIN ? "held out" : NULL, NULL,
         residuals->rows[SERIES_TEST] >= FEWEST_ROWS_IN_BIN ? "test" : NULL}};
    if (!names.of[SERIES_TRAIN] && !names.of[SERIES_TEST])
        return;
    section_begin(out, "Residuals by column",
                  "Marks and bars are the mean and deviation of %s <bdi class=\"name\">%s</bdi>%s; "
                  "the model fails where they stray from 0. %s",
                  json_object_get(target, "classes") ? "1 minus the probability given to the true"
                                                     : "the true",
                  html_name(json_text_at(target, "name")).text,
                  json_object_get(target, "classes") ? "" : " minus its prediction",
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
