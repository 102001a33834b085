// Counting what a column's cells hold.
#include "table/cells/evidence.h"

#include "table/cells/levels.h"
#include "table/cells/words.h"
#include "text/duration_text.h"
#include "text/plain_number.h"
#include "text/time_text.h"

static bool is_long_code(Span cell) {
    const int sign = cell.text[0] == '-', length = cell.length - sign;
    const char *digits = cell.text + sign;
    if (length > 1 && digits[0] == '0' && is_digit(digits[1]))
        return true;
    return length > 15 && !memchr(digits, '.', length) && !memchr(digits, 'e', length);
}

static void add_word(Evidence *evidence, Span cell) {
    if (evidence->has_several_words)
        return;
    const uint64_t hash = span_hash(cell) | 1;
    evidence->has_several_words = evidence->word_hash != 0 && evidence->word_hash != hash;
    evidence->word_hash = hash;
}

// Such as K1A 0B1, 85123A or 12345-6789, but no number with a unit or a bound: 12 KG, 1500EUR, 5+.
static bool is_loose_code(Span cell) {
    int digits = 0, leading = 0, letters = 0;
    for (int i = 0; i < cell.length; i++) {
        const char letter = cell.text[i];
        const bool is_capital = letter >= 'A' && letter <= 'Z';
        if (!is_digit(letter) && !is_capital && (i == 0 || !letter || !strchr("-./_ ", letter)))
            return false;
        leading += is_digit(letter) && leading == i;
        digits += is_digit(letter);
        letters += is_capital;
    }
    if (leading == 0)
        return digits > 0;
    return leading >= 4 && (digits > leading ? cell.text[leading] != '.'
                                             : letters == 1 && cell.length == leading + 1);
}

static CellKind tell_word_apart(Evidence *evidence, const CellRules *rules, Span cell) {
    if (cell_is_mark(rules, cell))
        return KIND_MARK;
    double seconds;
    const DurationForm form = is_digit(cell.text[cell.text[0] == '-' && cell.length > 1])
                                  ? duration_parse(cell, &seconds)
                                  : DURATION_NONE;
    evidence->has_vague_duration |= form == DURATION_VAGUE;
    evidence->has_other_word |= form == DURATION_NONE;
    evidence->has_bound |=
        (cell.text[0] == '<' || cell.text[0] == '>') && is_digit(cell.text[cell.length - 1]);
    const bool is_code = is_loose_code(cell);
    evidence->has_loose_code |= is_code;
    return is_code ? KIND_CODE : KIND_WORD;
}

static void add_time(Evidence *evidence, Span cell) {
    double seconds;
    evidence->has_date = evidence->has_date || duration_parse(cell, &seconds) != DURATION_CLOCK;
    evidence->has_day = evidence->has_day || !period_parse(cell, &seconds);
}

CellKind evidence_add(Evidence *evidence, const CellRules *rules, int64_t row, Span cell) {
    const Span trimmed = span_trim(cell);
    bool is_plain;
    CellKind kind = cell_kind(rules, trimmed, &is_plain);
    if (kind == KIND_MISSING) {
        evidence->has_missing_word |= trimmed.length > 0;
        if (word_bit(trimmed) && !is_listed(rules->options.missing_words, trimmed))
            evidence->usual_words |= word_bit(trimmed), evidence->missing_by_word++;
        return kind;
    }
    if (kind == KIND_WORD)
        kind = tell_word_apart(evidence, rules, trimmed);
    else if (kind_is_number(kind))
        evidence->longest_number = (int)max_i64(evidence->longest_number, trimmed.length);
    else if (kind < KIND_DURATION)
        add_time(evidence, trimmed);
    if (evidence->counts[kind]++ == 0) {
        evidence->firsts[kind].row = row;
        evidence->firsts[kind].cell = excerpt_of(trimmed);
    }
    if (is_plain) {
        evidence->has_long_code |= is_long_code(trimmed);
        for (int i = 0; i < trimmed.length; i++)
            evidence->has_exponent |= is_letter(trimmed.text[i]); // or it is infinite
    } else {
        evidence->has_local_number |= kind_is_number(kind);
        if (kind == KIND_CODE || kind == KIND_WORD)
            add_word(evidence, trimmed);
        if (rules->has_no_missing_words)
            evidence->usual_words |= word_bit(trimmed);
    }
    evidence->longest = (int)max_i64(cell.length, evidence->longest);
    return kind;
}

// False for a cell that needs more than counting.
static bool count_plain_number(Evidence *evidence, const CellRules *rules, Span padded) {
    const Span cell = span_trim(padded);
    PlainNumber n;
    if (!plain_number_scan(cell, &n) || n.whole_digits > 15 ||
        (rules->options.missing_words.count > 0 && cell_is_missing(rules, cell)))
        return false;
    const bool starts_with_zero = n.digits[0] == '0',
               has_point = n.whole_digits + n.is_negative < cell.length;
    const int could_be_thousands = (n.places == 3) & (n.whole_digits <= 3) & !starts_with_zero;
    const int kind = has_point * KIND_POINT + could_be_thousands * (KIND_UNSURE_POINT - KIND_POINT);
    if (evidence->counts[kind] == 0 || padded.length > evidence->longest ||
        cell.length > evidence->longest_number)
        return false;
    evidence->counts[kind]++;
    evidence->has_long_code |= starts_with_zero & (n.whole_digits > 1);
    return true;
}

void evidence_add_row(Evidence *evidence, const CellRules *rules, int64_t row, const Span *cells,
                      int count) {
    for (int c = 0; c < count; c++)
        if (!count_plain_number(&evidence[c], rules, cells[c]))
            evidence_add(&evidence[c], rules, row, cells[c]);
}

static void merge(const Evidence *from, Evidence *into) {
    into->longest = (int)max_i64(into->longest, from->longest);
    into->longest_number = (int)max_i64(into->longest_number, from->longest_number);
    into->has_date |= from->has_date;
    into->has_day |= from->has_day;
    into->has_vague_duration |= from->has_vague_duration;
    into->has_other_word |= from->has_other_word;
    into->has_loose_code |= from->has_loose_code;
    into->has_bound |= from->has_bound;
    into->has_long_code |= from->has_long_code;
    into->has_missing_word |= from->has_missing_word;
    into->has_exponent |= from->has_exponent;
    into->usual_words |= from->usual_words;
    into->missing_by_word += from->missing_by_word;
    into->has_local_number |= from->has_local_number;
    into->has_several_words |= from->has_several_words || (from->word_hash && into->word_hash &&
                                                           from->word_hash != into->word_hash);
    into->word_hash |= from->word_hash;
    for (int kind = 0; kind < KIND_MISSING; kind++) {
        if (from->counts[kind] > 0 &&
            (into->counts[kind] == 0 || from->firsts[kind].row < into->firsts[kind].row))
            into->firsts[kind] = from->firsts[kind];
        into->counts[kind] += from->counts[kind];
    }
}

void evidence_append(Evidence *evidence, const Evidence *later, int64_t first_row) {
    Evidence moved = *later;
    for (int kind = 0; kind < KIND_MISSING; kind++)
        moved.firsts[kind].row += first_row;
    merge(&moved, evidence);
}

static void merge_lists(void *from, void *into, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++)
        merge((const Evidence *)from + i, (Evidence *)into + i);
}

void evidence_pool(Comm comm, Evidence *evidence, int count, int64_t first_row) {
    for (int i = 0; i < count; i++)
        for (int kind = 0; kind < KIND_MISSING; kind++)
            evidence[i].firsts[kind].row += first_row;
    comm_merge_all(comm, evidence, count, sizeof *evidence, merge_lists);
}
