// The commands, for every front end.
#pragma once

#include "commands/command.h"

extern const Command kmm_command, mmd_command, train_command, predict_command, mask_command,
    monitor_command, inspect_command, convert_command, generate_command;

// In the order of the help. NULL ends the list.
extern const Command *const commands[];

// NULL for a name that no command has.
const Command *command_find(const char *name);
