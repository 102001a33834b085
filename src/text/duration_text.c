#include "text/duration_text.h"

#include "base/numbers.h"

// Whole nanoseconds add up exactly, so the seconds are rounded once, as a stored duration's are.
typedef __int128_t Nanoseconds;

#define SECOND 1000000000LL
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define MONTH (30 * DAY)

typedef struct {
    Nanoseconds billionths;
    int digits; // before the point
    bool has_fraction;
} Amount;

static void skip(Span *span, int count) {
    *span = (Span){span->text + count, span->length - count};
}

static bool take_amount(Span *span, Amount *amount) {
    *amount = (Amount){0};
    for (; span->length > 0 && is_digit(span->text[0]) && amount->digits < 12; skip(span, 1))
        amount->billionths = amount->billionths * 10 + (span->text[0] - '0') * SECOND,
        amount->digits++;
    amount->has_fraction = span_take(span, ".");
    for (int64_t place = SECOND / 10;
         amount->has_fraction && span->length > 0 && is_digit(span->text[0]); place /= 10)
        amount->billionths += (Nanoseconds)(span->text[0] - '0') * place, skip(span, 1);
    return amount->digits > 0;
}

static int take_sign(Span *span) {
    return span_take(span, "-") ? -1 : (span_take(span, "+"), 1);
}

// What follows the hours.
static bool take_clock(Span *span, Amount hours, Nanoseconds *length) {
    Amount minutes, seconds;
    if (hours.has_fraction || !take_amount(span, &minutes) || !span_take(span, ":") ||
        !take_amount(span, &seconds))
        return false;
    *length = hours.billionths * 3600 + minutes.billionths * 60 + seconds.billionths;
    return minutes.digits == 2 && seconds.digits == 2 && !minutes.has_fraction &&
           minutes.billionths < 60 * SECOND && seconds.billionths < 60 * SECOND;
}

// 0 when there is none.
static int64_t take_unit(Span *span, bool *is_days) {
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"day", DAY},     {"d", DAY},         {"h", HOUR},         {"m", MINUTE},
                 {"s", SECOND},    {"ms", 1000000},    {"µs", 1000},        {"μs", 1000},
                 {"us", 1000},     {"ns", 1},          {"hour", HOUR},      {"minute", MINUTE},
                 {"min", MINUTE},  {"second", SECOND}, {"sec", SECOND},     {"week", 7 * DAY},
                 {"month", MONTH}, {"mon", MONTH},     {"year", 12 * MONTH}};
    span_take(span, " ");
    Span word = {span->text, 0};
    while (word.length < span->length &&
           (is_letter(word.text[word.length]) || word.text[word.length] & 0x80))
        word.length++;
    skip(span, word.length);
    if (word.length > 3)
        span_take_last(&word, "s");
    *is_days = span_is(word, "day");
    for (int i = 0; i < LENGTH_OF(units); i++)
        if (span_is(word, units[i].name))
            return units[i].length;
    return 0;
}

// Each term has its own sign.
static DurationForm parse_terms(Span span, Nanoseconds *total) {
    DurationForm form = DURATION_NONE;
    for (int64_t last = INT64_MAX; span.length > 0;) {
        const int sign = take_sign(&span);
        Amount amount;
        if (!take_amount(&span, &amount))
            return DURATION_NONE;
        if (span_take(&span, ":")) {
            Nanoseconds clock;
            if (last < DAY || !take_clock(&span, amount, &clock) || span.length > 0)
                return DURATION_NONE;
            *total += sign * clock;
            return form == DURATION_NONE && sign > 0 ? DURATION_CLOCK : DURATION_SURE;
        }
        bool is_days;
        const int64_t unit = take_unit(&span, &is_days);
        if (unit == 0 || unit >= last)
            return DURATION_NONE;
        *total += sign * amount.billionths * unit / SECOND;
        form = form == DURATION_NONE && !is_days ? DURATION_VAGUE : DURATION_SURE;
        last = unit;
        span_take(&span, ",");
        span_take(&span, " ");
    }
    return form;
}

// What follows the P.
static bool parse_iso(Span span, Nanoseconds *total) {
    static const char letters[] = "YMWDTHMS";
    static const int64_t units[] = {12 * MONTH, MONTH, 7 * DAY, DAY, 0, HOUR, MINUTE, SECOND};
    enum { CLOCK_START = 5 };
    int next = 0;
    do {
        if (next < CLOCK_START && span_take(&span, "T"))
            next = CLOCK_START;
        const int sign = take_sign(&span),
                  end = next < CLOCK_START ? CLOCK_START - 1 : LENGTH_OF(units);
        Amount amount;
        if (!take_amount(&span, &amount) || span.length == 0)
            return false;
        while (next < end && letters[next] != span.text[0])
            next++;
        if (next == end)
            return false;
        *total += sign * amount.billionths * units[next++] / SECOND;
        skip(&span, 1);
    } while (span.length > 0);
    return true;
}

DurationForm duration_parse(Span span, double *seconds) {
    Nanoseconds total = 0;
    Span rest = span;
    const int sign = take_sign(&rest);
    const bool is_iso = span_take(&rest, "P");
    const DurationForm form = !is_iso                   ? parse_terms(span, &total)
                              : parse_iso(rest, &total) ? DURATION_SURE
                                                        : DURATION_NONE;
    total *= is_iso ? sign : 1;
    if (form != DURATION_NONE)
        *seconds = total > -(1LL << 53) && total < 1LL << 53 ? (double)total / 1e9
                                                             : (double)((long double)total / 1e9);
    return form;
}
