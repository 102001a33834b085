#include "report/html.h"

#include <math.h>
#include <string.h>

// The length of the UTF-8 character at `at`, or 1 for a stray byte.
static int character_bytes(const char *at) {
    const unsigned char lead = *at;
    const int length = lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 1;
    return length;
}

// U+202A to U+202E and U+2066 to U+2069 would reverse the figures that follow a name.
static bool changes_direction(const unsigned char *at) {
    return at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
                             (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
}

static const char *replacement_for(const char *at, int bytes) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    const unsigned char lead = *at;
    const char *found = strchr(special, *at);
    if (found)
        return entities[found - special];
    if (lead < ' ')
        return " ";
    const bool is_unfit = bytes == 1 ? lead >= 0x7f : changes_direction((const unsigned char *)at);
    return is_unfit ? "\uFFFD" : NULL;
}

// Hands out the escaped text a character at a time.
typedef struct {
    const char *at;
    int64_t position, cut_from, cut_to;
} Reader;

static Reader reader_of(const char *text, int max) {
    Reader reader = {text ? text : "", 0, -1, -1};
    int64_t length = 0;
    for (const char *at = reader.at; *at; at += character_bytes(at))
        length++;
    if (length > max) {
        reader.cut_to = length - max / 3;
        reader.cut_from = max - max / 3 - 1;
    }
    return reader;
}

static int next_piece(Reader *reader, const char **piece) {
    if (reader->position == reader->cut_from) {
        for (; reader->position < reader->cut_to; reader->position++)
            reader->at += character_bytes(reader->at);
        *piece = "…";
        return (int)strlen(*piece);
    }
    const int bytes = character_bytes(reader->at);
    const char *replacement = replacement_for(reader->at, bytes);
    *piece = replacement ? replacement : reader->at;
    reader->at += bytes;
    reader->position++;
    return replacement ? (int)strlen(replacement) : bytes;
}

void html_put(FILE *out, const char *text, int max) {
    for (Reader reader = reader_of(text, max); *reader.at;) {
        const char *piece;
        const int bytes = next_piece(&reader, &piece);
        fwrite(piece, 1, bytes, out);
    }
}

Escaped html_name(const char *text) {
    Escaped escaped = {""};
    char *end = escaped.text;
    for (Reader reader = reader_of(text, LONGEST_NAME); *reader.at;) {
        const char *piece;
        const int bytes = next_piece(&reader, &piece);
        end = mempcpy(end, piece, bytes);
    }
    return escaped;
}

ShortText text_figure(double value) {
    ShortText out = {"–"};
    if (fabs(value) >= 999.5 && fabs(value) < 1e12)
        return text_count(llrint(value));
    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.3g", value + 0.0);
    return out;
}

ShortText text_percent(double share) {
    ShortText out = {"–"};
    const double percent = 100 * share;
    if (percent >= 9.95)
        snprintf(out.text, sizeof out.text, "%.*f%%", percent > 99.5 && percent < 99.95,
                 fmin(percent, 1e9));
    else if (isfinite(percent))
        snprintf(out.text, sizeof out.text, "%.2g%%", round(1e3 * percent) / 1e3 + 0.0);
    return out;
}
