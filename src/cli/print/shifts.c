#include "cli/print/print.h"

#include "base/numbers.h"
#include "judge/verdict.h"

#include <string.h>
#include <time.h>

enum { PRINTED_COLUMNS = 6, SECONDS_IN_DAY = 86400 };

typedef enum { AS_NUMBER, AS_SHARE, AS_TIME } MeanStyle;

// So that nothing prints as -0.00.
static double without_signed_zero(double value, int decimals) {
    return fabs(value) <= 0.5 * pow(10, -decimals) ? 0 : value;
}

// With enough digits to show a small fraction of the deviation.
static ShortText text_mean(double mean, double deviation, MeanStyle style) {
    ShortText out = {"-"};
    const time_t seconds = (time_t)(isnan(mean) ? 0 : clip(mean, -1e11, 1e11));
    const int decimals = (int)fmin(fmax(2 - floor(log10(deviation)), 0), 8);
    struct tm date;
    if (isnan(mean))
        return out;
    if (style == AS_SHARE)
        snprintf(out.text, sizeof out.text, "%.1f%%", 100 * clip(mean, 0, 1));
    else if (style == AS_TIME && gmtime_r(&seconds, &date))
        strftime(out.text, sizeof out.text, mean >= 0 && mean < SECONDS_IN_DAY ? "%T" : "%F",
                 &date);
    else if (deviation > 1e-5 && fabs(mean) < 1e11)
        snprintf(out.text, sizeof out.text, "%.*f", decimals, without_signed_zero(mean, decimals));
    else
        snprintf(out.text, sizeof out.text, "%.5g", mean);
    return out;
}

static void print_part(const json_t *part, MeanStyle style) {
    const double deviation =
        fmax(json_number_at(part, "train_deviation"), json_number_at(part, "test_deviation"));
    const char *const means[] = {"train", "weighted", "test"};
    const char *const shifts[] = {"shift", "weighted_shift"};
    for (int i = 0; i < LENGTH_OF(means); i++)
        if (json_object_get(part, means[i]))
            printf(" %10s", text_mean(json_number_at(part, means[i]), deviation, style).text);
    for (int i = 0; i < LENGTH_OF(shifts); i++) {
        const json_t *shift = json_object_get(part, shifts[i]);
        if (json_is_number(shift))
            printf(" %+7.2f", without_signed_zero(json_number_value(shift), 2));
        else if (shift)
            printf(" %7s", "-");
    }
    putchar('\n');
}

static void print_column(const json_t *column) {
    const json_t *value = json_object_get(column, "value");
    const json_t *missing = json_object_get(column, "missing");
    if (value) {
        const bool is_level = json_object_get(value, "level");
        const bool is_time = strcmp(json_text_at(column, "type"), "time") == 0;
        print_label(json_text_at(column, "name"), is_level ? "=" : "",
                    json_text_at(value, "level"));
        print_part(value, is_level ? AS_SHARE : is_time ? AS_TIME : AS_NUMBER);
    }
    if (missing) {
        print_label(value ? "" : json_text_at(column, "name"), "  missing", "");
        print_part(missing, AS_SHARE);
    }
}

// The lines above show each column's level that was most shifted before, which may be another.
static void print_shift_left(const json_t *columns, const json_t *worst, double limit) {
    int64_t over = 0;
    for (size_t i = 0; i < json_array_size(columns); i++)
        over += json_number_at(json_array_get(columns, i), "weighted_shift") > limit;
    printf("Columns left over %.2f: %s of %s. The largest shift left is %.2f, in ", limit,
           text_count(over).text, text_count((int64_t)json_array_size(columns)).text,
           json_number_at(worst, "weighted_shift"));
    for (const char *at = json_text_at(worst, "least_balanced"); *at; at++)
        putchar((unsigned char)*at < ' ' ? ' ' : *at);
    putchar('\n');
}

void print_shifts(const json_t *summary) {
    const json_t *columns = json_object_get(summary, "columns");
    const bool is_weighted = json_object_get(json_array_get(columns, 0), "weighted_shift");
    printf("\nMost shifted columns (shift: test mean minus training mean, in standard "
           "deviations)\n");
    print_label("column", "", "");
    if (is_weighted)
        printf(" %10s %10s %10s %7s %7s\n", "train", "weighted", "test", "before", "after");
    else
        printf(" %10s %10s %7s\n", "train", "test", "shift");
    size_t least_balanced = 0;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (i < PRINTED_COLUMNS)
            print_column(json_array_get(columns, i));
        if (json_number_at(json_array_get(columns, i), "weighted_shift") >
            json_number_at(json_array_get(columns, least_balanced), "weighted_shift"))
            least_balanced = i;
    }
    if (least_balanced >= PRINTED_COLUMNS)
        print_column(json_array_get(columns, least_balanced));
    if (is_weighted)
        print_shift_left(columns, json_array_get(columns, least_balanced), balance_limit(summary));
}
