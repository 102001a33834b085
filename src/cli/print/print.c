#include "cli/print/print.h"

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

static void print_table(const char *title, const Table *table) {
    if (table->path)
        printf("%-9s %s: %s rows\n", title, table->path, text_count(table->rows.total).text);
}

static void print_row_weights(const Inputs *inputs, int side) {
    const RowWeights *weights = &inputs->weights[side];
    if (!weights->values)
        return;
    printf("%-9s weighted: %s effective rows", "",
           text_count(llrint(inputs->effective_rows[side])).text);
    if (weights->counted_rows)
        printf("; the weights are whole numbers, and count %s rows",
               text_count(weights->counted_rows).text);
    putchar('\n');
}

void print_inputs(const Inputs *inputs) {
    const int columns = inputs->encoder.source_count;
    print_table(inputs->has_groups ? "Data:" : "Train:", &inputs->train);
    print_row_weights(inputs, 0);
    print_table("Test:", &inputs->test);
    print_row_weights(inputs, 1);
    if (inputs->margins) {
        printf("%-9s %s: %s column%s\n", "Margins:", inputs->margins, text_count(columns).text,
               columns == 1 ? "" : "s");
        return;
    }
    printf("%-9s %s from %s column%s (%d categorical)%s\n",
           "Features:", text_count(inputs->encoder.feature_count).text, text_count(columns).text,
           columns == 1 ? "" : "s", inputs_categorical_columns(inputs),
           inputs->may_hold_label ? "; if one is the label, name it in --target" : "");
}

// From `column` on, and with each further line indented as far.
static void print_wrapped(int column, const char *text) {
    enum { LINE_WIDTH = 96 };
    for (int used = column; *text;) {
        const int length = (int)strcspn(text, " ");
        if (used > column && used + 1 + length > LINE_WIDTH)
            used = printf("\n%*s", column, "") - 1;
        used += printf("%s%.*s", used > column ? " " : "", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

void print_verdict(const Verdict *verdict) {
    printf("\nVerdict: %s. %s\n", grade_name(verdict->grade).text, verdict->headline);
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        char text[LONGEST_FINDING];
        check_plain_text(check, text);
        print_wrapped(printf("  %-8s %-22s ", grade_name(check->grade).text, check->title), text);
    }
    print_wrapped(printf("  "), VERDICT_BLIND_SPOT);
}

static void print_phases(const Phase *phases, int count) {
    for (int i = 0; i < count; i++)
        printf("  %-22s %12s\n", phases[i].name, text_duration(phases[i].seconds).text);
}

void print_time(const Run *run) {
    const int ranks = run->job.comm.size;
    printf("\nTime: %s on %d rank%s, at most %s a rank\n", text_duration(run->seconds).text, ranks,
           ranks == 1 ? "" : "s", text_bytes(run->peak_bytes).text);
    print_phases(run->job.phases, run->job.phase_count);
}

void print_forecast(const Run *run) {
    printf("\nPlan:\n");
    const char *name;
    json_t *value;
    json_object_foreach(run->settings, name, value) {
        const bool is_unset = json_integer_value(value) == 0 &&
                              (strcmp(name, "max_steps") == 0 || strcmp(name, "landmarks") == 0);
        if (is_unset || json_is_null(value) ||
            (json_is_array(value) && json_array_size(value) == 0))
            continue;
        printf("  %-22s ", name);
        if (json_is_string(value))
            fputs(json_string_value(value), stdout);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    const Forecast *forecast = &run->forecast;
    printf("\nEstimate for %d rank%s, once the tables are read: %s, and %s a rank\n",
           (int)run->planned_ranks, run->planned_ranks == 1 ? "" : "s",
           text_duration(forecast->seconds).text, text_bytes(forecast->bytes_per_rank).text);
    print_phases(forecast->phases, forecast->phase_count);
    printf("\nThis was a dry run: nothing was written.\n");
}
