#include "text/time_text.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400 };

static void skip(Span *span, int count) {
    *span = (Span){span->text + count, span->length - count};
}

// Returns how many digits there were, up to nine.
static int take_number(Span *span, int *number) {
    int count = 0;
    for (*number = 0; count < span->length && count < 9 && is_digit(span->text[count]); count++)
        *number = *number * 10 + (span->text[count] - '0');
    skip(span, count);
    return count;
}

// The position of the next word, which may be cut to three letters or more, counting from 1.
static int take_name(Span *span, const char *const *names, int count) {
    int length = 0;
    while (length < span->length && is_letter(span->text[length]))
        length++;
    for (int i = 0; i < count && length >= 3; i++) {
        if (strncasecmp(span->text, names[i], length) == 0) {
            skip(span, length);
            span_take(span, ".");
            return i + 1;
        }
    }
    return 0;
}

static int take_month(Span *span) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    return take_name(span, names, LENGTH_OF(names));
}

static void skip_gap(Span *span) {
    if (!span_take(span, "-") && !span_take(span, "/") && !span_take(span, "."))
        span_take(span, ",");
    while (span_take(span, " ")) {
    }
}

static void skip_weekday(Span *span) {
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday"};
    if (take_name(span, names, LENGTH_OF(names)))
        skip_gap(span);
}

static void skip_ordinal(Span *span) {
    if (!span_take(span, "st") && !span_take(span, "nd") && !span_take(span, "rd"))
        span_take(span, "th");
}

typedef struct {
    int year, month, day;
} Date;

// Two digits are a year from 1969 to 2068, as in POSIX.
static bool take_year(Span *span, int *year) {
    const int digits = take_number(span, year);
    if (digits == 2)
        *year += *year < 69 ? 2000 : 1900;
    return digits == 2 || digits == 4;
}

static bool take_small(Span *span, int *number) {
    const int digits = take_number(span, number);
    return digits == 1 || digits == 2;
}

static bool take_numeric_date(Span *span, bool day_first, Date *date) {
    const int length = span->length;
    int first, second;
    const int digits = take_number(span, &first);
    const char separator[] = {span->length > 0 ? span->text[0] : '\0', '\0'};
    if (!strspn(separator, "-/.") || !span_take(span, separator) || !take_small(span, &second) ||
        !span_take(span, separator))
        return false;
    if (digits == 4) {
        *date = (Date){.year = first, .month = second};
        return take_small(span, &date->day);
    }
    *date = (Date){0, day_first ? second : first, day_first ? first : second};
    // 1.2.10 is a version, not a date.
    return (digits == 1 || digits == 2) && take_year(span, &date->year) &&
           (separator[0] == '/' || length - span->length >= 8);
}

static bool take_compact_date(Span *span, Date *date) {
    int digits;
    if (take_number(span, &digits) != 8)
        return false;
    *date = (Date){digits / 10000, digits / 100 % 100, digits % 100};
    return span->length > 0; // alone, it is a number
}

static bool take_worded_date(Span *span, Date *date) {
    skip_weekday(span);
    date->month = take_month(span);
    if (date->month > 0)
        skip_gap(span);
    if (!take_small(span, &date->day))
        return false;
    skip_ordinal(span);
    const int length = span->length;
    skip_gap(span);
    if (date->month == 0) {
        date->month = take_month(span);
        skip_gap(span);
    }
    return span->length < length && take_year(span, &date->year);
}

static bool count_days(Date date, int64_t *days) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const bool is_leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > before[date.month] - before[date.month - 1] + (is_leap && date.month == 2))
        return false;
    const int64_t years = date.year - 1, days_to_1970 = 719162;
    *days = years * 365 + years / 4 - years / 100 + years / 400 + before[date.month - 1] +
            (is_leap && date.month > 2) + date.day - 1 - days_to_1970;
    return true;
}

static bool take_zone(Span *span, int *seconds_east) {
    span_take(span, " ");
    if (!span_take(span, "Z") && !span_take(span, "UTC"))
        span_take(span, "GMT");
    const int sign = span_take(span, "+") ? 1 : span_take(span, "-") ? -1 : 0;
    if (sign == 0)
        return true;
    int hours, minutes = 0;
    const int digits = take_number(span, &hours);
    if (digits == 4)
        minutes = hours % 100, hours /= 100;
    else if (digits == 0 || digits > 2 ||
             (span_take(span, ":") && take_number(span, &minutes) != 2))
        return false;
    *seconds_east = sign * (hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
}

static bool take_half_of_day(Span *span, int *hour) {
    if (!span_take(span, " "))
        span_take(span, "\xe2\x80\xaf");
    const bool is_morning = span_take(span, "AM") || span_take(span, "am");
    if (!is_morning && !span_take(span, "PM") && !span_take(span, "pm"))
        return true;
    const bool is_valid = *hour <= 12;
    *hour = *hour % 12 + (is_morning ? 0 : 12);
    return is_valid;
}

// 13:05:00 or, after a T, also 130500, 1305 and 13.
static bool parse_clock(Span span, bool may_be_compact, double *seconds) {
    int hour, minute = 0, second = 0, fraction = 0, places = 0, seconds_east = 0;
    const int digits = take_number(&span, &hour);
    bool has_seconds = digits == 6;
    if ((digits == 1 || digits == 2) && span_take(&span, ":")) {
        if (take_number(&span, &minute) != 2)
            return false;
        has_seconds = span_take(&span, ":");
        if (has_seconds && take_number(&span, &second) != 2)
            return false;
    } else if (may_be_compact && (digits == 2 || digits == 4 || digits == 6)) {
        const int clock = hour * (digits == 2 ? 10000 : digits == 4 ? 100 : 1);
        hour = clock / 10000, minute = clock / 100 % 100, second = clock % 100;
    } else {
        return false;
    }
    if (has_seconds && (span_take(&span, ".") || span_take(&span, ",")))
        places = take_number(&span, &fraction);
    if (!take_half_of_day(&span, &hour) || !take_zone(&span, &seconds_east) || span.length > 0)
        return false;
    // A day ends at 24:00:00, and a leap second ends an hour of UTC.
    const bool is_leap_second = second == 60 && (minute * 60 - seconds_east + 60) % 3600 == 0;
    if (minute >= 60 || (second >= 60 && !is_leap_second) ||
        (hour >= 24 && (hour > 24 || minute > 0 || second > 0 || fraction > 0)))
        return false;
    *seconds = hour * 3600 + minute * 60 + second - seconds_east +
               (places > 0 ? fraction / pow(10, places) : 0);
    return true;
}

// The Monday of a week of ISO 8601, whose first holds 4 January. 1970 began on a Thursday.
static bool count_days_to_week(int year, int week, int64_t *days) {
    int64_t last_day;
    if (!count_days((Date){year, 1, 4}, days) || !count_days((Date){year, 12, 31}, &last_day))
        return false;
    *days += 7 * (week - 1) - ((*days + 3) % 7 + 7) % 7;
    return week >= 1 && *days + 3 <= last_day;
}

// pandas writes a week as its first and last day.
static bool count_days_to_range(Span span, int64_t *days) {
    Date first, last;
    int64_t end;
    return take_numeric_date(&span, false, &first) && span_take(&span, "/") &&
           take_numeric_date(&span, false, &last) && span.length == 0 && count_days(first, days) &&
           count_days(last, &end) && end >= *days;
}

static bool count_days_to_period(Span span, int64_t *days) {
    Span rest = span;
    int year, number;
    // Other years are more likely part of a code.
    if (take_number(&rest, &year) != 4 || year < 1678 || year > 2262)
        return false;
    if (span.length > (int)strlen("2024-W01"))
        return count_days_to_range(span, days);
    const bool has_dash = span_take(&rest, "-");
    if (!has_dash)
        span_take(&rest, " ");
    const char unit = rest.length > 0 && is_letter(rest.text[0]) ? (char)(rest.text[0] | 32) : '\0';
    skip(&rest, unit != '\0');
    const int digits = take_number(&rest, &number);
    if (rest.length > 0 || digits < 1 || digits > 2)
        return false;
    if (unit == 'w')
        return digits == 2 && count_days_to_week(year, number, days);
    if (unit == 'q')
        return digits == 1 && count_days((Date){year, 3 * number - 2, 1}, days);
    return (unit == 'm' || (!unit && has_dash && digits == 2)) &&
           count_days((Date){year, number, 1}, days);
}

bool period_parse(Span span, double *seconds) {
    int64_t days;
    if ((span.length > 8 && span.length != 21) || !count_days_to_period(span, &days))
        return false;
    *seconds = (double)(days * SECONDS_A_DAY);
    return true;
}

bool named_period_parse(Span span, double *seconds, bool *has_year) {
    Date date = {.year = 1970, .day = 1};
    int number;
    const bool is_year_first = span.length > 5 && take_number(&(Span){span.text, 5}, &number) == 4;
    if (is_year_first)
        take_number(&span, &date.year), skip_gap(&span);
    const bool is_quarter = span_take(&span, "Q") || span_take(&span, "q");
    date.month = is_quarter ? 0 : take_month(&span);
    const bool is_worded = date.month > 0 || is_quarter;
    if (date.month == 0 && take_number(&span, &number) > 0 && number <= 12)
        date.month = is_quarter ? 3 * number - 2 : number;
    skip_gap(&span);
    const int digits = is_year_first ? 0 : take_number(&span, &number);
    if (digits > 0)
        date.year = digits == 2 ? 2000 + number : number;
    *has_year = is_year_first || digits > 0;
    int64_t days;
    if (span.length > 0 || !(digits == 4 || (is_worded && digits % 2 == 0 && digits < 4)) ||
        !count_days(date, &days))
        return false;
    *seconds = (double)(days * SECONDS_A_DAY);
    return true;
}

bool time_parse(Span span, bool day_first, double *seconds) {
    Span rest = span;
    Date date;
    if (!take_numeric_date(&rest, day_first, &date) &&
        (rest = span, !take_worded_date(&rest, &date)) &&
        (rest = span, !take_compact_date(&rest, &date)))
        return parse_clock(span, false, seconds) || period_parse(span, seconds);
    int64_t days;
    double clock = 0;
    if (!count_days(date, &days))
        return false;
    if (rest.length > 0) {
        span_take(&rest, ",");
        const bool is_iso = span_take(&rest, "T");
        if (!is_iso && !span_take(&rest, " "))
            return period_parse(span, seconds);
        if (!parse_clock(span_trim(rest), is_iso, &clock))
            return false;
    }
    *seconds = (double)(days * SECONDS_A_DAY) + clock;
    return true;
}

int time_format(double seconds, char *out) {
    // From the year 1 to the year 9999.
    seconds = clip(seconds, -62135596800.0, 253402300799.0);
    const int microseconds = (int)fmin(round((seconds - floor(seconds)) * 1e6), 999999);
    const time_t whole = (time_t)floor(seconds);
    struct tm parts = {0};
    gmtime_r(&whole, &parts);
    int length = sprintf(out, "%04d", parts.tm_year + 1900);
    const bool has_clock = whole % SECONDS_A_DAY != 0 || microseconds > 0;
    length += (int)strftime(out + length, TIME_TEXT_SIZE - length,
                            has_clock ? "-%m-%d %H:%M:%S" : "-%m-%d", &parts);
    return length + (microseconds > 0 ? sprintf(out + length, ".%06d", microseconds) : 0);
}

int time_format_utc(double seconds, char *out) {
    const int length = time_format(seconds, out);
    return length + sprintf(out + length, "%s+00:00", strchr(out, ':') ? "" : " 00:00:00");
}

Span time_clock_of(Span time) {
    for (bool follows_digit = false; time.length > 0 && time.text[0] != ':'; skip(&time, 1)) {
        if (time.text[0] == 'T' && follows_digit && time.length > 1 && is_digit(time.text[1]))
            break;
        follows_digit = is_digit(time.text[0]);
    }
    return time;
}

bool time_has_zone(Span time) {
    for (Span clock = time_clock_of(time); clock.length > 0; skip(&clock, 1))
        if (strchr("ZUG+-", clock.text[0]))
            return true;
    return false;
}
