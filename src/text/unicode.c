#include "text/unicode.h"

#include "base/numbers.h"

#include <utf8proc.h>

int utf8_encode(uint32_t code, char *out) {
    const bool is_valid = utf8proc_codepoint_valid((int32_t)code);
    return (int)utf8proc_encode_char(is_valid ? (int32_t)code : 0xfffd, (uint8_t *)out);
}

// The length of the character at the start, or a negative number if there is none.
static int decode(const char *text, int available, int32_t *code) {
    *code = (unsigned char)*text;
    return *code < 0x80 ? 1 : (int)utf8proc_iterate((const uint8_t *)text, available, code);
}

static bool is_ascii(const char *text, int words) {
    uint64_t bits = 0;
    for (int i = 0; i < words; i++) {
        uint64_t word;
        memcpy(&word, text + i * sizeof word, sizeof word);
        bits |= word;
    }
    return (bits & 0x8080808080808080) == 0;
}

int utf8_valid_length(Span span) {
    int at = 0;
    while (at < span.length) {
        while (span.length - at >= 64 && is_ascii(span.text + at, 8))
            at += 64;
        while (span.length - at >= 8 && is_ascii(span.text + at, 1))
            at += 8;
        int32_t code;
        for (int end = (int)min_i64(at + 8, span.length), length; at < end; at += length)
            if ((length = decode(span.text + at, span.length - at, &code)) < 0)
                return at;
    }
    return at;
}

Excerpt excerpt_of(Span span) {
    Excerpt excerpt = {""};
    int at = 0, length = 0;
    while (at < span.length && length + 8 <= (int)sizeof excerpt.text) {
        int32_t code;
        const int size = decode(span.text + at, span.length - at, &code);
        at += size < 0 ? 1 : size;
        code = size < 0 ? 0xfffd : code;
        const bool is_control = utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
        length += utf8_encode(is_control ? ' ' : code, excerpt.text + length);
    }
    if (at < span.length)
        memcpy(excerpt.text + length, "...", 4);
    return excerpt;
}

static int32_t next_in_lower_case(const char **text) {
    int32_t code;
    const int length = decode(*text, -1, &code);
    *text += max_i64(length, 1);
    return utf8proc_tolower(length > 0 ? code : (unsigned char)(*text)[-1]);
}

int utf8_compare_any_case(const char *a, const char *b) {
    for (;;) {
        const int32_t first = next_in_lower_case(&a), second = next_in_lower_case(&b);
        if (first != second || first == 0)
            return (first > second) - (first < second);
    }
}
