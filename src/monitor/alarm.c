#include "monitor/alarm.h"

#include "base/top_items.h"
#include "stats/distributions.h"

// Fewer windows say too little of the swings to widen the tails by.
enum { LEAST_DOF = 5 };

// Of a gauge's ratio.
static const double least_variance = 0.01;

// A window of few rows may differ more. The cube root of a χ² is nearly normal.
static double ratio_of(Gauge gauge, double swing) {
    return cbrt(gauge.value / (gauge.chance + swing));
}

// A small window says less of the swing than a large one.
static double find_swing(const Gauge *gauges, int windows, int64_t stride) {
    double swing = 0;
    for (int round = 0; round < 4 && windows > 0; round++) {
        double sum = 0, total = 0;
        for (const Gauge *gauge = gauges; gauge < gauges + windows * stride; gauge += stride) {
            const double weight = 1 / square(gauge->chance + swing);
            sum += weight * (gauge->value - gauge->chance);
            total += weight;
        }
        swing = fmax(sum / total, 0);
    }
    return swing;
}

// A gauge that never moved in the reference is still allowed what chance would give.
static double standardise(Gauge gauge, double swing, double mean, double variance) {
    const double by_chance = 2 / (9.0 * gauge.dof),
                 least = fmax(by_chance * gauge.chance / (gauge.chance + swing), least_variance);
    return (ratio_of(gauge, swing) - fmax(mean, 0.8 - by_chance / 4)) / sqrt(fmax(variance, least));
}

static double surprise_among_others(const UsualGauge *usual, int windows, Gauge gauge) {
    const double ratio = ratio_of(gauge, usual->swing), gap = ratio - usual->mean,
                 others = windows - 1;
    return standardise(gauge, usual->swing, usual->mean - gap / others,
                       (usual->squares - square(gap) * windows / others) / (others - 1));
}

Yardstick yardstick_create(const Gauge *gauges, int windows, int gauge_count, Arena *arena) {
    const Yardstick yardstick = {windows, gauge_count, ARENA_ARRAY(arena, UsualGauge, gauge_count),
                                 ARENA_ARRAY(arena, double, windows)};
    for (int g = 0; g < gauge_count && arena_status(arena) == STATUS_OK; g++) {
        UsualGauge *usual = &yardstick.gauges[g];
        usual->swing = find_swing(gauges + g, windows, gauge_count);
        for (int64_t w = 0; w < windows; w++) {
            const double ratio = ratio_of(gauges[w * gauge_count + g], usual->swing),
                         gap = ratio - usual->mean;
            usual->mean += gap / (double)(w + 1);
            usual->squares += gap * (ratio - usual->mean);
        }
        for (int64_t w = 0; w < windows && yardstick_ranks(&yardstick); w++)
            yardstick.surprises[w] =
                fmax(yardstick.surprises[w],
                     surprise_among_others(usual, windows, gauges[w * gauge_count + g]));
    }
    return yardstick;
}

// Without ranks, a gauge is taken for one squared t, which has the longest tail that it can have.
static double surprise_of(const Yardstick *yardstick, int g, Gauge gauge) {
    const UsualGauge *usual = &yardstick->gauges[g];
    const double ratio = ratio_of(gauge, usual->swing), t = pow(ratio, 1.5);
    if (yardstick_ranks(yardstick))
        return standardise(gauge, usual->swing, usual->mean,
                           usual->squares / (yardstick->windows - 1));
    return usual->swing > 0 ? normal_score_of_t(t, fmax(yardstick->windows, LEAST_DOF)) : t;
}

static double p_value_of(const Yardstick *yardstick, double surprise) {
    if (!yardstick_ranks(yardstick))
        return fmin(2 * yardstick->gauge_count * normal_cdf(-surprise), 1);
    int as_large = 1;
    for (int w = 0; w < yardstick->windows; w++)
        as_large += yardstick->surprises[w] >= surprise;
    return as_large / (yardstick->windows + 1.0);
}

static bool is_alarming(const Yardstick *yardstick, double p_value, Gauge gauge) {
    return p_value <= ALARM_LEVEL && (yardstick_ranks(yardstick) || gauge.size >= MIN_ALARM_SIZE);
}

// By its most unusual gauge, or among those that raise an alarm.
static LeadingColumn judge_column(const Yardstick *yardstick, const Gauge *gauges, int column,
                                  double *surprise) {
    LeadingColumn found = {.column = column};
    *surprise = -INFINITY;
    for (int kind = 0, g = column * GAUGE_KINDS; kind < GAUGE_KINDS; kind++, g++) {
        const double own = surprise_of(yardstick, g, gauges[g]), p = p_value_of(yardstick, own);
        const bool has_alarm = is_alarming(yardstick, p, gauges[g]);
        if (has_alarm == found.has_alarm ? own <= *surprise : found.has_alarm)
            continue;
        *surprise = own;
        found = (LeadingColumn){column, kind, has_alarm, p, gauges[g].size};
    }
    return found;
}

WindowShift alarm_judge(const Yardstick *yardstick, double rows, const Gauge *gauges,
                        ColumnMark *marks) {
    const int last = yardstick->gauge_count - 1;
    WindowShift shift = {.p_value = NAN, .mmd2 = gauges[last].value};
    if (rows < MIN_WINDOW_ROWS)
        return shift;
    shift.p_value = p_value_of(yardstick, surprise_of(yardstick, last, gauges[last]));
    shift.has_alarm = is_alarming(yardstick, shift.p_value, gauges[last]);
    TopItems top = {.max = LEADING_COLUMNS};
    double surprise;
    for (int c = 0; c < last / GAUGE_KINDS; c++) {
        const LeadingColumn column = judge_column(yardstick, gauges, c, &surprise);
        marks[c] = (ColumnMark){(float)surprise, column.has_alarm};
        top_items_offer(&top, c, surprise + 1e4 * column.has_alarm);
        shift.p_value = fmin(shift.p_value, column.p_value);
        shift.has_alarm |= column.has_alarm;
    }
    for (; shift.leading_count < top.count; shift.leading_count++)
        shift.leading[shift.leading_count] =
            judge_column(yardstick, gauges, top.items[shift.leading_count], &surprise);
    return shift;
}
