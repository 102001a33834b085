// From a named encoding to UTF-8, by iconv.
#pragma once

#include "base/error.h"
#include "text/span.h"

// What an output needs for so many bytes, with a character that was held back and a terminator.
#define TRANSCODED_ROOM(bytes) (4 * ((bytes) + 2))

// For a message about bytes that are not UTF-8.
#define ENCODING_ADVICE                                                                            \
    "give --encoding with the name of its encoding, such as windows-1252 (Western Europe and the " \
    "Americas), windows-1250 or shift_jis, or save it as UTF-8"

typedef struct Transcoder Transcoder;

// Refuses a name that iconv does not know.
Status transcoder_open(const char *encoding, Transcoder **opened);
void transcoder_close(Transcoder **transcoder);

// Goes on from the last call, and leaves in `text` a character that is cut short. Adds to *length
// what it writes. False at bytes that the encoding does not have.
bool transcode_more(Transcoder *transcoder, Span *text, char *out, int *length);

// Writes a character that was held back, unless `out` is NULL, and returns to the first state.
void transcoder_restart(Transcoder *transcoder, char *out, int *length);

// A whole text, which is terminated. Returns its length, or -1.
int transcode(Transcoder *transcoder, Span text, char *out);
