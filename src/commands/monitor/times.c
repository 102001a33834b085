// The time of each row, from a column in any of the forms that users keep times in.
#include "commands/monitor/monitor.h"

#include "text/time_text.h"

// 20240131, or seconds since 1970 or a finer unit, from 1973 on. NaN for any other number.
static double time_of_number(double number) {
    char text[TIME_TEXT_SIZE];
    double seconds;
    if (number >= 1900e4 && number < 2200e4 && number == floor(number)) {
        const int date = (int)number;
        snprintf(text, sizeof text, "%d-%02d-%02d", date / 10000, date / 100 % 100, date % 100);
        return time_parse(span_of(text), false, &seconds) ? seconds : NAN;
    }
    for (int step = 0; step <= 3; step++)
        if (number >= 1e8 * pow(1000, step) && number < 5e9 * pow(1000, step))
            return number / pow(1000, step);
    return NAN;
}

static Status read_periods(const Table *table, int column, Arena *arena, double **times,
                           bool *are_times) {
    SCOPED_ARENA(scratch);
    Categories levels;
    TRY(table_read_categories(table, column, &scratch, &levels));
    double *starts = ARENA_ARRAY(&scratch, double, levels.count);
    *times = ARENA_ARRAY(arena, double, table->rows.count);
    TRY(comm_agree(table->comm, arenas_status(arena, &scratch)));
    for (int k = 0; k < levels.count && *are_times; k++) {
        bool has_year;
        *are_times =
            named_period_parse(span_of(levels.names[k]), &starts[k], &has_year) && has_year;
    }
    for (int64_t i = 0; i < table->rows.count; i++)
        (*times)[i] = levels.codes[i] < 0 ? NAN : starts[levels.codes[i]];
    return STATUS_OK;
}

Status times_read(const Table *table, int column, const char *windows, Arena *arena,
                  double **times) {
    const Column *found = &table->columns[column];
    bool are_times = !found->style.is_clock && !found->problem;
    if (are_times)
        TRY(found->type == COLUMN_TEXT ? read_periods(table, column, arena, times, &are_times)
                                       : table_read_numbers(table, column, arena, times));
    const bool has_numbers = found->type != COLUMN_TEXT && found->type != COLUMN_TIME;
    for (int64_t i = 0; i < table->rows.count && are_times && has_numbers; i++)
        are_times = isnan((*times)[i]) || !isnan((*times)[i] = time_of_number((*times)[i]));
    if (!comm_any(table->comm, !are_times))
        return STATUS_OK;
    const char *example = found->problem ? found->problem : found->first_word;
    return REFUSE("%s: --windows %s needs dates, but column '%s' holds %s%s%s; without the unit, "
                  "each of its values is a window",
                  table->path, windows, found->name,
                  found->type == COLUMN_TIME ? "times of day"
                  : has_numbers ? "numbers that are neither like 20240131 nor seconds since 1970"
                                : "text",
                  example ? ": " : "", example ? example : "");
}

bool times_of_names(Names names, double *times) {
    bool has_year = true;
    for (int k = 0; k < names.count; k++) {
        bool own;
        if (!named_period_parse(span_of(names.names[k]), &times[k], &own))
            return false;
        has_year &= own;
    }
    // Months without a year begin after their longest break, so that January can follow December.
    const double year = 365 * 86400.0, month = 31 * 86400.0;
    double first = 0, longest = 1.5 * month;
    for (int k = 0; k < names.count && !has_year; k++) {
        double gap = year;
        for (int other = 0; other < names.count; other++)
            gap = times[other] == times[k] ? gap
                                           : fmin(gap, fmod(times[k] - times[other] + year, year));
        if (gap > longest + month / 2)
            longest = gap, first = times[k];
    }
    for (int k = 0; k < names.count; k++)
        times[k] += times[k] < first && !has_year ? year : 0;
    return true;
}
