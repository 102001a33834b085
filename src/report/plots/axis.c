#include "report/plots/axis.h"

#include "base/numbers.h"
#include "stats/bins.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

Axis axis_empty(AxisKind kind, const char *title) {
    return (Axis){.kind = kind, .low = INFINITY, .high = -INFINITY, .title = title};
}

void axis_include(Axis *axis, double value) {
    if (isfinite(value) && (axis->kind != AXIS_LOG || value > 0)) {
        axis->low = fmin(axis->low, value);
        axis->high = fmax(axis->high, value);
    }
}

void axis_pad(Axis *axis) {
    if (axis->low > axis->high)
        axis->low = axis->high = axis->kind == AXIS_LOG;
    if (axis->kind == AXIS_LOG) {
        const double factor = fmax(pow(axis->high / axis->low, 0.05), 1.1);
        axis->low /= factor;
        axis->high *= factor;
        return;
    }
    const double size = fmax(fabs(axis->low), fabs(axis->high));
    const double margin = fmax(0.05 * (axis->high - axis->low), 1e-9 * size);
    axis->low -= axis->low != 0 ? margin : 0;
    axis->high += size == 0 ? 1 : axis->high != 0 ? margin : 0;
}

double axis_place(const Axis *axis, double value) {
    const double fraction = axis->kind == AXIS_LOG
                                ? log(value / axis->low) / log(axis->high / axis->low)
                                : (value - axis->low) / (axis->high - axis->low);
    return fraction > 0 ? 100 * fmin(fraction, 1) : 0;
}

static ShortText time_label(const Axis *axis, double value, double step) {
    ShortText out = {""};
    const time_t seconds = (time_t)round(clip(value, -1e11, 1e11));
    const bool has_date = axis->low < -DAY || axis->high > 2 * DAY;
    struct tm date;
    if (gmtime_r(&seconds, &date))
        strftime(out.text, sizeof out.text,
                 !has_date       ? (step < MINUTE ? "%T" : "%R")
                 : step >= DAY   ? "%F"
                 : step < MINUTE ? "%F %T"
                                 : "%F %R",
                 &date);
    return out;
}

ShortText axis_label(const Axis *axis, double value, double step) {
    static const char *const suffixes[] = {"", "k", "M", "bn"};
    if (axis->kind == AXIS_TIME)
        return time_label(axis, value, step);
    const double factor = axis->kind == AXIS_PERCENT ? 100 : 1;
    const char *unit = axis->kind == AXIS_PERCENT ? "%" : "";
    const double size =
        factor * (axis->kind == AXIS_LOG ? value : fmax(fabs(axis->low), fabs(axis->high)));
    // The power of ten of the last digit that is shown.
    const int last_digit = (int)floor(log10(factor * step) + 1e-9);
    value = factor * round(value / step) * step;
    ShortText out;
    if (value == 0) {
        snprintf(out.text, sizeof out.text, "0%s", unit);
    } else if (size >= 1e12 || last_digit < -5) {
        const int digits = (int)clip(floor(log10(size)) - last_digit + 1, 1, 15);
        snprintf(out.text, sizeof out.text, "%.*g%s", digits, value, unit);
    } else {
        // A suffix may leave one decimal, as in 12.5k, and no more.
        const int thousands =
            size < 1e4 ? 0 : (int)clip(floor(fmin(log10(size), last_digit + 1) / 3), 0, 3);
        snprintf(out.text, sizeof out.text, "%.*f%s%s", (int)max_i64(3 * thousands - last_digit, 0),
                 value / pow(1000, thousands), suffixes[thousands], unit);
    }
    return out;
}

static void add_tick(Ticks *ticks, const Axis *axis, double value, double step) {
    if (ticks->count == MAX_TICKS)
        return;
    const ShortText label = axis_label(axis, value, step);
    ticks->values[ticks->count] = value;
    ticks->labels[ticks->count++] = label;
    ticks->longest_label = (int)max_i64(ticks->longest_label, (int64_t)strlen(label.text));
}

static Ticks even_ticks(const Axis *axis, int gaps) {
    const double step = round_step(axis->kind == AXIS_TIME, (axis->high - axis->low) / gaps);
    const double first = ceil(axis->low / step - 1e-9), last = floor(axis->high / step + 1e-9);
    Ticks ticks = {0};
    for (int i = 0; i <= gaps && first + i <= last; i++)
        add_tick(&ticks, axis, (first + i) * step, step);
    return ticks;
}

// At 1, 2 and 5 times each power of ten if there is room, else at every `stride`-th power.
static Ticks log_ticks(const Axis *axis, int gaps) {
    static const int multiples[] = {1, 2, 5};
    const double decades = log10(axis->high / axis->low);
    const int stride = (int)ceil(decades / gaps), each = 3 * decades <= gaps + 0.5 ? 3 : 1;
    Ticks ticks = {0};
    for (int power = (int)floor(log10(axis->low)); power <= log10(axis->high); power++) {
        for (int i = 0; i < each && power % stride == 0; i++) {
            const double value = multiples[i] * pow(10, power);
            if (value >= axis->low * (1 - 1e-9) && value <= axis->high * (1 + 1e-9))
                add_tick(&ticks, axis, value, pow(10, power));
        }
    }
    return ticks.count >= 2 ? ticks : even_ticks(axis, gaps);
}

// Tries ever fewer ticks, until neighbours are further apart than the longest label.
Ticks axis_ticks(const Axis *axis, int room) {
    Ticks ticks = {0};
    for (int gaps = MAX_TICKS - 1; gaps > 0 && axis->high > axis->low; gaps--) {
        const Ticks fewer = axis->kind == AXIS_LOG ? log_ticks(axis, gaps) : even_ticks(axis, gaps);
        ticks = fewer.count > 0 ? fewer : ticks;
        if (ticks.count < 2 ||
            (axis_place(axis, ticks.values[1]) - axis_place(axis, ticks.values[0])) / 100 * room >=
                ticks.longest_label + 1.5)
            break;
    }
    return ticks;
}
