// The columns whose means are estimated. A category stands for the share of each of its levels.
#pragma once

#include "job/job.h"
#include "table/table.h"

enum { MAX_OUTCOME_LEVELS = 100 };

// The value that most rows of the table have, among 0 and a number's two ends. A row with another
// is an event. It is zeroed if the value is not common, or is the only one.
typedef struct {
    double value;
    double event_size; // the root mean square of the events' distances from it
    double events;
    int side; // 1 if all events lie above it, -1 if below, and otherwise 0
} Usual;

typedef struct {
    const char *name;                // "bmi", "smokes=Yes"
    const char *column_name, *level; // no level for a number
    int column, code;                // among the outcome columns; the level's code
    bool is_share;                   // every value is 0 or 1
    Usual usual;                     // of a number that is no share
} Outcome;

typedef struct {
    int count, column_count;
    Outcome *of;
    double *cells; // [rows.count][column_count] a number or a level's code; NaN is missing
    // Under a stratified design, the last column of the cells is the code of the row's stratum.
    int stratum_count;
} Outcomes;

// Collective. Columns in `categorical` are categories even if they hold numbers. `strata` is a
// column's name, or NULL.
Status outcomes_read(const Job *job, const Table *table, Names names, Names categorical,
                     const char *strata, Arena *arena, Outcomes *outcomes);

// `row` is one row of cells.
static inline double outcome_value(const Outcome *outcome, const double *row) {
    const double cell = row[outcome->column];
    return outcome->level && cell >= 0 ? cell == outcome->code : cell;
}
