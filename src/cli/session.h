// The program's side of a Run: its own options, and what it shows on standard error.
#pragma once

#include "cli/commands/commands.h"
#include "cli/progress.h"

// Declare as `SCOPED(session_end) Session session = {0};`.
typedef struct {
    const Command *command;
    Run run;
    OptionSet options; // its arena owns the arguments and the result
    void *arguments, *result;
    Progress progress;
    bool help, json, quiet;
} Session;

// Local. Sets the defaults, and binds every option that the command takes.
Status session_create(const Command *command, Comm comm, Session *session);

// Collective. Call once the options are parsed from `words`.
Status session_begin(Session *session, int word_count, const char **words);

void session_end(Session *session);
