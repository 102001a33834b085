// From the evidence to each column's type.
#include "table/cells/evidence.h"

#include "table/reading.h"
#include "text/number_text.h"

// Sets of kinds.
#define BIT(kind) (1U << (kind))
enum {
    NUMBERS = BIT(KIND_TIME) - 1,
    TIMES = BIT(KIND_BOOLEAN) - BIT(KIND_TIME),
    EVERYTHING = BIT(KIND_MISSING) - 1,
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

// Numbers or dates among words: a few words are a fault, and more make it a column of categories.
static void decide_mixture(const Typing *t, unsigned family, const char *what) {
    const Evidence *evidence = t->evidence;
    const unsigned others = EVERYTHING & ~family;
    const int64_t members = count_of(evidence, family), strays = count_of(evidence, others);
    const bool are_codes = strays == evidence->counts[KIND_CODE] && evidence->has_several_words;
    const bool is_one_word = strays == evidence->counts[KIND_WORD] && !evidence->has_several_words;
    const bool is_measured = count_of(evidence, family & ~BIT(KIND_NUMBER)) > 0;
    const bool are_few = members >= 9 * strays || (members > strays && strays <= 2);
    char before[64];
    snprintf(before, sizeof before, "%s %s, but ",
             members > strays ? "most cells are" : "some cells are", what);
    if (t->column->known)
        set_problem(t, before, others, "; correct it, or list it in --na if it means missing");
    else if ((are_few && !are_codes) || (is_one_word && is_measured))
        set_problem(t, before, others,
                    "; correct it, list it in --na if it means missing, or name the column in "
                    "--categorical or --drop");
    else if (members >= strays || is_one_word)
        t->column->remark = arena_printf(
            &t->table->arena,
            "%s, column '%s': %s%s, so it is read as categories; name it in --categorical to "
            "confirm that, or list the words that mean missing in --na",
            t->table->path, t->column->name, before, first_of(t, others));
}

static void decide(const Typing *t) {
    Column *column = t->column;
    const int64_t present = count_of(t->evidence, EVERYTHING);
    const int64_t numbers = count_of(t->evidence, NUMBERS), times = count_of(t->evidence, TIMES);
    column->type = t->evidence->counts[KIND_BOOLEAN] == present ? COLUMN_BOOLEAN : COLUMN_TEXT;
    column->known = reading_find(t->table->rules->options.known, span_of(column->name));
    if (column->known && column->known->type == COLUMN_TEXT)
        column->type = COLUMN_TEXT;
    else if (numbers == present)
        decide_numbers(t);
    else if (times == present)
        decide_times(t);
    else if (numbers > times)
        decide_mixture(t, NUMBERS, "numbers");
    else if (times > 0)
        decide_mixture(t, TIMES, "dates");
    column->is_empty = present == 0;
    column->fits_float = t->evidence->counts[KIND_NUMBER] == present && t->evidence->longest < 8 &&
                         !t->evidence->has_short_exponent && !t->evidence->has_local_number;
    column->is_half = false;
    column->has_numbers = numbers > 0;
    column->needs_text = column->type != COLUMN_NUMBER || t->evidence->has_long_code;
    column->style.is_local &= column->type != COLUMN_TEXT;
    column->longest = (int)max_i64(t->evidence->longest,
                                   column->style.is_local || column->known ? NUMBER_TEXT_SIZE : 0);
    if (column->type == COLUMN_TEXT)
        column->first_word = first_of(t, numbers < present ? EVERYTHING & ~NUMBERS : EVERYTHING);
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
