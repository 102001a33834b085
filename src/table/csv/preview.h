// The first rows of a text file, from which its dialect is told. Every function is local.
#pragma once

#include "table/cells/cell.h"
#include "table/csv/records.h"

typedef struct {
    int64_t offset;
    int count, used; // fields, and fields up to the last that is not empty
    int filled;      // fields that are not empty
    int malformed_count;
    bool is_comment, is_prose; // it starts with #; its second field starts with a space
    Span *cells;               // trimmed
    CellKind *kinds;
} PreviewRow;

// Declare as `SCOPED(preview_release) Preview preview = {0};`.
typedef struct {
    Separator separator;
    int count;
    PreviewRow *rows;
    int width;   // the commonest number of fields above one, or 1
    int64_t end; // where it stopped
    Arena arena;
} Preview;

// Tries the separators that the options allow, from `start`, and keeps the most regular reading.
Status preview_best(Stream *stream, int64_t start, const CellRules *rules, char delimiter,
                    Preview *preview);

void preview_release(Preview *preview);

static inline bool kind_is_word(CellKind kind) {
    return kind == KIND_WORD || kind == KIND_CODE;
}
