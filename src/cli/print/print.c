#include "cli/print/print.h"

#include "base/numbers.h"

enum { LABEL_WIDTH = 34 };

void print_label(const char *name, const char *joint, const char *level) {
    char label[4 * LABEL_WIDTH + 8];
    snprintf(label, sizeof label, "%s%s%s", name, joint, level);
    int shown = 0;
    fputs("  ", stdout);
    for (const char *at = label; *at; at++) {
        const bool starts_character = (*at & 0xc0) != 0x80;
        if (starts_character && shown == LABEL_WIDTH)
            break;
        shown += starts_character;
        putchar((unsigned char)*at < ' ' ? ' ' : *at);
    }
    printf("%*s", LABEL_WIDTH - shown, "");
}

void print_sigma(const json_t *summary) {
    const json_t *sigma = json_object_get(summary, "sigma");
    for (size_t i = 0; i < json_array_size(sigma); i++)
        printf("%s%.4g", i ? "," : "sigma ", json_number_value(json_array_get(sigma, i)));
}

static void print_table(const char *title, const json_t *table) {
    if (json_is_object(table))
        printf("%-9s %s: %s rows\n", title, json_text_at(table, "path"),
               text_count_at(table, "rows").text);
}

void print_inputs(const json_t *summary) {
    const json_t *description = json_object_get(summary, "inputs");
    print_table("Train:", json_object_get(description, "train"));
    print_table("Test:", json_object_get(description, "test"));
    const json_t *settings = json_object_get(summary, "settings");
    const bool may_hold_label =
        !json_object_get(summary, "target") && !json_object_get(settings, "target") &&
        !json_object_get(settings, "columns") && !json_object_get(settings, "image");
    const int columns = (int)json_number_at(description, "columns");
    printf("%-9s %s from %s column%s (%d categorical)%s\n",
           "Features:", text_count_at(description, "features").text, text_count(columns).text,
           columns == 1 ? "" : "s", (int)json_number_at(description, "categorical_columns"),
           may_hold_label ? "; if one is the label, name it in --target" : "");
}

void print_metrics(const char *title, const json_t *metrics) {
    static const char *const names[][2] = {
        {"rmse", "RMSE"},         {"mse", "MSE"}, {"mae", "MAE"},          {"r2", "R2"},
        {"accuracy", "accuracy"}, {"auc", "AUC"}, {"log_loss", "log loss"}};
    const double rows = json_number_at(metrics, "rows");
    if (!(rows > 0))
        return;
    printf("%s (%s labelled row%s)", title, text_count((int64_t)rows).text, rows == 1 ? "" : "s");
    const char *separator = ":";
    for (int i = 0; i < LENGTH_OF(names); i++) {
        const double value = json_number_at(metrics, names[i][0]);
        if (!isnan(value)) {
            printf("%s %s %.4g", separator, names[i][1], value);
            separator = ",";
        }
    }
    putchar('\n');
}

void print_phases(const json_t *phases) {
    const char *name;
    json_t *phase;
    json_object_foreach((json_t *)phases, name, phase) {
        printf("  %-22s %12s\n", name, text_duration(json_number_at(phase, "seconds")).text);
    }
}

void print_time(const json_t *summary) {
    const int ranks = (int)json_number_at(summary, "ranks");
    printf("\nTime: %s on %d rank%s, at most %s a rank\n",
           text_duration(json_number_at(summary, "seconds")).text, ranks, ranks == 1 ? "" : "s",
           text_bytes(json_number_at(summary, "peak_bytes_per_rank")).text);
    print_phases(json_object_get(summary, "phases"));
}
