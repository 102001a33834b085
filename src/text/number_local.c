// Numbers as people write them, brought to the plain form.
#include "text/number_text.h"

#include <math.h>

static const char *const currencies[] = {"$", "€", "£", "¥", "₹", NULL};
static const char *const spaces[] = {" ", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", NULL};
static const char *const apostrophes[] = {"'", "’", NULL};
static const char *const minus_signs[] = {"-", "−", NULL};

static bool take_any(Span *span, const char *const *words) {
    while (*words && !span_take(span, *words))
        words++;
    return *words != NULL;
}

static bool take_any_last(Span *span, const char *const *words) {
    while (*words && !span_take_last(span, *words))
        words++;
    return *words != NULL;
}

// Removes the sign and the unit, and returns whether the number is negative.
static bool strip_ornaments(Span *span, bool *is_percentage) {
    bool is_negative = false;
    if (span->length > 2 && span->text[0] == '(' && span->text[span->length - 1] == ')') {
        *span = (Span){span->text + 1, span->length - 2};
        is_negative = true;
    }
    if (!is_negative && !span_take(span, "+"))
        is_negative = take_any(span, minus_signs) || span_take_last(span, "-");
    *is_percentage = span_take_last(span, "%");
    if (*is_percentage || take_any_last(span, currencies)) {
        take_any_last(span, spaces);
    } else if (take_any(span, currencies)) {
        take_any(span, spaces);
        is_negative = is_negative || take_any(span, minus_signs);
    }
    return is_negative;
}

static int copy_digits(Span *span, char **out) {
    int count = 0;
    for (; count < span->length && is_digit(span->text[count]); count++)
        *(*out)++ = span->text[count];
    *span = (Span){span->text + count, span->length - count};
    return count;
}

// Groups have three digits, or two before the last, as in India.
static bool copy_whole_part(Span *span, const char *separator, char **out) {
    const bool starts_with_zero = span->text[0] == '0';
    int size = copy_digits(span, out);
    if (size < 1 || size > 3 || starts_with_zero)
        return true;
    bool is_grouped = false;
    while (span_take(span, separator) || take_any(span, spaces) || take_any(span, apostrophes)) {
        is_grouped = true;
        size = copy_digits(span, out);
        if (size != 3 && (size != 2 || *separator != ','))
            return false;
    }
    return !is_grouped || size == 3;
}

bool number_parse_local(Span span, bool decimal_comma, double *value) {
    bool is_percentage = false;
    const bool is_negative = strip_ornaments(&span, &is_percentage);
    if (span_is_any_case(span, "inf") || span_is_any_case(span, "infinity") || span_is(span, "∞") ||
        span_is(span, "1.#INF")) {
        *value = is_negative ? -INFINITY : INFINITY;
        return true;
    }
    char plain[LONGEST_NUMBER + 8], *out = plain;
    *out++ = is_negative ? '-' : '+';
    if (span.length == 0 || span.length > LONGEST_NUMBER ||
        !copy_whole_part(&span, decimal_comma ? "." : ",", &out))
        return false;
    if (span_take(&span, decimal_comma ? "," : ".")) {
        *out++ = '.';
        copy_digits(&span, &out);
    }
    if (span.length > 0 && (is_percentage || (span.text[0] | 32) != 'e'))
        return false;
    const Span exponent = is_percentage ? span_of("e-2") : span;
    memcpy(out, exponent.text, exponent.length);
    return number_parse((Span){plain, (int)(out - plain) + exponent.length}, value);
}
