// Splits delimited text into records and fields. Every function is local.
//
// A record ends at LF, CR or CRLF outside quotes. A quote is special only at the start of a field,
// after any padding; inside, a quote is doubled, or else follows a backslash.
#pragma once

#include "table/stream.h"
#include "text/span.h"

// For a file of one column: no field can hold it.
#define NO_DELIMITER '\n'

typedef struct {
    char delimiter;
    bool merges_blanks; // any run of spaces and tabs is one delimiter
} Separator;

// Start with {stream, separator}.
typedef struct {
    Stream *stream;
    Separator separator;

    // The current record, valid until the next call. No fields means that the text has ended.
    int64_t offset;
    int count;
    Span *fields;                      // 32 more bytes can be read after each
    int quoted_count, malformed_count; // a malformed field has text after its closing quote
    bool is_faulty;

    int64_t start, size, position; // the buffer holds [start, start + size) of the stream
    int64_t capacity;
    char *buffer;
    int field_capacity;
    char *escapes; // for each field: the character that precedes a quote in it, or 0
} Records;

void records_seek(Records *records, int64_t offset);

// Passes line ends, and gives the offset of the next record, or the stream's size.
Status records_peek(Records *records, int64_t *offset);

// Passes the rest of a line and its end, whatever quotes it holds.
Status records_skip_line(Records *records);

Status records_next(Records *records);

// Padding is part of a field only inside its quotes.
static inline Span records_unpadded(const Records *records, Span field) {
    const bool is_quoted =
        field.length > 0 && field.text > records->buffer && field.text[-1] == '"';
    return is_quoted ? field : span_trim(field);
}

// With the blanks before it, which the splitting may have passed.
static inline Span records_padded(const Records *records, Span field) {
    while (field.length > 0 && field.text > records->buffer && !records->separator.merges_blanks &&
           is_blank(field.text[-1]) && field.text[-1] != records->separator.delimiter)
        field.text--, field.length++;
    return field;
}

// Also without the line breaks that quotes let a field hold.
static inline Span without_white_space(Span field) {
    field = span_trim(field);
    while (span_take(&field, "\n") || span_take(&field, "\r"))
        field = span_trim(field);
    return field;
}

// Whether the record is an empty row: blanks and delimiters only.
bool records_is_blank(const Records *records);

// Refuses the current record. Counting lines is slow, so the place is added by records_locate,
// once the fault is known to be real.
#define RECORD_FAULT(records, ...) ((records)->is_faulty = true, REFUSE(__VA_ARGS__))
Status records_locate(const Records *records, Status status);

void records_release(Records *records);
