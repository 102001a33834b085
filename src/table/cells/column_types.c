// From the evidence to each column's type.
#include "table/cells/evidence.h"

#include "table/cells/words.h"
#include "table/reading.h"
#include "text/number_text.h"

// Sets of kinds.
#define BIT(kind) (1U << (kind))
enum {
    NUMBERS = BIT(KIND_TIME) - 1,
    TIMES = BIT(KIND_DURATION) - BIT(KIND_TIME),
    EVERYTHING = BIT(KIND_MARK) - 1, // that is a value among numbers
};

static int64_t count_of(const Evidence *evidence, unsigned kinds) {
    int64_t count = 0;
    for (int kind = 0; kind < KIND_MISSING; kind++)
        count += kinds & BIT(kind) ? evidence->counts[kind] : 0;
    return count;
}

// The kinds that occur in the columns that hold nothing but `family`.
static unsigned kinds_in_file(const Evidence *evidence, int count, unsigned family) {
    unsigned kinds = 0;
    for (int i = 0; i < count; i++)
        if (count_of(&evidence[i], EVERYTHING & ~family) == 0)
            for (int kind = 0; kind < KIND_MISSING; kind++)
                kinds |= evidence[i].counts[kind] > 0 ? BIT(kind) : 0;
    return kinds;
}

// What one column's type is decided from.
typedef struct {
    Table *table;
    Column *column;
    const Evidence *evidence;
    unsigned kinds_elsewhere;
} Typing;

// "row 3 holds 'Oslo'", for the first cell of these kinds.
static const char *first_of(const Typing *t, unsigned kinds) {
    const Evidence *evidence = t->evidence;
    int first = -1;
    for (int kind = 0; kind < KIND_MISSING; kind++)
        if (kinds & BIT(kind) && evidence->counts[kind] > 0 &&
            (first < 0 || evidence->firsts[kind].row < evidence->firsts[first].row))
            first = kind;
    const char *text =
        first < 0 ? NULL
                  : arena_printf(&t->table->arena, "row %s holds '%s'",
                                 table_name_row(t->table, evidence->firsts[first].row).text,
                                 evidence->firsts[first].cell.text);
    return text ? text : "";
}

static void set_problem(const Typing *t, const char *before, unsigned kinds, const char *after) {
    t->column->type = COLUMN_TEXT;
    t->column->problem = arena_printf(&t->table->arena, "%s, column '%s': %s%s%s", t->table->path,
                                      t->column->name, before, first_of(t, kinds), after);
}

// The first kind of cell in the column that the model reads under `convention`, or KIND_MISSING.
static CellKind kind_known_as(const Typing *t, int convention) {
    for (CellKind kind = 0; kind < KIND_BOOLEAN && t->column->known; kind++)
        if (t->evidence->counts[kind] > 0 &&
            known_convention(t->table->rules, t->column->known, kind) == convention)
            return kind;
    return KIND_MISSING;
}

// Which of two conventions holds: 0, 1, or -1 when that cannot be told. A flag decides first, then
// the column's own cells, then the model, then the other columns' cells.
static int choose(const Typing *t, int flag, CellKind first, CellKind second) {
    const int64_t *counts = t->evidence->counts;
    if (flag >= 0)
        return flag;
    if (counts[first] > 0 || counts[second] > 0)
        return counts[second] > counts[first];
    for (int convention = 0; convention < 2; convention++)
        if (kind_known_as(t, convention) != KIND_MISSING)
            return convention;
    const unsigned elsewhere = t->kinds_elsewhere & (BIT(first) | BIT(second));
    return elsewhere == BIT(first) ? 0 : elsewhere == BIT(second) ? 1 : -1;
}

// A cell that the model reads one way must not be read the other way because of its neighbours.
static void check_against_model(const Typing *t, int convention, const char *advice) {
    const CellKind kind = convention < 0 ? KIND_MISSING : kind_known_as(t, !convention);
    if (kind != KIND_MISSING && !t->column->problem)
        set_problem(t, "it is not written as in the training table, and ", BIT(kind), advice);
}

static void decide_numbers(const Typing *t) {
    const int64_t *counts = t->evidence->counts;
    int comma = choose(t, (int)t->table->rules->options.decimal - 1, KIND_POINT, KIND_COMMA);
    t->column->style.is_settled = comma >= 0 || counts[KIND_UNSURE_POINT] > 0;
    // Semicolons are the mark of countries that write 1.234 for a thousand and more.
    if (comma < 0 && counts[KIND_UNSURE_COMMA] == 0 &&
        (t->table->rules->delimiter != ';' || counts[KIND_UNSURE_POINT] == 0))
        comma = 0;
    Column *column = t->column;
    column->type = COLUMN_NUMBER;
    column->style.decimal_comma = comma == 1;
    column->style.is_local =
        t->evidence->has_local_number || (comma == 1 && counts[KIND_UNSURE_POINT] > 0);
    if (comma < 0)
        set_problem(t, "", BIT(KIND_UNSURE_POINT) | BIT(KIND_UNSURE_COMMA),
                    ", whose mark could separate decimals or thousands; give --decimal point or "
                    "--decimal comma");
    else if (counts[comma ? KIND_POINT : KIND_COMMA] > 0)
        set_problem(
            t, comma ? "the decimal mark is a comma, but " : "the decimal mark is a point, but ",
            BIT(comma ? KIND_POINT : KIND_COMMA),
            column->known ? "; write all of its numbers one way, or check --decimal"
                          : "; write all of its numbers one way, check --decimal, or name it in "
                            "--categorical");
    check_against_model(
        t, comma, ", which could be read either way; give --decimal point or --decimal comma");
}

static void decide_times(const Typing *t) {
    const int64_t *counts = t->evidence->counts;
    const int month_first =
        choose(t, (int)t->table->rules->options.date_order - 1, KIND_DAY_FIRST, KIND_MONTH_FIRST);
    t->column->type = COLUMN_TIME;
    t->column->style.is_settled = month_first >= 0;
    t->column->style.day_first = month_first == 0;
    t->column->style.is_local = count_of(t->evidence, TIMES & ~BIT(KIND_TIME)) > 0;
    if (month_first < 0 && counts[KIND_UNSURE_DATE] > 0)
        set_problem(t, "", BIT(KIND_UNSURE_DATE),
                    ", and no date in the file tells day from month; give --date-order dmy or "
                    "--date-order mdy");
    else if (month_first >= 0 && counts[month_first ? KIND_DAY_FIRST : KIND_MONTH_FIRST] > 0)
        set_problem(t, month_first ? "the month comes first, but " : "the day comes first, but ",
                    BIT(month_first ? KIND_DAY_FIRST : KIND_MONTH_FIRST),
                    "; write all of its dates one way, or check --date-order");
    check_against_model(
        t, month_first,
        ", which could be read either way; give --date-order dmy or --date-order mdy");
}

// Codes such as V57 among 250.8, or such as 12345-6789 among whole numbers.
static bool has_codes(const Evidence *evidence, int64_t strays, bool is_measured) {
    enum { FEWEST_LOOSE_CODES = 5 }; // fewer are more likely slips
    const int64_t codes = evidence->counts[KIND_CODE];
    if (2 * codes <= strays || !evidence->has_several_words)
        return false;
    return !evidence->has_loose_code ||
           (!is_measured &&
            (codes >= FEWEST_LOOSE_CODES || codes >= count_of(evidence, NUMBERS) / 4));
}

// 2012-13 shows that 2011-12 is no month.
static bool is_season(const char *cell) {
    double first, second;
    return strlen(cell) == 7 && cell[4] == '-' && number_parse((Span){cell + 2, 2}, &first) &&
           number_parse(span_of(cell + 5), &second) && (int)second == ((int)first + 1) % 100;
}

static bool starts_like_clock(const char *cell) {
    const size_t digits = strspn(cell, "0123456789");
    return digits > 0 && cell[digits] == ':';
}

// Whether values among words are categories. Otherwise each value would be a level, and their
// order would be lost.
static bool are_categories(const Evidence *evidence, unsigned family) {
    const int64_t members = count_of(evidence, family),
                  strays = count_of(evidence, EVERYTHING & ~family);
    const bool are_few = members >= 9 * strays || (members > strays && strays <= 2);
    const bool is_one_word = strays == evidence->counts[KIND_WORD] && !evidence->has_several_words;
    const bool are_most = members >= strays || is_one_word;
    if (family == BIT(KIND_DURATION)) // 1 day, 2 days and longer are labels
        return !are_most || !strpbrk(evidence->firsts[KIND_DURATION].cell.text, ":T");
    if (family == TIMES && !evidence->has_day)
        return !are_few || is_season(evidence->firsts[KIND_CODE].cell.text);
    if (family == TIMES)
        return !are_most && !starts_like_clock(evidence->firsts[KIND_WORD].cell.text);
    const bool is_measured = count_of(evidence, NUMBERS & ~BIT(KIND_NUMBER)) > 0;
    if (has_codes(evidence, strays, is_measured))
        return true;
    if (evidence->longest_number == 1) // 1, 2, 3 and 4+
        return !are_few;
    return !are_most && !(is_measured && evidence->has_bound);
}

static void decide_mixture(const Typing *t, unsigned family, const char *what) {
    const unsigned others = EVERYTHING & ~family;
    const int64_t members = count_of(t->evidence, family), strays = count_of(t->evidence, others);
    char before[64];
    snprintf(before, sizeof before, "%s %s, but ",
             members > strays ? "most cells are" : "some cells are", what);
    if (t->column->known)
        set_problem(t, before, others, "; correct it, or list it in --na if it means missing");
    else if (!are_categories(t->evidence, family))
        set_problem(t, before, others,
                    "; correct it, list it in --na if it means missing, or name the column in "
                    "--categorical or --drop");
    else if (members >= strays || !t->evidence->has_several_words)
        t->column->remark =
            arena_printf(&t->table->arena, "%s, column '%s': %s%s, so it is read as categories",
                         t->table->path, t->column->name, before, first_of(t, others));
}

static bool could_be_durations(const Evidence *evidence) {
    const unsigned kinds = BIT(KIND_TIME) | BIT(KIND_DURATION) | BIT(KIND_WORD);
    return count_of(evidence, kinds) > 0 && count_of(evidence, EVERYTHING & ~kinds) == 0 &&
           !evidence->has_date && !evidence->has_other_word;
}

// One or two clocks past 24:00:00 are more likely impossible times.
static bool are_durations(const Typing *t) {
    const Evidence *evidence = t->evidence;
    const KnownColumn *known = t->column->known;
    if (evidence->counts[KIND_DURATION] > 0 || (known && known->style.is_duration))
        return true;
    return !evidence->has_vague_duration &&
           (evidence->counts[KIND_WORD] > 2 || (known && known->type == COLUMN_NUMBER));
}

static void decide_type(const Typing *t) {
    Column *column = t->column;
    const Evidence *evidence = t->evidence;
    const int64_t present = count_of(evidence, EVERYTHING), marks = evidence->counts[KIND_MARK];
    const int64_t numbers = count_of(evidence, NUMBERS), times = count_of(evidence, TIMES);
    const int64_t durations = evidence->counts[KIND_DURATION];
    column->type = COLUMN_TEXT;
    if (column->known ? column->known->type == COLUMN_TEXT
                      : (present == 0 && marks > 0) || (column->is_category && numbers > 0))
        return;
    if (numbers == present)
        decide_numbers(t);
    else if (evidence->counts[KIND_BOOLEAN] == present && (marks == 0 || column->known))
        column->type = COLUMN_BOOLEAN;
    else if (column->may_be_duration && are_durations(t))
        column->type = COLUMN_NUMBER, column->style.is_duration = true;
    else if (times == present)
        decide_times(t);
    else if (durations > numbers && durations >= times)
        decide_mixture(t, BIT(KIND_DURATION), "durations");
    else if (numbers > times)
        decide_mixture(t, NUMBERS, "numbers");
    else if (times > 0)
        decide_mixture(t, TIMES, "dates");
}

static void decide(const Typing *t) {
    Column *column = t->column;
    const Evidence *evidence = t->evidence;
    const int64_t present = count_of(evidence, EVERYTHING), numbers = count_of(evidence, NUMBERS);
    const bool has_marks = evidence->counts[KIND_MARK] > 0;
    column->known = reading_find(t->table->rules->options.known, span_of(column->name));
    column->may_be_duration = could_be_durations(evidence);
    column->style.is_duration = false;
    column->style.is_clock = column->may_be_duration && !evidence->has_vague_duration &&
                             evidence->counts[KIND_DURATION] == 0;
    decide_type(t);
    const bool is_text = column->type == COLUMN_TEXT;
    column->has_marks = has_marks;
    column->may_be_empty = present == 0 && has_marks;
    column->may_be_text =
        column->style.is_duration
            ? !strpbrk(evidence->firsts[KIND_DURATION].cell.text, ":T") && !column->style.is_clock
            : column->type == COLUMN_TIME && !evidence->has_day;
    column->style.is_period = column->type == COLUMN_TIME && !evidence->has_day;
    if (column->known)
        column_check_periods(t->table, column, column->known->style);
    column->is_empty = present == 0 && !(has_marks && is_text);
    column->is_whole = evidence->counts[KIND_NUMBER] == present && !evidence->has_exponent &&
                       !evidence->has_local_number;
    column->fits_float = column->is_whole && evidence->longest < 8;
    column->is_half = false;
    column->has_numbers = numbers > 0;
    column->needs_text =
        column->type != COLUMN_NUMBER || evidence->has_long_code || column->style.is_duration;
    column->style.is_local &= !is_text;
    column->longest = (int)max_i64(evidence->longest,
                                   column->style.is_local || column->known ? NUMBER_TEXT_SIZE : 0);
    if (is_text)
        column->first_word =
            first_of(t, present == 0 || evidence->counts[KIND_BOOLEAN] == present ? BIT(KIND_MARK)
                        : numbers < present ? EVERYTHING & ~NUMBERS
                                            : EVERYTHING);
    const int64_t filled = present + evidence->counts[KIND_MARK] + evidence->missing_by_word;
    column->words.seen = evidence->usual_words;
    column->words.is_all = present == 0 && !has_marks;
    column->words.has_blanks = filled < t->table->rows.total;
    words_decide(column);
}

void decide_column_types(Table *table, const Evidence *evidence, const int *columns, int count) {
    const unsigned kinds =
        kinds_in_file(evidence, count, NUMBERS) | kinds_in_file(evidence, count, TIMES);
    for (int i = 0; i < count; i++)
        decide(&(Typing){table, &table->columns[columns ? columns[i] : i], &evidence[i], kinds});
    // The table that a part belongs to decides again, from the evidence of all of them.
    Evidence *kept =
        table->rules->options.part ? ARENA_ARRAY(&table->arena, Evidence, count) : NULL;
    for (int i = 0; i < count && kept; i++) {
        kept[i] = evidence[i];
        table->columns[columns ? columns[i] : i].evidence = &kept[i];
    }
}
