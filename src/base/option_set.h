// Option tables bound to the structs that they fill, so that a front end can set options by name.
#pragma once

#include "base/option.h"

// A table whose offsets count from `offset` in the struct that is filled.
typedef struct {
    const char *title; // NULL ends a list
    const Option *options;
    size_t offset;
    bool fills_run; // the Run, in place of the command's arguments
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

void options_bind(OptionSet *set, OptionGroup group, void *target);

// Copies the text. Refuses a second value for an option that takes one.
Status options_give(OptionSet *set, BoundOption *bound, const char *text);

// The option's place in the set, or -1; and the name that a mistyped one likely meant, or NULL.
int options_find(const OptionSet *set, const char *name);
const char *options_nearest(const OptionSet *set, const char *typed);
