// Which of a text file's first rows are titles, and which name the columns.
#pragma once

#include "table/csv/preview.h"

typedef struct {
    int row;                // of the preview; those above it are titles
    HeaderChoice has_names; // HEADER_AUTO when that cannot be told
    int lines;              // 1, unless an option or a model says more
    bool lacks_first_name;  // as R writes it, above a column of row labels
    bool lacks_a_name;      // and it cannot be told whether that is the first
    bool is_comment_marked; // its first field is the # of numpy.savetxt
    bool is_unlike_data;    // so a later row that equals it is a repeat of it
    int likely_lines;       // above 1 when the next rows are too like a header to pass as data
    bool holds_data;        // the second of several lines looks like any row below it
} Header;

// Local. The preview has rows.
Status header_find(const Preview *preview, const ReadOptions *options, Header *header);
