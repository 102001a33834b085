#include "commands/shared/summary.h"

#include "judge/column_checks.h"

#include <limits.h>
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

static void print_shift(const Balance *balance, bool after_weighting) {
    const double shift = balance_shift(balance, after_weighting);
    if (isfinite(shift))
        printf(" %+6.2f", without_signed_zero(shift, 2));
    else
        printf(" %6s", "-");
}

static void print_balance(const Balance *balance, const ColumnShifts *columns, MeanStyle style) {
    const bool is_weighted = columns->is_weighted;
    const double deviation = sqrt(fmax(balance->train.variance, balance->test.variance));
    printf(" %9s", text_mean(balance->train.mean, deviation, style).text);
    if (is_weighted)
        printf(" %9s", text_mean(balance->weighted.mean, deviation, style).text);
    printf(" %9s", text_mean(balance->test_before.mean, deviation, style).text);
    if (columns->is_test_weighted)
        printf(" %9s", text_mean(balance->test.mean, deviation, style).text);
    print_shift(balance, false);
    if (is_weighted)
        print_shift(balance, true);
}

// Ends the line.
static void print_distance(Gaps distance, bool is_weighted) {
    printf(" %7.2f", distance.before.size);
    if (is_weighted)
        printf(" %6.2f", distance.after.size);
    putchar('\n');
}

static void print_column(const ColumnShift *column, const ColumnShifts *columns) {
    const char *name = column->source->name;
    if (column->value) {
        const char *level = column->value->level;
        const bool is_time = column->source->type == COLUMN_TIME;
        print_label(name, level ? "=" : "", level ? level : "");
        print_balance(column->value, columns, level ? AS_SHARE : is_time ? AS_TIME : AS_NUMBER);
        print_distance(column->distance, columns->is_weighted);
    }
    if (column->balance.missing) {
        print_label(column->value ? "" : name, "  missing", "");
        print_balance(column->balance.missing, columns, AS_SHARE);
        putchar('\n');
    }
}

// The lines above show each column's level that was most shifted before, which may be another.
static void print_shift_left(const ColumnShifts *columns, const ColumnShift *worst) {
    printf("Columns left over %.2f: %s of %s. The largest shift left is %.2f, in ",
           shift_limit(columns), text_count(columns_over_limit(columns, true)).text,
           text_count(columns->count).text, worst->judged_after.shift);
    print_name(worst->judged_after.feature, INT_MAX);
    putchar('\n');
}

static void print_interaction(const Interaction *found, bool is_weighted) {
    const Gaps distance = found->distance;
    if (distance.before.size <= distance_limit(distance.before) &&
        distance.after.size <= distance_limit(distance.after))
        return;
    for (int k = 0; k < found->count; k++) {
        fputs(k == 0 ? "Shifted together: " : " × ", stdout);
        print_name(found->columns[k]->name, INT_MAX);
    }
    printf(", at a distance of %.2f", distance.before.size);
    if (is_weighted)
        printf(" before and %.2f after", distance.after.size);
    putchar('\n');
}

void print_shifts(const ColumnShifts *columns) {
    printf("\nMost shifted columns (shift: %s mean minus %s mean, in standard deviations;\n"
           "distance: between the whole distributions, from 0 to 1)\n",
           columns->test_name, columns->train_name);
    print_label("column", "", "");
    if (columns->is_weighted)
        printf(" %9s %9s %9s%s %6s %6s %7s %6s\n", columns->train_name, "weighted",
               columns->test_name, columns->is_test_weighted ? "  weighted" : "", "shift", "after",
               "dist.", "after");
    else
        printf(" %9s %9s %6s %7s\n", "train", "test", "shift", "dist.");
    const ColumnShift *worst = column_least_balanced(columns);
    for (int i = 0; i < columns->count; i++)
        if (i < PRINTED_COLUMNS || &columns->of[i] == worst)
            print_column(&columns->of[i], columns);
    if (columns->is_weighted)
        print_shift_left(columns, worst);
    for (int i = 0; i < columns->interactions.count; i++)
        print_interaction(&columns->interactions.of[i], columns->is_weighted);
}
