#include "report/html.h"

#include "text/span.h"

#include <string.h>
#include <utf8proc.h>

// Returns the character's length. A byte that is not UTF-8 is one character, with the code -1.
static int read_character(const char *at, int32_t *code) {
    const int bytes = (int)utf8proc_iterate((const uint8_t *)at, -1, code);
    return bytes > 0 ? bytes : 1;
}

// NULL for a character that is safe as it is.
static const char *replacement_for(int32_t code) {
    static const char *const entities[0x80] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    // These would reverse the figures that follow a name.
    const bool changes_direction =
        (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (code < 0 || code == 0x7f || changes_direction)
        return "\uFFFD";
    return code < ' ' ? " " : code < 0x80 ? entities[code] : NULL;
}

// Hands out the escaped text a character at a time, with "…" for those from cut_from to cut_to.
typedef struct {
    const char *at;
    int64_t position, cut_from, cut_to;
} Escaper;

static Escaper escaper_of(const char *text, int max_characters) {
    Escaper escaper = {.at = text ? text : "", .cut_from = -1};
    int64_t length = 0;
    int32_t code;
    for (const char *at = escaper.at; *at; at += read_character(at, &code))
        length++;
    if (length > max_characters) {
        escaper.cut_to = length - max_characters / 3;
        escaper.cut_from = max_characters - max_characters / 3 - 1;
    }
    return escaper;
}

static Span next_piece(Escaper *escaper) {
    int32_t code;
    if (escaper->position == escaper->cut_from) {
        for (; escaper->position < escaper->cut_to; escaper->position++)
            escaper->at += read_character(escaper->at, &code);
        return span_of("…");
    }
    const Span character = {.text = escaper->at, .length = read_character(escaper->at, &code)};
    escaper->at += character.length;
    escaper->position++;
    return replacement_for(code) ? span_of(replacement_for(code)) : character;
}

void html_put(FILE *out, const char *text, int max_characters) {
    for (Escaper escaper = escaper_of(text, max_characters); *escaper.at;) {
        const Span piece = next_piece(&escaper);
        fwrite(piece.text, 1, piece.length, out);
    }
}

Escaped html_name(const char *text) {
    Escaped escaped = {""};
    char *end = escaped.text;
    for (Escaper escaper = escaper_of(text, LONGEST_NAME); *escaper.at;) {
        const Span piece = next_piece(&escaper);
        end = mempcpy(end, piece.text, piece.length);
    }
    return escaped;
}
