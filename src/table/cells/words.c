#include "table/cells/words.h"

#include "table/reading.h"

bool is_real_word(const CellRules *rules, const Column *column, Span cell) {
    return column->words.real && column->words.real & word_bit(cell) &&
           !is_listed(rules->options.missing_words, cell);
}

static void keep_words(Column *column, unsigned real) {
    enum { LONGEST_WORD = 16 };
    column->words.real = real & column->words.seen;
    if (column->words.real)
        column->longest = (int)max_i64(column->longest, LONGEST_WORD);
    if (!column->words.is_all)
        return;
    column->is_empty = !column->words.real;
    if (!column->known)
        column->type = column->is_empty ? COLUMN_NUMBER : COLUMN_TEXT;
    column->needs_text = column->type != COLUMN_NUMBER;
}

static bool may_be_text(const Column *column) {
    return column->type == COLUMN_TEXT || column->is_empty;
}

void words_decide(Column *column) {
    keep_words(column, column->known                                    ? column->known->real_words
                       : column->words.has_nulls && may_be_text(column) ? ~0U
                                                                        : 0);
}

// A text file that has the same word means the same by it, unless it also writes its nulls so.
static unsigned shared_words(MissingWords typed, MissingWords text) {
    const unsigned shared = typed.real & text.seen;
    const bool shows_nulls = text.has_blanks || text.seen != shared;
    return shows_nulls || (!typed.has_blanks && typed.real == shared) ? shared : 0;
}

void words_pair(Column *a, Column *b) {
    if (!a->words.real && !b->words.real)
        return;
    if (a->words.has_nulls && b->words.has_nulls && may_be_text(a) && may_be_text(b))
        return;
    const unsigned shared =
        a->words.real ? shared_words(a->words, b->words) : shared_words(b->words, a->words);
    keep_words(a, shared);
    keep_words(b, shared);
}

json_t *words_to_json(unsigned words) {
    json_t *list = words ? json_array() : NULL;
    for (int i = 0; usual_missing_words[i]; i++)
        if (words >> i & 1)
            json_array_append_new(list, json_string(usual_missing_words[i]));
    return list;
}

unsigned words_from_list(const json_t *list) {
    unsigned words = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            words |= word_bit(span_of(json_string_value(json_array_get(list, i))));
    return words;
}
