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

static bool parse_clock(Span span, double *seconds) {
    int hour, minute, second = 0, fraction = 0, places = 0, seconds_east = 0;
    if (!take_small(&span, &hour) || !span_take(&span, ":") || take_number(&span, &minute) != 2)
        return false;
    if (span_take(&span, ":")) {
        if (take_number(&span, &second) != 2)
            return false;
        if (span_take(&span, ".") || span_take(&span, ","))
            places = take_number(&span, &fraction);
    }
    if (!take_half_of_day(&span, &hour) || !take_zone(&span, &seconds_east) || span.length > 0)
        return false;
    *seconds = hour * 3600 + minute * 60 + second - seconds_east +
               (places > 0 ? fraction / pow(10, places) : 0);
    return hour <= 24 && minute < 60 && second <= 60;
}

bool time_parse(Span span, bool day_first, double *seconds) {
    Span rest = span;
    Date date;
    if (!take_numeric_date(&rest, day_first, &date)) {
        rest = span;
        if (!take_worded_date(&rest, &date))
            return parse_clock(span, seconds);
    }
    int64_t days;
    double clock = 0;
    if (!count_days(date, &days))
        return false;
    if (rest.length > 0) {
        span_take(&rest, ",");
        if (!(span_take(&rest, "T") || span_take(&rest, " ")) ||
            !parse_clock(span_trim(rest), &clock))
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
