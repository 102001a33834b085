// The periods of pandas. An ordinal counts them from the one that holds 1 January 1970.
#include "table/arrow/cells.h"

#include <time.h>

// The place of a three-letter name in the list, or `usual`.
static char anchor_of(const char *dash, const char *names, char usual) {
    for (int i = 0; dash && names[3 * i]; i++)
        if (strncasecmp(dash + 1, names + 3 * i, 3) == 0)
            return (char)i;
    return usual;
}

void arrow_apply_frequency(const char *frequency, ArrowType *type) {
    // pandas 2.2 renamed most of them.
    static const struct {
        const char *name, *former;
        char period;
        int places;
    } units[] = {{"Y", "A", 'Y', 0}, {"Q", "QE", 'Q', 0}, {"M", "ME", 'M', 0}, {"W", "W", 'W', 0},
                 {"B", "B", 'B', 0}, {"D", "d", 'D', 0},  {"h", "H", 'H', 0},  {"min", "T", 'T', 0},
                 {"s", "S", 0, 0},   {"ms", "L", 0, 3},   {"us", "U", 0, 6},   {"ns", "N", 0, 9}};
    // The ordinals of a multiple, such as 15min, count the unit.
    frequency += strspn(frequency, "0123456789");
    const Span name = {frequency, (int)strcspn(frequency, "-")};
    const char *dash = strchr(frequency, '-');
    for (int i = 0; i < LENGTH_OF(units); i++) {
        if (!span_is(name, units[i].name) && !span_is(name, units[i].former))
            continue;
        type->kind = units[i].period ? ARROW_PERIOD : ARROW_TIMESTAMP;
        type->places = units[i].places;
        type->period = units[i].period;
        type->anchor = type->period == 'W'
                           ? anchor_of(dash, "SUNMONTUEWEDTHUFRISAT", 0)
                           : anchor_of(dash, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC", 11);
    }
}

static int64_t start_of_month(int64_t months_since_1970) {
    const int months = (int)max_i64(min_i64(months_since_1970, INT32_MAX / 2), INT32_MIN / 2);
    return timegm(&(struct tm){.tm_year = 70, .tm_mon = months, .tm_mday = 1});
}

int64_t arrow_period_start(const ArrowType *type, int64_t ordinal) {
    const int64_t day = 86400, limit = 1LL << 40; // beyond it, the seconds would overflow
    const int64_t n = max_i64(min_i64(ordinal, limit), -limit);
    const int64_t weekday = ((n + 3) % 5 + 5) % 5; // 1970 began on a Thursday
    switch (type->period) {
    case 'Y':
        return start_of_month(12 * n + type->anchor - 11);
    case 'Q':
        return start_of_month(3 * n + type->anchor - 11);
    case 'M':
        return start_of_month(n);
    case 'W':
        return (7 * (n - 1) - 3 + type->anchor) * day;
    case 'B':
        return ((n + 3 - weekday) / 5 * 7 + weekday - 3) * day;
    case 'D':
        return n * day;
    default:
        return n * (type->period == 'H' ? 3600 : 60);
    }
}
