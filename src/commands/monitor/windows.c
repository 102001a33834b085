// Cuts a table into windows: by a time, by the values of a column, or by a count of rows.
#include "commands/monitor/monitor.h"

#include "base/order.h"
#include "commands/shared/key_column.h"
#include "text/time_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

enum { MAX_WINDOWS = 100000, HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY };

Status windows_parse(Monitoring *monitoring) {
    MonitorArguments *arguments = &monitoring->arguments;
    Arena *arena = &monitoring->inputs.arena;
    const Names scores = arguments->scores;
    const char *colon = arguments->windows ? strrchr(arguments->windows, ':') : NULL;
    monitoring->unit = NO_UNIT;
    for (TimeUnit unit = 0; unit < NO_UNIT && colon; unit++)
        if (strcasecmp(colon + 1, text_choice(TIME_UNIT_NAMES, unit).text) == 0)
            monitoring->unit = unit;
    monitoring->window_column =
        monitoring->unit == NO_UNIT
            ? arguments->windows
            : arena_printf(arena, "%.*s", (int)(colon - arguments->windows), arguments->windows);
    // Until the tables are open, so that they read these columns whatever --columns says.
    Names *aside = &arguments->inputs.set_aside;
    aside->names = ARENA_ARRAY(arena, const char *, 1 + scores.count);
    TRY(arena_status(arena));
    if (monitoring->window_column)
        aside->names[aside->count++] = monitoring->window_column;
    for (int k = 0; k < scores.count; k++)
        aside->names[aside->count++] = scores.names[k];
    return STATUS_OK;
}

// In UTC. A week starts on Monday, and 1970 did on a Thursday.
static double start_of(TimeUnit unit, double time) {
    if (unit == NO_UNIT || isnan(time))
        return time;
    if (unit <= UNIT_WEEK) {
        const double length = unit == UNIT_HOUR  ? HOUR
                              : unit == UNIT_DAY ? DAY
                                                 : WEEK,
                     offset = unit == UNIT_WEEK ? 3 * DAY : 0;
        return floor((time + offset) / length) * length - offset;
    }
    const time_t seconds = (time_t)floor(clip(time, -1e15, 1e15));
    struct tm date;
    gmtime_r(&seconds, &date);
    const int days = unit == UNIT_MONTH ? date.tm_mday - 1 : date.tm_yday;
    return (floor((double)seconds / DAY) - days) * DAY;
}

static const char *name_time(TimeUnit unit, const Column *column, double start, Arena *arena) {
    char text[TIME_TEXT_SIZE + 8];
    const int length = time_format(start, text);
    if (unit == UNIT_HOUR)
        return arena_printf(arena, "%.10sT%.2s:00", text, length > 10 ? text + 11 : "00");
    const bool is_year = unit == UNIT_YEAR || (unit == NO_UNIT && column->style.is_year);
    return arena_printf(arena, "%.*s", is_year ? 4 : unit == UNIT_MONTH ? 7 : length, text);
}

static Status refuse_many(const Table *table, const char *column, bool is_time) {
    return REFUSE("%s: --windows '%s' gives a window for nearly every row, or over %s of them; %s",
                  table->path, column, text_count(MAX_WINDOWS).text,
                  is_time ? "add a longer unit, as in COLUMN:day" : "use --window-rows N");
}

// Gives every rank the different times, in order. There are none if they are too many.
static Status list_times(const Table *table, const double *times, Arena *arena, double **listed,
                         int64_t *count) {
    const Comm comm = table->comm;
    SCOPED_ARENA(scratch);
    double *own = ARENA_ARRAY(&scratch, double, table->rows.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    int64_t own_count = 0;
    for (int64_t i = 0; i < table->rows.count; i++)
        if (!isnan(times[i]) && (own_count == 0 || times[i] != own[own_count - 1]))
            own[own_count++] = times[i];
    own_count = sort_distinct(own, own_count);
    *count = MAX_WINDOWS + 1;
    if (comm_any(comm, own_count > MAX_WINDOWS))
        return STATUS_OK;
    const int64_t total = comm_sum_i64(comm, own_count), first = comm_sum_below(comm, own_count);
    *listed = ARENA_ARRAY(arena, double, total);
    TRY(comm_agree(comm, arena_status(arena)));
    memcpy(*listed + first, own, own_count * sizeof *own);
    comm_reduce_all(comm, *listed, total, MPI_DOUBLE, MPI_SUM);
    *count = sort_distinct(*listed, total);
    return STATUS_OK;
}

static void note_gaps(const Job *job, const Table *table, TimeUnit unit, const double *starts,
                      int count) {
    static const double lengths[] = {HOUR, DAY, WEEK, 30.437 * DAY, 365.25 * DAY};
    const int64_t empty = llrint((starts[count - 1] - starts[0]) / lengths[unit]) + 1 - count;
    if (empty > 0)
        job_note(job, "%s: %s %s%s between the first and the last %s no rows, and so no window",
                 table->path, text_count(empty).text, text_choice(TIME_UNIT_NAMES, unit).text,
                 empty > 1 ? "s" : "", empty > 1 ? "have" : "has");
}

static Status cut_by_time(const Job *job, Monitoring *monitoring, int side, int column) {
    const Table *table = monitored_table(monitoring, side);
    const TimeUnit unit = monitoring->unit;
    Arena *arena = &monitoring->inputs.arena;
    Windows *windows = &monitoring->windows[side];
    SCOPED_ARENA(scratch);
    double *times, *starts;
    int64_t count;
    TRY(times_read(table, column, monitoring->arguments.windows, &scratch, &times));
    for (int64_t i = 0; i < table->rows.count; i++)
        times[i] = start_of(unit, times[i]);
    TRY(list_times(table, times, &scratch, &starts, &count));
    if (count > MAX_WINDOWS)
        return refuse_many(table, table->columns[column].name, true);
    *windows = (Windows){(int)count, ARENA_ARRAY(arena, const char *, count),
                         .of_row = ARENA_ARRAY(arena, int, table->rows.count)};
    for (int w = 0; w < count && windows->names; w++)
        windows->names[w] = name_time(unit, &table->columns[column], starts[w], arena);
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++) {
        int window = 0;
        for (int span = (int)count; span > 1; span -= span / 2)
            window += starts[window + span / 2] <= times[i] ? span / 2 : 0;
        windows->of_row[i] = isnan(times[i]) ? -1 : window;
    }
    if (side == 1 && unit != NO_UNIT && count > 0)
        note_gaps(job, table, unit, starts, (int)count);
    return STATUS_OK;
}

static int compare_naturally(const void *left, const void *right, void *names) {
    return strverscmp(((const char **)names)[*(const int *)left],
                      ((const char **)names)[*(const int *)right]);
}

static int compare_times(const void *left, const void *right, void *times) {
    const int a = *(const int *)left, b = *(const int *)right;
    const double *of = times;
    return of[a] != of[b] ? (of[a] > of[b]) - (of[a] < of[b]) : a - b;
}

// Numbers are in order already. Among words, Dec goes before Jan and w2 before w10.
static Status cut_by_label(const Job *job, const Table *table, int column, Arena *arena,
                           Windows *windows) {
    KeyColumn key;
    TRY(key_column_read(job, (const Table *[]){table, NULL}, table->columns[column].name,
                        "--windows", arena, &key));
    const int count = key.levels.count;
    *windows = (Windows){count, ARENA_ARRAY(arena, const char *, count), .of_row = key.keys[0]};
    SCOPED_ARENA(scratch);
    int *order = ARENA_ARRAY(&scratch, int, count), *places = ARENA_ARRAY(&scratch, int, count);
    double *times = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(job->comm, arenas_status(arena, &scratch)));
    for (int k = 0; k < count; k++)
        order[k] = k;
    const bool has_words =
        table->columns[column].type == COLUMN_TEXT && !table->columns[column].is_whole;
    if (has_words && times_of_names(key.levels, times))
        qsort_r(order, count, sizeof *order, compare_times, times);
    else if (has_words)
        qsort_r(order, count, sizeof *order, compare_naturally, (void *)key.levels.names);
    for (int w = 0; w < count; w++)
        windows->names[w] = key.levels.names[order[w]], places[order[w]] = w;
    for (int64_t i = 0; i < table->rows.count; i++)
        windows->of_row[i] = windows->of_row[i] < 0 ? -1 : places[windows->of_row[i]];
    return STATUS_OK;
}

// A size of 0 puts all rows in one window.
static Status cut_by_rows(const Table *table, int64_t size, Arena *arena, Windows *windows) {
    const RowRange rows = table->rows;
    const int64_t count = size > 0 ? divide_up(rows.total, size) : 1;
    if (count > MAX_WINDOWS)
        return REFUSE("%s: --window-rows %" PRId64 " gives over %s windows; make them larger",
                      table->path, size, text_count(MAX_WINDOWS).text);
    *windows = (Windows){(int)count, ARENA_ARRAY(arena, const char *, count),
                         .of_row = ARENA_ARRAY(arena, int, rows.count)};
    for (int64_t w = 0; w < count && windows->names; w++)
        windows->names[w] = size == 0
                                ? "all"
                                : arena_printf(arena, "rows %" PRId64 " to %" PRId64, w * size + 1,
                                               min_i64((w + 1) * size, rows.total));
    TRY(comm_agree(table->comm, arena_status(arena)));
    for (int64_t i = 0; i < rows.count && size > 0; i++)
        windows->of_row[i] = (int)((rows.first + i) / size);
    return STATUS_OK;
}

static Status cut_by_column(const Job *job, Monitoring *monitoring, int side, int column) {
    const Table *table = monitored_table(monitoring, side);
    const Column *found = &table->columns[column];
    const bool has_dates = found->type == COLUMN_TIME && !found->style.is_clock;
    return !found->is_empty && (has_dates || monitoring->unit != NO_UNIT)
               ? cut_by_time(job, monitoring, side, column)
               : cut_by_label(job, table, column, &monitoring->inputs.arena,
                              &monitoring->windows[side]);
}

static Status count_rows(const Job *job, const Monitoring *monitoring, int side, Arena *arena,
                         Windows *windows) {
    const Table *table = monitored_table(monitoring, side);
    const char *column = monitoring->window_column;
    windows->rows = ARENA_ARRAY(arena, int64_t, windows->count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++)
        if (windows->of_row[i] >= 0)
            windows->rows[windows->of_row[i]]++;
    comm_reduce_all(job->comm, windows->rows, windows->count, MPI_INT64_T, MPI_SUM);
    int64_t placed = 0;
    for (int w = 0; w < windows->count; w++)
        placed += windows->rows[w];
    if (!column || table_find(table, column) < 0)
        return STATUS_OK;
    if (placed == 0 && side == 1)
        return REFUSE("%s: --windows '%s' is missing in every row", table->path, column);
    if (windows->count > MAX_WINDOWS || (placed > 100 && placed < 2L * windows->count))
        return refuse_many(table, column,
                           table->columns[table_find(table, column)].type == COLUMN_TIME);
    if (placed < table->rows.total)
        job_note(job, "%s: '%s' is missing in %s row%s in no window", table->path, column,
                 text_count(table->rows.total - placed).text,
                 table->rows.total - placed > 1 ? "s, which are" : ", which is");
    return STATUS_OK;
}

static Status require_column(const Table *table, const char *name) {
    const char *colon = strrchr(name, ':');
    char before[256];
    snprintf(before, sizeof before, "%.*s", colon ? (int)(colon - name) : 0, name);
    if (colon && table_find(table, name) < 0 && table_find(table, before) >= 0)
        return REFUSE("--windows %s has no known unit; give hour, day, week, month or year", name);
    int column;
    return table_require(table, name, "--windows", &column);
}

Status windows_cut(const Job *job, Monitoring *monitoring) {
    const char *name = monitoring->window_column;
    Arena *arena = &monitoring->inputs.arena;
    if (name)
        TRY(require_column(&monitoring->inputs.test, name));
    for (int side = 1; side >= 0; side--) {
        const Table *table = monitored_table(monitoring, side);
        Windows *windows = &monitoring->windows[side];
        const int column = name ? table_find(table, name) : -1;
        TRY(column >= 0 ? cut_by_column(job, monitoring, side, column)
                        : cut_by_rows(table, monitoring->arguments.window_rows, arena, windows));
        TRY(count_rows(job, monitoring, side, arena, windows));
    }
    return STATUS_OK;
}
