// Where a word such as NA is a level. Parquet and data frames have nulls, so in their columns of
// text it is one, provided that the other table, or the model, can read it in the same way.
#pragma once

#include "table/cells/cell.h"

// A trimmed cell's bit in the sets of MissingWords, or 0.
static inline unsigned word_bit(Span cell) {
    const int word = usual_missing_word(cell);
    return word < 0 ? 0 : 1U << word;
}

bool is_real_word(const CellRules *rules, const Column *column, Span cell);

// For a column whose type and other MissingWords have just been decided.
void words_decide(Column *column);

// Makes two tables read a column's words alike.
void words_pair(Column *a, Column *b);

// A list of the words, or NULL for none. The caller owns the result.
json_t *words_to_json(unsigned words);
unsigned words_from_list(const json_t *list);
