// The command line: parsing it into a set of options, and their help.
#pragma once

#include "commands/runner.h"

typedef struct {
    bool json, quiet, help;
    const char *jobs;
} ProgramOptions;

// runner_create, with the program's own options too.
Status options_create(const Command *command, Comm comm, ProgramOptions *own, Runner *runner);

// words[0] is the command's name.
Status options_parse(OptionSet *set, int count, const char **words);
Status options_check_required(const OptionSet *set, const char *command);
void options_print_help(const Command *command, const OptionSet *set);
