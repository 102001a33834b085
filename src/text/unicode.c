#include "text/unicode.h"

#include "base/numbers.h"

static bool is_character(uint32_t code) {
    return code < 0xd800 || (code >= 0xe000 && code < 0x110000);
}

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

int utf8_encode(uint32_t code, char *out) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    code = is_character(code) ? code : 0xfffd;
    const int length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (int i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[length] | code);
    return length;
}

// The length of the character at the start, or 0 if there is none.
static int decode(const char *text, int available, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)text[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    const int length = lead >= 0xf8   ? 0
                       : lead >= 0xf0 ? 4
                       : lead >= 0xe0 ? 3
                       : lead >= 0xc0 ? 2
                                      : 0;
    if (length == 0 || length > available)
        return 0;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (!is_continuation(text[i]))
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    return *code >= smallest[length] && is_character(*code) ? length : 0;
}

bool utf8_is_valid(Span span) {
    uint32_t code;
    for (int at = 0, length; at < span.length; at += length) {
        length = decode(span.text + at, span.length - at, &code);
        if (length == 0)
            return false;
    }
    return true;
}

// Windows-1252 differs from Latin-1 only from 0x80 to 0x9f.
static uint32_t from_windows_1252(unsigned char byte) {
    static const uint16_t codes[] = {0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021,
                                     0x2c6,  0x2030, 0x160,  0x2039, 0x152,  0x8d,   0x17d,  0x8f,
                                     0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                     0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

int utf8_copy(Span span, char *out) {
    int length = 0;
    if (utf8_is_valid(span))
        memcpy(out, span.text, length = span.length);
    else
        for (int i = 0; i < span.length; i++)
            length += utf8_encode(from_windows_1252((unsigned char)span.text[i]), out + length);
    out[length] = '\0';
    return length;
}

Excerpt excerpt_of(Span span) {
    Excerpt excerpt = {""};
    const bool is_utf8 = utf8_is_valid(span);
    int at = 0, length = 0;
    while (at < span.length && length + 8 <= (int)sizeof excerpt.text) {
        uint32_t code = from_windows_1252((unsigned char)span.text[at]);
        at += is_utf8 ? decode(span.text + at, span.length - at, &code) : 1;
        const bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
        length += utf8_encode(is_control ? ' ' : code, excerpt.text + length);
    }
    if (at < span.length)
        memcpy(excerpt.text + length, "...", 4);
    return excerpt;
}

static uint32_t next_in_lower_case(const char **text) {
    uint32_t code;
    *text += max_i64(decode(*text, 4, &code), 1);
    if ((code >= 'A' && code <= 'Z') || (code >= 0xc0 && code <= 0xde && code != 0xd7) ||
        (code >= 0x391 && code <= 0x3ab) || (code >= 0x410 && code <= 0x42f))
        return code + 32;
    return code >= 0x400 && code < 0x410 ? code + 80 : code;
}

int utf8_compare_any_case(const char *a, const char *b) {
    for (;;) {
        const uint32_t first = next_in_lower_case(&a), second = next_in_lower_case(&b);
        if (first != second || first == 0)
            return (first > second) - (first < second);
    }
}

uint64_t utf8_appearance(const char *text) {
    // The letters under the accents from U+00C0 on.
    static const char bases[] = "aaaaaa ceeeeiiii nooooo  uuuuy  aaaaaa ceeeeiiii nooooo  uuuuy y"
                                "aaaaaaccccccccdd  eeeeeeeeeegggggggghh  iiiiiiiii   jjkk llllll "
                                "   nnnnnn   oooooo  rrrrrrsssssssstttt  uuuuuuuuuuuuwwyyyzzzzzz ";
    uint64_t hash = 0;
    while (*text) {
        uint32_t code = next_in_lower_case(&text);
        if (code > 0xff00 && code < 0xff5f) // the full-width forms of ASCII
            code = code - 0xfee0 + (code > 0xff20 && code < 0xff3b ? 32 : 0);
        if (code >= 0xc0 && code < 0x180 && bases[code - 0xc0] != ' ')
            code = (uint32_t)bases[code - 0xc0];
        if (code >= 0x2010 && code <= 0x201d) // dashes and curly quotes
            code = code < 0x2018 ? '-' : code < 0x201c ? '\'' : '"';
        const bool is_accent = code >= 0x300 && code < 0x370;
        const bool is_space = code == ' ' || code == 0xa0 || code == 0x200b || code == 0xfeff;
        if (!is_accent && !is_space && !(code == '.' && !*text))
            hash = mix_bits(hash + code);
    }
    return hash;
}
