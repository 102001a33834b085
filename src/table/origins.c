#include "table/origins.h"

#include "text/number_text.h"

#include <math.h>

// The reader's view of the chunk's texts, which trades places with the caller's.
struct Origins {
    ColumnList as_texts;
    int *text_slots;
    const char **texts;
    double *values; // by the reader's slot
};

void origins_trade(Scan *scan) {
    Origins *other = scan->origins;
    const Origins own = {scan->as_texts, scan->text_slots, scan->texts, other->values};
    scan->as_texts = other->as_texts, scan->text_slots = other->text_slots,
    scan->texts = other->texts;
    *other = own;
}

Status scan_count_from(Scan *scan, const double *origins) {
    int count = scan->as_texts.count;
    for (int slot = 0; origins && slot < scan->as_numbers.count; slot++)
        count += origins[slot] != 0;
    if (count == scan->as_texts.count)
        return STATUS_OK;
    const Table *table = scan->table;
    Arena *arena = &scan->arena;
    Origins *made = ARENA_ARRAY(arena, Origins, 1);
    int *columns = ARENA_ARRAY(arena, int, count),
        *slots = ARENA_ARRAY(arena, int, table->column_count);
    double *values = ARENA_ARRAY(arena, double, count);
    const char **texts = ARENA_ARRAY(arena, const char *, ((int64_t)scan->capacity * count));
    TRY(comm_agree(table->comm, arena_status(arena)));
    memcpy(slots, scan->text_slots, table->column_count * sizeof *slots);
    for (count = 0; count < scan->as_texts.count; count++)
        columns[count] = scan->as_texts.columns[count];
    for (int slot = 0; slot < scan->as_numbers.count; slot++) {
        if (origins[slot] == 0)
            continue;
        values[count] = origins[slot];
        columns[count] = scan->as_numbers.columns[slot];
        slots[columns[count]] = count, count++;
    }
    *made = (Origins){{count, columns}, slots, texts, values};
    scan->origins = made;
    return STATUS_OK;
}

// `value` is the number as it was rounded, which serves for any text but plain digits.
static double difference(const char *text, double value, double origin) {
    enum { MOST_DIGITS = 30 };
    Span rest = span_trim(span_of(text ? text : ""));
    const int sign = span_take(&rest, "-") ? -1 : 1;
    __int128_t whole = 0;
    int digits = 0;
    for (; digits < rest.length && digits < MOST_DIGITS && is_digit(rest.text[digits]); digits++)
        whole = whole * 10 + (rest.text[digits] - '0');
    rest = (Span){rest.text + digits, rest.length - digits};
    double fraction = 0;
    const bool is_plain =
        fabs(value) >= 0x1p52 && digits > 15 &&
        (rest.length == 0 || (rest.text[0] == '.' && number_parse(rest, &fraction)));
    return is_plain ? (double)(sign * whole - (__int128_t)origin) + sign * fraction
                    : value - origin;
}

void origins_subtract(Scan *scan) {
    const Origins *read = scan->origins;
    const int own = scan->as_texts.count, all = read->as_texts.count;
    for (int64_t row = 0; row < scan->count; row++) {
        const char **texts = read->texts + row * all;
        for (int slot = 0; slot < own; slot++)
            scan->texts[row * own + slot] = texts[slot];
        for (int slot = own; slot < all; slot++) {
            double *number = &scan->numbers[row * scan->as_numbers.count +
                                            scan->number_slots[read->as_texts.columns[slot]]];
            *number = difference(texts[slot], *number, read->values[slot]);
        }
    }
}
