#include "commands/shared/summary.h"

#include <string.h>
#include <utf8proc.h>

enum { LABEL_WIDTH = 34 };

int print_name(const char *name, int max_characters) {
    int shown = 0;
    for (; *name && shown < max_characters; shown++) {
        int32_t character;
        const int bytes = (int)max_i64(utf8proc_iterate((const uint8_t *)name, -1, &character), 1);
        if (character < ' ')
            putchar(' ');
        else
            fwrite(name, 1, bytes, stdout);
        name += bytes;
    }
    return shown;
}

void print_label(const char *name, const char *joint, const char *level) {
    fputs("  ", stdout);
    int room = LABEL_WIDTH - print_name(name, LABEL_WIDTH);
    room -= print_name(joint, room);
    room -= print_name(level, room);
    printf("%*s", room, "");
}

void print_sigma(const Bandwidths *bandwidths) {
    for (int i = 0; i < bandwidths->count; i++)
        printf("%s%.4g", i ? "," : "sigma ", bandwidths->sigma[i]);
}

void print_wrapped(int column, int indent, int width, const char *text) {
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > width) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column > indent ? 1 : indent - column, "", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

void print_metrics(const char *title, const Metrics *metrics) {
    static const char *const names[METRIC_COUNT] = {"RMSE",     "MSE", "MAE",     "R2",
                                                    "accuracy", "AUC", "log loss"};
    if (metrics->rows == 0)
        return;
    printf("%s (%s labelled row%s)", title, text_count(metrics->rows).text,
           metrics->rows == 1 ? "" : "s");
    const char *separator = ":";
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (isfinite(metrics->of[metric])) {
            printf("%s %s %.4g", separator, names[metric], metrics->of[metric]);
            separator = ",";
        }
    }
    putchar('\n');
}
