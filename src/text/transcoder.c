#include "text/transcoder.h"

#include "text/unicode.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>

Status transcoder_open(const char *encoding, Transcoder **opened) {
    // Python's latin-1 and utf-16-le are latin1 and UTF-16le to every iconv.
    char joined[64] = "";
    for (int i = 0, length = 0; encoding[i] && length + 1 < (int)sizeof joined; i++)
        if (encoding[i] != '-' && encoding[i] != '_')
            joined[length++] = encoding[i];
    char unicode[sizeof joined + 1];
    snprintf(unicode, sizeof unicode, "UTF-%s",
             strcasecmp(joined, "utf8sig") == 0 ? "8" : joined + 3);
    const char *const names[] = {encoding, strncasecmp(joined, "utf", 3) == 0 ? unicode : joined};
    // To iconv, no name is the locale's, and a slash asks it to drop or replace characters.
    const bool is_name =
        (is_letter(encoding[0]) || is_digit(encoding[0])) && !strchr(encoding, '/');
    for (int i = 0; i < 2 && is_name; i++) {
        iconv_t converter = iconv_open("UTF-8", names[i]);
        if ((intptr_t)converter != -1) {
            *opened = converter;
            return STATUS_OK;
        }
        if (errno != EINVAL)
            return FAIL("cannot decode %s: %s", encoding, strerror(errno));
    }
    return REFUSE("--encoding: '%s' is not a known encoding; iconv -l lists the names, such as "
                  "windows-1252, shift_jis and utf-16le",
                  excerpt_of(span_of(encoding)).text);
}

void transcoder_close(Transcoder **transcoder) {
    if (*transcoder)
        iconv_close(*transcoder);
    *transcoder = NULL;
}

bool transcode_more(Transcoder *transcoder, Span *text, char *out, int *length) {
    char *in = (char *)text->text, *end = out ? out + *length : NULL;
    size_t left = text->length, room = 4 * left + 3;
    const bool is_valid =
        iconv(transcoder, &in, &left, &end, &room) != (size_t)-1 || errno == EINVAL;
    *text = (Span){in, (int)left};
    *length = out ? (int)(end - out) : 0;
    return is_valid;
}

void transcoder_restart(Transcoder *transcoder, char *out, int *length) {
    transcode_more(transcoder, &(Span){NULL, 0}, out, length);
}

int transcode(Transcoder *transcoder, Span text, char *out) {
    int length = 0;
    const bool is_valid = transcode_more(transcoder, &text, out, &length) && text.length == 0;
    transcoder_restart(transcoder, out, &length);
    out[length] = '\0';
    return is_valid ? length : -1;
}
