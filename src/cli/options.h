// Command-line options, declared as tables that drive parsing, checking and help.
#pragma once

#include "base/option.h"

#include <stdio.h>

// A table whose offsets count from `offset` in the struct that is filled.
typedef struct {
    const char *title; // NULL ends a list
    const Option *options;
    size_t offset;
} OptionGroup;

typedef struct {
    const Option *option;
    const char *title;
    void *target;
    bool given;
} BoundOption;

enum { MAX_OPTIONS = 96 };

typedef struct {
    BoundOption options[MAX_OPTIONS];
    int count;
    Arena arena; // the values' text
} OptionSet;

void options_bind(OptionSet *set, OptionGroup group, void *arguments);

// words[0] is the command's name.
Status options_parse(OptionSet *set, int count, const char **words);
Status options_check_required(const OptionSet *set, const char *command);
bool options_given(const OptionSet *set, const char *name);
void options_print_help(const OptionSet *set, FILE *stream);
