// Most numbers in a file have at most eight characters after their sign. They are read as one
// word, with no branch on their length or on where the point is.
#pragma once

#include "table/span.h"

#include <stdint.h>

enum { SHORT_NUMBER_PADDING = 9 };

typedef struct {
    uint64_t digits; // one in each byte, the last in the highest
    int places;      // after the point
    int whole_digits;
    bool is_negative, starts_with_zero;
} ShortNumber;

// For [-] digits [. digits]. SHORT_NUMBER_PADDING bytes from the span's start must be readable.
static inline bool short_number_read(Span span, ShortNumber *number) {
    const bool is_negative = span.text[0] == '-';
    const int length = span.length - is_negative;
    if (length < 1 || length > 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return false;
    uint64_t word;
    memcpy(&word, span.text + is_negative, sizeof word);
    const uint64_t first = (word & 0xff) - '0';
    word = (word ^ 0x3030303030303030) << (64 - 8 * length);
    // The lowest bit of each byte that is not a digit.
    const uint64_t others = ((word | (word + 0x7676767676767676)) >> 7) & 0x0101010101010101;
    const uint64_t point = others & -others, has_point = point != 0;
    const uint64_t before = point - has_point, after = ~(before | point * 0xff);
    const int places = 7 - __builtin_ctzll(point | 1ULL << 56) / 8;
    *number = (ShortNumber){(word & before) << 8 | (word & after), places,
                            length - places - (int)has_point, is_negative, first == 0};
    return (first < 10) & (others == point) & ((word & point * 0xff) == point * ('.' ^ '0')) &
           (point >> 56 == 0);
}

static inline double short_number_value(ShortNumber number) {
    static const double divisors[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                          {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
    uint64_t whole = number.digits;
    whole = (whole * 10 + (whole >> 8)) & 0x00ff00ff00ff00ff;
    whole = (whole * 100 + (whole >> 16)) & 0x0000ffff0000ffff;
    whole = (whole * 10000 + (whole >> 32)) & 0xffffffff;
    return (double)(int64_t)whole / divisors[number.is_negative][number.places];
}
