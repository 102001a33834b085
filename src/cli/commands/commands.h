// The program's commands. Those that the library offers too are in command/; this folder has their
// results as text, and the commands that only the program has.
#pragma once

#include "command/command.h"

typedef struct {
    const Command *command;
    // On rank 0: the lines between those on the inputs and those on the time.
    void (*print)(const Run *run, const void *result);
    bool omits_time;
} Subcommand;

#define PROGRAM_PURPOSE                                                                            \
    "corrects the shift between a training table and the table a model will be used on"

// A row of NULLs ends the list.
extern const Subcommand subcommands[];

extern const Command inspect_command, convert_command, generate_command;

void print_kmm(const Run *run, const void *untyped);
void print_mmd(const Run *run, const void *untyped);
void print_train(const Run *run, const void *result);
void print_predict(const Run *run, const void *result);
void print_mask(const Run *run, const void *result);
void print_inspect(const Run *run, const void *result);
void print_convert(const Run *run, const void *result);
void print_generate(const Run *run, const void *result);
