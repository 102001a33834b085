// What a command declares. main.c parses its options, checks its output paths, runs it and prints
// its summary.
#pragma once

#include "cli/session.h"

// Shared options that a command takes, beyond --json, --quiet and --help.
enum { TAKES_SEED = 1, TAKES_CHECKPOINT = 2, TAKES_DRY_RUN = 4 };

typedef struct {
    const char *name;
    const char *purpose; // one line
    const char *usage;   // what follows the name
    const char *example;
    const OptionGroup *groups;
    unsigned takes;
    size_t arguments_size;
    void (*set_defaults)(void *arguments); // may be NULL; the arguments start zeroed
    // Collective. Fills session->summary, which is what --json prints.
    Status (*run)(Session *session, void *arguments);
    // On rank 0: the same summary as text, on standard output.
    void (*print)(const json_t *summary);
} Command;

extern const Command kmm_command, mmd_command, train_command, predict_command, mask_command,
    inspect_command, convert_command, generate_command;

// NULL ends the list.
extern const Command *const commands[];

#define PROGRAM_PURPOSE                                                                            \
    "corrects the shift between a training table and the table a model will be used on"

// Fills session->options with the command's own options and the shared ones that it takes.
void command_bind_options(const Command *command, Session *session, void *arguments);
