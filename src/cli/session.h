// The program's side of a Run: its own options, and what it shows as it goes and at the end.
#pragma once

#include "cli/progress.h"
#include "commands/runner.h"

// Declare as `SCOPED(session_end) Session session = {0};`.
typedef struct {
    Runner runner;
    Progress progress;
    bool help, json, quiet;
} Session;

// Local. Sets the defaults, and binds every option that the command takes.
Status session_create(const Command *command, Comm comm, Session *session);

// Collective. Call once the options are parsed from `words`.
Status session_run(Session *session, int word_count, const char **words);

void session_end(Session *session);

// Fails if anything that was printed to standard output is lost.
Status flush_summary(void);
