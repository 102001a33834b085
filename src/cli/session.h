// One command from its words to its summary, with what the program shows on the way.
#pragma once

#include "commands/command.h"

// Collective. words[0] is the command's name.
Status session_run(const Command *command, Comm comm, int count, const char **words);

// Fails if anything that was printed to standard output is lost.
Status flush_summary(void);
