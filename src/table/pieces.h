// One table from pieces that each have a schema: part files, or the frames that ranks hold.
#pragma once

#include "table/reader.h"

// Collective. Gives the table the names, image shape, rules and layout of `model`, which only
// `root` has, and room for `spare` more columns. The caller then settles the names.
Status pieces_copy_columns(Table *table, const Table *model, int root, int spare);

// Local. Finds each of the table's first `count` columns in the piece, and refuses a piece that has
// others or fewer than `model_name` has. Only an index may be absent, and is then -1.
Status pieces_match(const Table *table, int count, const Table *piece, const char *model_name,
                    int *columns);

// What the pieces hold in one column. Starts zeroed; ranks pool the maximum of each field.
typedef struct {
    int has_type[COLUMN_TEXT + 1]; // some piece stores values of that type
    int has_evidence;              // some piece stores text, and has read all of it
    int pending, is_nested, needs_text, exceeds_half, exceeds_float, longest;
    int is_category, has_nulls;
    int stored_hash, stored_hash_negated; // they match if all pieces have one StoredType
} ColumnTraits;

// Local.
void traits_add(ColumnTraits *traits, const Column *column);

// Collective. Types the table's columns. Where the pieces disagree, the type is left pending, to be
// found from the text of the cells as it would be in one CSV file. `has_evidence` stays set only
// for the columns that the pieces' evidence decides alone.
void traits_pool(Table *table, ColumnTraits *traits);
