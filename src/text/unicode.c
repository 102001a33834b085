#include "text/unicode.h"

#include "base/numbers.h"

#include <iconv.h>
#include <pthread.h>
#include <utf8proc.h>
#include <wchar.h>

int utf8_encode(uint32_t code, char *out) {
    const bool is_valid = utf8proc_codepoint_valid((int32_t)code);
    return (int)utf8proc_encode_char(is_valid ? (int32_t)code : 0xfffd, (uint8_t *)out);
}

// The length of the character at the start, or a negative number if there is none.
static int decode(const char *text, int available, int32_t *code) {
    *code = (unsigned char)*text;
    return *code < 0x80 ? 1 : (int)utf8proc_iterate((const uint8_t *)text, available, code);
}

bool utf8_is_valid(Span span) {
    int32_t code;
    for (int at = 0, length; at < span.length; at += length)
        if ((length = decode(span.text + at, span.length - at, &code)) < 0)
            return false;
    return true;
}

static wchar_t windows_1252[256];

// Once, since cells are converted one by one. A byte that has no meaning keeps its number.
static void learn_windows_1252(void) {
    iconv_t converter = iconv_open("WCHAR_T", "CP1252");
    for (int i = 0; i < LENGTH_OF(windows_1252); i++) {
        windows_1252[i] = i;
        iconv(converter, &(char *){&(char){(char)i}}, &(size_t){1},
              &(char *){(char *)&windows_1252[i]}, &(size_t){sizeof(wchar_t)});
    }
    iconv_close(converter);
}

static int32_t from_windows_1252(char byte) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_windows_1252);
    return windows_1252[(unsigned char)byte];
}

int utf8_copy(Span span, char *out) {
    int length = 0;
    if (utf8_is_valid(span))
        memcpy(out, span.text, length = span.length);
    else
        for (int i = 0; i < span.length; i++)
            length += utf8_encode(from_windows_1252(span.text[i]), out + length);
    out[length] = '\0';
    return length;
}

Excerpt excerpt_of(Span span) {
    Excerpt excerpt = {""};
    const bool is_utf8 = utf8_is_valid(span);
    int at = 0, length = 0;
    while (at < span.length && length + 8 <= (int)sizeof excerpt.text) {
        int32_t code = is_utf8 ? 0 : from_windows_1252(span.text[at]);
        at += is_utf8 ? decode(span.text + at, span.length - at, &code) : 1;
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

uint64_t utf8_appearance(const char *text) {
    const utf8proc_option_t plainly =
        UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE | UTF8PROC_IGNORE | UTF8PROC_LUMP;
    uint64_t hash = 0;
    while (*text) {
        int32_t parts[32];
        const int64_t count = utf8proc_decompose_char(next_in_lower_case(&text), parts,
                                                      LENGTH_OF(parts), plainly, NULL);
        for (int i = 0; i < count; i++) {
            const int32_t code = parts[i] == u'“' || parts[i] == u'”' ? '"' : parts[i];
            // Other scripts' marks are vowels or change the sound, so they count.
            const bool is_accent = code >= 0x300 && code < 0x370;
            if (!is_accent && code != ' ' && !(code == '.' && !*text))
                hash = mix_bits(hash + code);
        }
    }
    return hash;
}
