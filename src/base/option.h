// A named setting, and the step from its text to its checked value. The command line and the
// public API share these.
#pragma once

#include "base/arena.h"
#include "base/text.h"

#include <stdbool.h>

enum { LONGEST_NUMBER_OPTION = 16 };

typedef struct {
    int count;
    double values[LONGEST_NUMBER_OPTION];
} NumberList;

// The C type that each stores into.
typedef enum {
    OPTION_FLAG,     // bool
    OPTION_INTEGER,  // int64_t
    OPTION_REAL,     // double
    OPTION_CHOICE,   // int or an enum: the index of the word in `value`, such as "a|b|c"
    OPTION_TEXT,     // const char *
    OPTION_INPUT,    // const char *: a file that is read, so no output may replace it
    OPTION_OUTPUT,   // const char *: a file, with one of the endings in `value`: "FILE.h5|.csv"
    OPTION_REALS,    // NumberList; the word `keyword` gives an empty one
    OPTION_INTEGERS, // NumberList
    OPTION_NAMES,    // Names, split at commas (\, is a comma); repeating the option adds to it
} OptionType;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): tables fill the first four by position
typedef struct {
    const char *name; // NULL ends a table
    OptionType type;
    size_t offset;
    const char *value; // what help shows after the name
    const char *help;
    double min, max; // for numbers, inclusive; a `max` of 0 means no limit
    bool required;
    bool is_operand; // given without its name, as in `inspect FILE`
    const char *keyword;
} Option;

// For `.min`, to exclude 0.
#define ABOVE_ZERO 0x1p-1022

// Text values are borrowed from `text`; lists are allocated in the arena.
Status option_store(const Option *option, const char *text, void *target, Arena *arena);
