#include "cli/commands/commands.h"

const Subcommand subcommands[] = {
    {.command = &kmm_command, .print = print_kmm},
    {.command = &mmd_command, .print = print_mmd},
    {.command = &train_command, .print = print_train},
    {.command = &predict_command, .print = print_predict},
    {.command = &mask_command, .print = print_mask},
    {.command = &inspect_command, .print = print_inspect, .omits_time = true},
    {.command = &convert_command, .print = print_convert},
    {.command = &generate_command, .print = print_generate},
    {0},
};
