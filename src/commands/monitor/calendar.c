// Columns such as the year, the month or a time stamp only say when a window is. They would raise
// an alarm in every new one, and teach the forecast the accidents of the reference's days.
#include "commands/monitor/monitor.h"

#include "encode/column_roles.h"

// Of a column's range in a table: the most that its windows span on average.
static const double max_span = 0.5;

static bool is_candidate(const Monitoring *monitoring, int column) {
    const Table *table = &monitoring->inputs.test;
    const Column *found = &table->columns[column];
    const InputArguments *arguments = &monitoring->arguments.inputs;
    const Names spared[] = {arguments->keep, arguments->columns, arguments->set_aside,
                            (Names){arguments->target != NULL, (const char **)&arguments->target}};
    for (int k = 0; k < LENGTH_OF(spared); k++)
        if (table_column_is_among(table, column, spared[k]))
            return false;
    return !found->is_unused && !found->is_index && !found->problem &&
           !is_named_like_trait(found->name) &&
           table_find(&monitoring->inputs.train, found->name) >= 0 &&
           (found->type == COLUMN_TIME || is_named_like_period(found->name) ||
            is_named_like_day(found->name));
}

static Status read_places(const Table *table, int column, Arena *arena, double **places) {
    if (table->columns[column].type != COLUMN_TEXT)
        return table_read_numbers(table, column, arena, places);
    Categories categories;
    TRY(table_read_categories(table, column, arena, &categories));
    *places = ARENA_ARRAY(arena, double, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++)
        (*places)[i] = categories.codes[i] < 0 ? NAN : (double)categories.codes[i];
    return STATUS_OK;
}

typedef struct {
    double low, high; // in a whole table
    double share;     // of that range, which a window spans on average
} Extent;

static Status measure_span(const Table *table, const Windows *windows, const char *name,
                           Extent *extent) {
    SCOPED_ARENA(scratch);
    double *places;
    TRY(read_places(table, table_find(table, name), &scratch, &places));
    double(*ends)[2] = arena_alloc(&scratch, windows->count, sizeof *ends); // −min and max
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int w = 0; w < windows->count; w++)
        ends[w][0] = ends[w][1] = -INFINITY;
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (windows->of_row[i] < 0)
            continue;
        double *own = ends[windows->of_row[i]];
        own[0] = -places[i] > own[0] ? -places[i] : own[0];
        own[1] = places[i] > own[1] ? places[i] : own[1];
    }
    comm_reduce_all(table->comm, ends, 2L * windows->count, MPI_DOUBLE, MPI_MAX);
    double whole[2] = {-INFINITY, -INFINITY}, spans = 0, rows = 0;
    for (int w = 0; w < windows->count; w++) {
        if (!isfinite(ends[w][1]))
            continue;
        whole[0] = fmax(whole[0], ends[w][0]), whole[1] = fmax(whole[1], ends[w][1]);
        spans += (double)windows->rows[w] * (ends[w][0] + ends[w][1]);
        rows += (double)windows->rows[w];
    }
    *extent = (Extent){-whole[0], whole[1], spans / rows / (whole[0] + whole[1])};
    return STATUS_OK;
}

// The reference decides, if it has windows and the column varies there. Otherwise a column with one
// value in the test table follows it, unless that value lies before every calendar's start.
static Status follows_windows(const Monitoring *monitoring, const char *name, bool *follows) {
    Extent of[2];
    TRY(measure_span(&monitoring->inputs.train, &monitoring->windows[0], name, &of[0]));
    *follows = of[0].share < max_span;
    if (monitoring->windows[0].count > 1 && of[0].high > of[0].low)
        return STATUS_OK;
    TRY(measure_span(&monitoring->inputs.test, &monitoring->windows[1], name, &of[1]));
    *follows = of[1].high == of[1].low ? of[1].low >= fmin(of[0].low, 1) : of[1].share < max_span;
    return STATUS_OK;
}

Status calendar_find(const Job *job, Monitoring *monitoring) {
    const Table *test = &monitoring->inputs.test;
    const char **aside =
        ARENA_ARRAY(&monitoring->inputs.arena, const char *, test->column_count + 1);
    TRY(comm_agree(job->comm, arena_status(&monitoring->inputs.arena)));
    Names *calendar = &monitoring->calendar;
    calendar->names = aside;
    char list[400] = "";
    for (int column = 0; column < test->column_count; column++) {
        const char *name = test->columns[column].name;
        bool follows = false;
        if (is_candidate(monitoring, column))
            TRY(follows_windows(monitoring, name, &follows));
        if (!follows)
            continue;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%.64s'", list[0] ? ", " : "",
                 name);
        calendar->names[calendar->count++] = name;
    }
    if (calendar->count > 0)
        job_note(job,
                 "not watched, since they only say when a window is: %s; name a column in --keep "
                 "to watch it",
                 list);
    aside[calendar->count] = monitoring->window_column;
    monitoring->arguments.inputs.set_aside =
        (Names){calendar->count + (monitoring->window_column != NULL), aside};
    return STATUS_OK;
}
