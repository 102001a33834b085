// The first rows of a text file, from which its dialect is told. Every function is local.
#pragma once

#include "table/cells/cell.h"
#include "table/csv/records.h"
#include "table/reading.h"

typedef struct {
    int64_t offset;
    int number;      // of records before it, counting those of bare delimiters
    int count, used; // fields, and fields up to the last that is not empty
    int filled;      // fields that are not empty
    int malformed_count;
    bool is_comment, is_prose; // it starts with #; its second field starts with a space
    bool has_quoted_label;     // as R writes it: its first field is quoted, and two others are not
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

// The row that holds most of a model's column names, or -1. Names that are numbers could be data,
// so they count only in the row `usual`.
int preview_find_names(const Preview *preview, const Reading *known, int usual);

// Whether a cell is several numbers that spaces set in columns.
bool holds_aligned_numbers(Span cell);

void preview_release(Preview *preview);

static inline bool kind_is_word(CellKind kind) {
    return kind == KIND_WORD || kind == KIND_CODE;
}

static inline bool row_has_word(const PreviewRow *row) {
    for (int k = 0; k < row->count; k++)
        if (kind_is_word(row->kinds[k]))
            return true;
    return false;
}
