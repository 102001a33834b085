// The parts of the monitor command. Functions that take a job or a run are collective, unless they
// say otherwise.
#pragma once

#include "commands/command.h"
#include "model/target.h"
#include "monitor/watch.h"

typedef struct {
    InputArguments inputs;
    const char *windows, *out;
    int64_t window_rows;
    Names scores;
    double threshold;
} MonitorArguments;

#define TIME_UNIT_NAMES "hour|day|week|month|year"
typedef enum { UNIT_HOUR, UNIT_DAY, UNIT_WEEK, UNIT_MONTH, UNIT_YEAR, NO_UNIT } TimeUnit;

typedef struct {
    MonitorArguments arguments;
    Inputs inputs;             // its arena owns the arrays
    const char *window_column; // or NULL
    TimeUnit unit;
    Windows windows[2]; // of the reference, which may have none, and of the test table
    Names calendar;     // the columns that only say when a window is
    Target target;      // zeroed without scores
    Scoring scoring;
    int positive; // of two classes, the one that the score is for
    double *values[2];
    int64_t unknown_labels;
    Watch watch;
} Monitoring;

static inline bool monitoring_has_scores(const Monitoring *monitoring) {
    return monitoring->arguments.scores.count > 0;
}

static inline const Table *monitored_table(const Monitoring *monitoring, int side) {
    return side == 0 ? &monitoring->inputs.train : &monitoring->inputs.test;
}

static inline const char *monitored_column(const Monitoring *monitoring, int column) {
    return monitoring->inputs.encoder.sources[column].name;
}

// Local. Takes --windows apart, before the tables are opened.
Status windows_parse(Monitoring *monitoring);

Status windows_cut(const Job *job, Monitoring *monitoring);

// Collective. As seconds since 1970, in the arena. `windows` is the option, for a refusal.
Status times_read(const Table *table, int column, const char *windows, Arena *arena,
                  double **times);

// Local. If all the names are those of months or quarters, gives each a time that orders them.
bool times_of_names(Names names, double *times);

// Once the windows are cut, sets the calendar's columns aside.
Status calendar_find(const Job *job, Monitoring *monitoring);

Status scores_read(const Job *job, Monitoring *monitoring);

// Local.
Verdict monitoring_verdict(const Monitoring *monitoring);
json_t *monitoring_to_json(const Run *run, const void *state);
void monitoring_print(const void *state);

// Local. The metric that stands for the others where there is room for one.
static inline Watched main_metric(const Monitoring *monitoring) {
    return first_watched(&monitoring->scoring);
}

Status monitoring_write(Run *run, const void *state);
Status monitoring_page(Run *run, const void *state, FILE *out);
