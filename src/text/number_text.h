// Numbers to and from text, correctly rounded.
#pragma once

#include "text/span.h"

#include <stdint.h>

enum { NUMBER_TEXT_SIZE = 32, LONGEST_NUMBER = 400 };

// The whole span as [sign] digits [. digits] [e [sign] digits].
bool number_parse(Span span, double *value);

// digits / 10^power, rounded once, for digits above 0 and a power up to 27.
double number_divide(uint64_t digits, int power);

// Also as people write them: 1,234.5 or 1.234,5, 1 234, $5, (5), 5%, inf.
bool number_parse_local(Span span, bool decimal_comma, double *value);

// The shortest text that reads back as the same value. They terminate it and return its length.
int number_format(double value, char *out);
int number_format_float(float value, char *out);
int number_format_integer(int64_t value, char *out);

// Up to the 27th, the last that fits in 63 bits.
static inline uint64_t power_of_five(int exponent) {
    static const uint64_t ones[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const uint64_t eights[] = {1, 390625, 152587890625, 59604644775390625};
    return ones[exponent & 7] * eights[exponent >> 3];
}
