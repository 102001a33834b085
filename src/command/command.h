// A job as every front end sees it: its options by name, its one run_X call, its output files, and
// its result as JSON and as a page. Functions are collective unless they say otherwise.
#pragma once

#include "base/option_set.h"
#include "run/run.h"

#include <stdio.h>

// The options of the Run that a command takes.
enum { TAKES_SEED = 1, TAKES_CHECKPOINT = 2, TAKES_DRY_RUN = 4 };

// --report and --fail-on, for a place of the command's choice in its list of groups.
extern const Option report_options[];
#define REPORT_GROUP(heading)                                                                      \
    { .title = (heading), .options = report_options, .fills_run = true }

// The arguments and the result start zeroed. Only `compute` and `to_json` may not be NULL.
typedef struct {
    const char *name;
    const char *purpose; // one line
    const char *usage;   // what follows the name
    const char *example;
    const OptionGroup *groups;
    unsigned takes;
    size_t arguments_size;
    void (*set_defaults)(void *arguments);

    size_t result_size;
    Status (*compute)(Run *run, void *arguments, void *result);
    Status (*write)(Run *run, const void *arguments, void *result); // the files that they name
    // Local. The command's own keys, or NULL when memory runs out. It also sees dry runs.
    json_t *(*to_json)(const Run *run, const void *result);
    Status (*page)(Run *run, const void *result, FILE *out); // `out` is NULL except on rank 0
    void (*release)(void *result);
} Command;

extern const Command kmm_command, mmd_command, train_command, predict_command, mask_command;

// Local. Adds the command's own options, and those of the Run that it takes.
void command_bind_options(const Command *command, Run *run, void *arguments, OptionSet *set);

// The command's `compute`, which fails if rows that it streamed were lost on the way.
Status command_compute(const Command *command, Run *run, void *arguments, void *result);

// Writes the outputs, then the page that run->report names, and then removes the checkpoint. The
// result is safe by the time that the page is made, so a failure there is only a warning.
Status command_write(const Command *command, Run *run, const void *arguments, void *result);

// The page, on rank 0, which must free it. It leaves out times and ranks, so that it is the same
// however the job was run.
Status command_page(const Command *command, Run *run, const void *result, char **text);

// Local. What --json prints; call run_finish first. The caller owns it. NULL if memory runs out.
json_t *command_summary(const Command *command, const Run *run, const void *result);
