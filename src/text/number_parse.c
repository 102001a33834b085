// With strtod alone, `convert` takes twice as long to read what numpy.savetxt writes.
#include "text/number_text.h"

#include "base/c_locale.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_EXACT_DIGITS = 19, LARGEST_POWER = 27 };

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

// A quotient of 62 or 63 bits, whose last bit records a remainder.
double number_divide(uint64_t digits, int power) {
    const uint64_t divisor = power_of_five(power);
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    const __uint128_t dividend = (__uint128_t)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const bool is_inexact = (uint64_t)dividend != quotient * divisor;
    return (double)(int64_t)(quotient | is_inexact) * power_of_two(-shift - power);
}

static bool parse_with_libc(Span span, double *value) {
    char copy[LONGEST_NUMBER + 1];
    if (span.length > LONGEST_NUMBER)
        return false;
    memcpy(copy, span.text, span.length);
    copy[span.length] = '\0';
    SCOPED_C_LOCALE;
    *value = strtod(copy, NULL);
    return true;
}

static inline const char *take_digits(const char *at, const char *end, uint64_t *digits) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    // Four at a time: neighbours are joined into two pairs, and then the pairs.
    for (uint32_t word; end - at >= 4; at += 4) {
        memcpy(&word, at, sizeof word);
        word ^= 0x30303030;
        if ((word | (word + 0x76767676)) & 0x80808080)
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff;
        *digits = *digits * 10000 + (word & 0xff) * 100 + (word >> 16);
    }
#endif
    for (; at < end && is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

static bool parse_exponent(const char *at, const char *end, int *exponent) {
    if ((*at++ | 32) != 'e' || at == end)
        return false;
    const bool is_negative = *at == '-';
    at += is_negative || *at == '+';
    uint64_t size = 0;
    if (at == end || end - at > 3 || take_digits(at, end, &size) != end)
        return false;
    *exponent += is_negative ? -(int)size : (int)size;
    return true;
}

bool number_parse(Span span, double *value) {
    if (span.length == 0)
        return false;
    const char *end = span.text + span.length;
    const bool is_negative = span.text[0] == '-';
    const char *start = span.text + (is_negative | (span.text[0] == '+')), *at = start;
    uint64_t digits = 0;
    for (; at < end && is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    int count = (int)(at - start), exponent = 0;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, &digits);
        exponent = (int)(fraction - at);
        count -= exponent;
    }
    if (count == 0 || (at < end && !parse_exponent(at, end, &exponent)))
        return false;
    if (count > MAX_EXACT_DIGITS || exponent > 0 || exponent < -LARGEST_POWER)
        return parse_with_libc(span, value);
    const double size =
        digits > 0 && exponent < 0 ? number_divide(digits, -exponent) : (double)digits;
    *value = copysign(size, 0.5 - is_negative);
    return true;
}
