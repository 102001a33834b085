// Most cells are [-] digits [. digits]. They are checked and read many bytes at a time, with no
// branch on their length or on where the point is.
#pragma once

#include "text/number_text.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

// This many bytes after a span must be readable.
enum { PLAIN_NUMBER_PADDING = 32 };

typedef struct {
    const char *digits;
    int whole_digits, places;
    bool is_negative;
} PlainNumber;

// A bit for each of 32 bytes.
static inline uint32_t digit_bits(const char *text) {
    uint32_t bits = 0;
#if defined(__SSE2__)
    for (int half = 0; half < 32; half += 16) {
        const __m128i values =
            _mm_sub_epi8(_mm_loadu_si128((const __m128i *)(text + half)), _mm_set1_epi8('0'));
        const __m128i digits = _mm_cmpeq_epi8(_mm_min_epu8(values, _mm_set1_epi8(9)), values);
        bits |= (uint32_t)_mm_movemask_epi8(digits) << half;
    }
#else
    for (int i = 0; i < 32; i++)
        bits |= (uint32_t)is_digit(text[i]) << i;
#endif
    return bits;
}

static inline bool plain_number_scan(Span span, PlainNumber *number) {
    if (span.length < 1 || span.length > 31)
        return false;
    const bool is_negative = span.text[0] == '-';
    const uint32_t end = 1U << span.length;
    const uint32_t others = ~(digit_bits(span.text) | is_negative) & (end - 1);
    const int point = __builtin_ctz(others | end), has_point = others != 0;
    *number = (PlainNumber){span.text + is_negative, point - is_negative,
                            span.length - point - has_point, is_negative};
    return (point > is_negative) & ((others & (others - 1)) == 0) &
           ((span.text[point] == '.') | !has_point);
}

// The value of up to eight digits: neighbours are joined into pairs, fours and eights.
static inline uint64_t read_digits(const char *text, int count) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
    word = (word << (32 - 4 * count) << (32 - 4 * count)) & 0x0f0f0f0f0f0f0f0f;
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return word * (10000ULL << 32 | 1) >> 32;
}

// False for a number with too many digits, which number_parse can read.
static inline bool plain_number_read(Span span, double *value) {
    static const int64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    static const double signs[] = {1, -1};
    PlainNumber n;
    if (!plain_number_scan(span, &n) || n.whole_digits > 8)
        return false;
    uint64_t digits = read_digits(n.digits, n.whole_digits);
    const char *fraction = n.digits + n.whole_digits + 1;
    if (n.places == 0) {
        *value = signs[n.is_negative] * (double)(int64_t)digits;
    } else if (n.places < 8) {
        digits = digits * tens[n.places] + read_digits(fraction, n.places);
        *value = signs[n.is_negative] * (double)(int64_t)digits / (double)tens[n.places];
    } else if (n.places + (digits > 0 ? n.whole_digits : 0) <= 19) {
        const int middle = n.places < 16 ? n.places - 8 : 8, last = n.places - 8 - middle;
        digits = digits * tens[8] + read_digits(fraction, 8);
        digits = digits * tens[middle] + read_digits(fraction + 8, middle);
        digits = digits * tens[last] + read_digits(fraction + 16, last);
        *value = signs[n.is_negative] * (digits > 0 ? number_divide(digits, n.places) : 0);
    } else {
        return false;
    }
    return true;
}
