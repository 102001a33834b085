#include "report/column_sections.h"
#include "report/model_sections.h"

#include <math.h>

static void put_metrics(FILE *out, const json_t *validation) {
    static const char *const metrics[][2] = {
        {"rmse", "Held-out RMSE"}, {"mae", "Held-out MAE"},
        {"r2", "Held-out R²"},     {"accuracy", "Held-out accuracy"},
        {"auc", "Held-out AUC"},   {"log_loss", "Held-out log loss"},
        {"rows", "Held-out rows"}};
    Tile tiles[LENGTH_OF(metrics)];
    for (int i = 0; i < LENGTH_OF(metrics); i++) {
        const double value = json_number_at(validation, metrics[i][0]);
        tiles[i] = (Tile){metrics[i][1], isnan(value) ? (ShortText){""} : text_figure(value)};
    }
    if (json_number_at(validation, "rows") > 0)
        page_tiles(out, tiles, LENGTH_OF(tiles));
}

static DotRow rates_at(const void *list, int column) {
    const json_t *rates = json_array_get(list, column);
    return (DotRow){json_text_at(rates, "column"),
                    {json_number_at(rates, "train"), json_number_at(rates, "masked"),
                     json_number_at(rates, "test")}};
}

void page_of_training(FILE *out, const Run *run, const TrainingViews *views) {
    const json_t *summary = run->summary;
    json_object_set(run->summary, "warnings", run->warnings);
    char title[64];
    snprintf(title, sizeof title, "Model, %s", json_text_at(summary, "method"));
    const json_t *rates = json_object_get(summary, "missing_rates");
    Verdict verdict;
    if (views->has_model)
        verdict_of_train(summary, views->columns, views->embedding.separation, &verdict);
    else
        verdict_of_mask(summary, views->columns, &verdict);
    page_begin(out, run, views->has_model ? title : "Masked copies", &verdict);
    put_metrics(out, json_object_get(summary, "validation"));
    if (views->has_images) {
        section_gallery(out, &views->gallery);
    } else {
        if (rates)
            section_missing_rates(out, rates, (int)json_array_size(rates), rates_at,
                                  views->corrected);
        else
            section_missing(out, views->columns, views->corrected);
        section_distributions(out, &views->distributions, views->corrected);
    }
    section_projections(out, views);
    section_residuals(out, &views->residuals, json_object_get(summary, "target"));
    section_losses(out, summary);
    page_end(out, run);
}
