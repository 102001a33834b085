// Two encoded tables, and their cells read back by source column.
#pragma once

#include "mmd/encoded_pair.h"

// Where one column is in the rows of a pair.
typedef struct {
    const SourceColumn *source;
    int code_slot;        // in RowMatrix.codes, or -1 to read a category from its features
    const float *centre;  // or NULL
    double offset, scale; // a number in its own units is offset + scale × its cell
} CellReader;

// `categories_before` counts the sources before this one that are categories.
static inline CellReader cell_reader(const EncodedPair *pair, int index, int categories_before) {
    const SourceColumn *source = &pair->encoder->sources[index];
    CellReader reader = {.source = source, .code_slot = -1, .centre = pair->centre, .scale = 1};
    if (source->type != COLUMN_TEXT) {
        const Feature *feature = &pair->encoder->features[source->first_feature];
        reader.scale = feature->scale;
        reader.offset = feature->offset +
                        (pair->centre ? feature->scale * pair->centre[source->first_feature] : 0);
    } else if (pair->train->code_width > 0 && pair->test->code_width > 0) {
        reader.code_slot = categories_before;
    }
    return reader;
}

// The levels that cell_at tells apart. Without codes, the pooled ones count as one.
static inline int cell_levels(const CellReader *reader) {
    const SourceColumn *source = reader->source;
    return reader->code_slot < 0 ? source->feature_count
                                 : source->levels.count + source->rare.count;
}

static inline bool cell_has(const CellReader *reader, const float *row, int feature) {
    return row[feature] + (reader->centre ? reader->centre[feature] : 0) > 0.5F;
}

// A number as it is encoded, or the number of a level. NaN is missing.
static inline float cell_at(const CellReader *reader, const RowMatrix *table, int64_t own_row) {
    const SourceColumn *source = reader->source;
    if (reader->code_slot >= 0) {
        const float code = matrix_codes(table, own_row, 1)[reader->code_slot];
        return code < 0 ? NAN : code;
    }
    const float *row = matrix_rows(table, own_row, 1);
    if (source->indicator >= 0 && cell_has(reader, row, source->indicator))
        return NAN;
    if (source->type != COLUMN_TEXT)
        return row[source->first_feature];
    for (int level = 0; level < source->feature_count; level++)
        if (cell_has(reader, row, source->first_feature + level))
            return (float)level;
    return NAN;
}
