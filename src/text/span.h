// A piece of text that is not terminated.
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *text;
    int length;
} Span;

static inline Span span_of(const char *text) {
    return (Span){text, (int)strlen(text)};
}

static inline bool is_digit(char letter) {
    return (unsigned char)(letter - '0') < 10;
}

static inline bool is_letter(char letter) {
    return (unsigned char)((letter | 32) - 'a') < 26;
}

static inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

static inline bool span_equals(Span a, Span b) {
    return a.length == b.length && memcmp(a.text, b.text, b.length) == 0;
}

static inline bool span_is(Span span, const char *word) {
    return span_equals(span, span_of(word));
}

static inline bool span_is_any_case(Span span, const char *word) {
    return strlen(word) == (size_t)span.length && strncasecmp(span.text, word, span.length) == 0;
}

// These remove a word from one end, if it is there.
static inline bool span_take(Span *span, const char *word) {
    const int length = (int)strlen(word);
    if (span->length < length || memcmp(span->text, word, length) != 0)
        return false;
    *span = (Span){span->text + length, span->length - length};
    return true;
}

static inline bool span_take_last(Span *span, const char *word) {
    const int length = (int)strlen(word);
    if (span->length < length || memcmp(span->text + span->length - length, word, length) != 0)
        return false;
    span->length -= length;
    return true;
}

// Without blanks or no-break spaces at its ends.
static inline Span span_trim(Span span) {
    if (span.length > 0 && (signed char)span.text[0] > ' ' &&
        (signed char)span.text[span.length - 1] > ' ')
        return span;
    while (span_take(&span, " ") || span_take(&span, "\t") || span_take(&span, "\xc2\xa0")) {
    }
    while (span_take_last(&span, " ") || span_take_last(&span, "\t") ||
           span_take_last(&span, "\xc2\xa0")) {
    }
    return span;
}
