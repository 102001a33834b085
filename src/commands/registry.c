#include "commands/registry.h"

const Command *const commands[] = {
    &kmm_command,     &mmd_command,     &train_command,   &predict_command,  &mask_command,
    &monitor_command, &inspect_command, &convert_command, &generate_command, NULL};
