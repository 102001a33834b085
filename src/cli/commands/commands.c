#include "cli/commands/commands.h"

const Subcommand subcommands[] = {
    {.command = &kmm_command, .print = print_kmm},
    {.command = &mmd_command, .print = print_mmd},
    {.command = &train_command, .print = print_train},
    {.command = &predict_command, .print = print_predict},
    {.command = &mask_command, .print = print_mask},
    {.command = &inspect_command, .omits_time = true},
    {.command = &convert_command},
    {.command = &generate_command},
    {0},
};
