// The program's side of a Run: its own options, and what it shows on standard error.
#pragma once

#include "cli/commands/commands.h"
#include "cli/progress.h"

// Declare as `SCOPED(session_end) Invocation session = {0};`.
typedef struct {
    const Command *command;
    Run run;
    void *arguments, *result;
    Progress progress;
    bool help, json, quiet;
} Invocation;

// Local. Sets the defaults, and binds every option that the command takes.
Status session_create(const Command *command, Comm comm, Invocation *session);

// Collective. Call once the options are parsed from `words`.
Status session_begin(Invocation *session, int word_count, const char **words);

void session_end(Invocation *session);
