// With snprintf alone, `convert` takes ten times as long to write a CSV file of numbers.
#include "text/number_text.h"

#include "base/c_locale.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int write_digits(uint64_t number, char *out) {
    char backwards[20];
    int count = 0;
    do {
        backwards[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    for (int i = 0; i < count; i++)
        out[i] = backwards[count - 1 - i];
    out[count] = '\0';
    return count;
}

int number_format_integer(int64_t value, char *out) {
    out[0] = '-';
    return (value < 0) +
           write_digits(value < 0 ? -(uint64_t)value : (uint64_t)value, out + (value < 0));
}

// digits × 10^exponent
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

// Scales the interval of numbers that round to `size` by a power of ten, exactly, and drops digits
// while a whole number stays inside. False outside about 1e-10 to 1e15, where 128 bits are too few.
static bool find_shortest(double size, int mantissa_bits, Decimal *decimal) {
    int binary_exponent;
    const uint64_t mantissa = (uint64_t)ldexp(frexp(size, &binary_exponent), mantissa_bits);
    int power = 17 - (int)floor((binary_exponent - 1) * 0.30102999566398120);
    const int shift = mantissa_bits + 2 - binary_exponent - power;
    if (power < 0 || power > 27 || shift < 1)
        return false;
    const __uint128_t unit = power_of_five(power), scaled = unit * 4 * mantissa;
    const bool starts_binade = mantissa == 1ULL << (mantissa_bits - 1);
    const unsigned excludes_ends = mantissa & 1;
    // The candidates are the whole numbers in (below, highest].
    uint64_t below =
        (uint64_t)((scaled - unit * (starts_binade ? 1 : 2) - !excludes_ends) >> shift);
    uint64_t highest = (uint64_t)((scaled + unit * 2 - excludes_ends) >> shift);
    uint64_t digits = (uint64_t)(scaled >> shift), last_dropped = 0;
    bool has_tail = (__uint128_t)digits << shift != scaled;
    for (; highest / 10 > below / 10; power--) {
        has_tail = has_tail || last_dropped != 0;
        last_dropped = digits % 10;
        digits /= 10, highest /= 10, below /= 10;
    }
    digits += last_dropped > 5 || (last_dropped == 5 && (has_tail || digits % 2 == 1));
    *decimal = (Decimal){digits <= below ? below + 1 : digits > highest ? highest : digits, -power};
    return true;
}

static int write_decimal(Decimal decimal, char *out) {
    char digits[24];
    const int count = write_digits(decimal.digits, digits), point = count + decimal.exponent;
    if (point < -3)
        return sprintf(out, "%c%s%se-%02d", digits[0], count > 1 ? "." : "", digits + 1, 1 - point);
    int length = 0;
    for (int place = point > 0 ? 0 : point - 1; place < count || place < point; place++) {
        if (place == point)
            out[length++] = '.';
        out[length++] = place >= 0 && place < count ? digits[place] : '0';
    }
    out[length] = '\0';
    return length;
}

static int format_with_libc(double value, bool is_float, char *out) {
    SCOPED_C_LOCALE;
    for (int precision = is_float ? FLT_DIG : DBL_DIG;; precision++) {
        const int length = snprintf(out, NUMBER_TEXT_SIZE, "%.*g", precision, value);
        if (!isfinite(value) || (is_float ? strtof(out, NULL) : strtod(out, NULL)) == value)
            return length;
    }
}

static int format(double value, bool is_float, char *out) {
    const double size = fabs(value);
    const bool is_negative = signbit(value);
    out[0] = '-';
    if (size <= 0x1p53 && size == (double)(int64_t)size)
        return is_negative + write_digits((uint64_t)size, out + is_negative);
    Decimal decimal;
    if (!isfinite(size) || !find_shortest(size, is_float ? FLT_MANT_DIG : DBL_MANT_DIG, &decimal))
        return format_with_libc(value, is_float, out);
    return is_negative + write_decimal(decimal, out + is_negative);
}

int number_format(double value, char *out) {
    return format(value, false, out);
}

int number_format_float(float value, char *out) {
    return format(value, true, out);
}
