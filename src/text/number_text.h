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
    static const uint64_t powers[] = {1,
                                      5,
                                      25,
                                      125,
                                      625,
                                      3125,
                                      15625,
                                      78125,
                                      390625,
                                      1953125,
                                      9765625,
                                      48828125,
                                      244140625,
                                      1220703125,
                                      6103515625,
                                      30517578125,
                                      152587890625,
                                      762939453125,
                                      3814697265625,
                                      19073486328125,
                                      95367431640625,
                                      476837158203125,
                                      2384185791015625,
                                      11920928955078125,
                                      59604644775390625,
                                      298023223876953125,
                                      1490116119384765625,
                                      7450580596923828125};
    return powers[exponent];
}
