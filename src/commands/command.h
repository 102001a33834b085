// A job as every front end sees it: its options by name, its work, its output files, and its result
// as JSON, as text and as a page.
#pragma once

#include "commands/shared/run.h"

#include <stdio.h>

// The options of the Run that a command takes.
enum { TAKES_SEED = 1, TAKES_CHECKPOINT = 2, TAKES_DRY_RUN = 4 };

// --report and --fail-on, for a place of the command's choice in its list of groups.
extern const Option report_options[];
#define REPORT_GROUP(heading)                                                                      \
    { .title = (heading), .options = report_options, .fills_run = true }

// What a run gives for this rank's rows of its first table.
typedef struct {
    const Table *table;
    int64_t width;
    const double *values; // at most one of these is set
    const bool *masks;
    double left_out_value; // for a row that is not data, whose masks are all set
} RowResults;

// Each function gets the command's state: a struct of `size` bytes that starts zeroed, begins with
// the arguments that the options fill, and gathers the result.
typedef struct {
    const char *name;
    const char *purpose; // one line
    const char *usage;   // what follows the name
    const char *example;
    const OptionGroup *groups;
    unsigned takes;
    bool is_program_only; // the library does not offer it
    bool only_measures;   // a poor verdict is its finding, and by default no failure
    bool omits_time;      // from the text
    size_t size;

    Status (*compute)(Run *run, void *state); // collective
    void (*release)(void *state);
    // The command's own keys, or NULL when memory runs out. It also sees dry runs.
    json_t *(*to_json)(const Run *run, const void *state);
    // The lines between those on the inputs and the verdict. Only the program calls it, on rank 0.
    void (*print)(const void *state);

    // The rest may be NULL. `write` and `page` are collective.
    void (*set_defaults)(void *state);
    Status (*write)(Run *run, const void *state);           // the files that the options name
    Status (*page)(Run *run, const void *state, FILE *out); // `out` is NULL except on rank 0
    RowResults (*rows)(const void *state);
    Status (*save_model)(Comm comm, const Run *run, const void *state, const char *path);
} Command;
