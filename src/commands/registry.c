#include "commands/registry.h"

#include <string.h>

const Command *const commands[] = {
    &kmm_command,     &mmd_command,     &train_command,   &predict_command,  &mask_command,
    &monitor_command, &inspect_command, &convert_command, &generate_command, NULL};

const Command *command_find(const char *name) {
    const Command *const *command = commands;
    while (*command && strcmp(name, (*command)->name) != 0)
        command++;
    return *command;
}
