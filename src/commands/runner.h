// The one way in which the program, the C API and Python run a command.
#pragma once

#include "commands/command.h"

// Declare as `SCOPED(runner_release) Runner runner = {0};`, and do not move it.
typedef struct {
    const Command *command;
    Run run;
    OptionSet options; // its arena owns the state
    void *state;
} Runner;

// Local. Sets the command's defaults, and binds its options for the front end to give.
Status runner_create(const Command *command, Comm comm, Runner *runner);
void runner_release(Runner *runner);

// Takes the result on every rank, and gets the listener's context. It also sees a dry run, and a
// failure that the result explains.
typedef Status (*Deliver)(void *context);

// Collective. Checks the output paths, computes, writes the files and delivers the result. Only
// then is a verdict as bad as --fail-on returned as STATUS_BAD_VERDICT. The listener hears each
// warning once.
Status runner_run(Runner *runner, Listener listener, const char *command_line, Deliver deliver);

// Collective. The page, on rank 0, which must free it. It leaves out times and ranks, so that it is
// the same however the job was run.
Status runner_page(Runner *runner, char **text);

// Local, for a Deliver. What --json prints, which the caller owns, or NULL if memory runs out; and
// the same as text on standard output, for the program.
json_t *summary_to_json(const Runner *runner);
void summary_print(const Runner *runner);

// Collective. Refuses an output that is an input or another output, or that cannot be written.
Status check_output_paths(Comm comm, const OptionSet *set);

// Whether the options ask for any result on the disk.
bool names_result_file(const OptionSet *set);
