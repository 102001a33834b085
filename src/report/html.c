#include "report/html.h"

#include <utf8proc.h>

// Returns the character's length. A byte that is not UTF-8 is one character, with the code -1.
static int read_character(const char *at, int32_t *code) {
    const int bytes = (int)utf8proc_iterate((const uint8_t *)at, -1, code);
    return bytes > 0 ? bytes : 1;
}

static void put_character(FILE *out, int32_t code, const char *at, int bytes) {
    static const char *const entities[0x80] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    // These would reverse the figures that follow a name.
    const bool changes_direction =
        (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (code < 0 || code == 0x7f || changes_direction)
        fputs("\uFFFD", out);
    else if (code < 0x80 && entities[code])
        fputs(entities[code], out);
    else
        fwrite(code < ' ' ? " " : at, 1, bytes, out);
}

void html_put(FILE *out, const char *text, int max_characters) {
    int64_t length = 0, position = 0;
    int32_t code;
    for (const char *at = text; at && *at; at += read_character(at, &code))
        length++;
    // Of a text that is too long, two thirds come from the start and a third from the end.
    const int64_t cut_from =
        length > max_characters ? max_characters - max_characters / 3 - 1 : length;
    const int64_t cut_to = length - max_characters / 3;
    for (const char *at = text; position < length; position++) {
        const int bytes = read_character(at, &code);
        if (position == cut_from)
            fputs("…", out);
        else if (position < cut_from || position >= cut_to)
            put_character(out, code, at, bytes);
        at += bytes;
    }
}

Escaped html_name(const char *text) {
    Escaped escaped = {"?"};
    FILE *out = fmemopen(escaped.text, sizeof escaped.text, "w+");
    if (out) {
        html_put(out, text, LONGEST_NAME);
        fclose(out);
    }
    return escaped;
}
