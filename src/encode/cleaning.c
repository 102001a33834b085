#include "encode/cleaning.h"

#include "encode/rounding.h"
#include "table/cells/cell.h"
#include "text/number_text.h"

// A code may be float32 in one file and not in the next.
static bool is_same_code(double a, double b) {
    return a == b || (fabs(a - b) <= 0x1p-23 * fabs(b) && (b != floor(b) || fabs(b) >= 1e19));
}

void clean_chunk(const Cleaning *cleanings, Scan *scan) {
    const int64_t width = scan->as_numbers.count;
    for (int slot = 0; cleanings && slot < width; slot++) {
        const Cleaning cleaning = cleanings[slot];
        for (int row = 0; cleans(&cleaning) && row < scan->count; row++) {
            double *cell = &scan->numbers[row * width + slot];
            for (int f = 0; f < cleaning.fill_count; f++)
                *cell = is_same_code(*cell, cleaning.fills[f]) ? NAN : *cell;
            if (cleaning.steps > 0)
                *cell = round_to_steps(*cell, cleaning.steps);
        }
    }
}

bool is_real_number(const Table *table, double value) {
    const Names words = table->rules->options.real_words;
    double listed;
    for (int i = 0; i < words.count; i++)
        if (number_parse(span_trim(span_of(words.names[i])), &listed) &&
            is_same_code(value, listed))
            return true;
    return false;
}
