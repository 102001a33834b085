// Every text that leaves the table module is UTF-8.
#pragma once

#include "text/span.h"

#include <stdint.h>

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// Writes one to four bytes, and returns how many. What is no character becomes U+FFFD.
int utf8_encode(uint32_t code, char *out);

bool utf8_is_valid(Span span);

// Copies UTF-8 as it is, and reads anything else as Windows-1252. `out` needs three bytes for each
// one, and one more to terminate it. Returns the length.
int utf8_copy(Span span, char *out);

// The start of a cell, fit for a one-line message.
typedef struct {
    char text[40];
} Excerpt;

Excerpt excerpt_of(Span span);

// Like strcmp, ignoring case.
int utf8_compare_any_case(const char *a, const char *b);

// A hash that ignores case, accents, spaces, the style of letters, quotes and dashes, and a final
// point.
uint64_t utf8_appearance(const char *text);
