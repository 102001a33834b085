// Every text that leaves the table module is UTF-8.
#pragma once

#include "text/span.h"

#include <stdint.h>

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// Writes one to four bytes, and returns how many. What is no character becomes U+FFFD.
int utf8_encode(uint32_t code, char *out);

// The bytes before the first that belongs to no whole character.
int utf8_valid_length(Span span);

static inline bool utf8_is_valid(Span span) {
    return utf8_valid_length(span) == span.length;
}

// The start of a cell, fit for a one-line message.
typedef struct {
    char text[40];
} Excerpt;

Excerpt excerpt_of(Span span);

// Like strcmp, ignoring case.
int utf8_compare_any_case(const char *a, const char *b);
