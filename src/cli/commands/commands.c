#include "cli/commands/commands.h"

const Subcommand subcommands[] = {
    {.command = &kmm_command, .print = print_kmm},
    {.command = &mmd_command, .print = print_mmd},
    {.command = &train_command},
    {.command = &predict_command},
    {.command = &mask_command},
    {.command = &inspect_command, .omits_time = true},
    {.command = &convert_command},
    {.command = &generate_command},
    {0},
};
