// Numbers and names as people read them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int count;
    const char **names;
} Names;

// Returned by value, so that `text_count(n).text` can be a printf argument.
typedef struct {
    char text[32];
} ShortText;

ShortText text_count(int64_t count);     // 1,234,567
ShortText text_figure(double value);     // three digits: 0.0123, 12,300, 1.23e+20
ShortText text_percent(double share);    // 0%, 0.42%, 4.2%, 42%
ShortText text_bytes(double bytes);      // 1.5 GB
ShortText text_duration(double seconds); // 0.42 s, 3 min 20 s, 2 h 05 min

// The word at `index` in "a|b|c".
ShortText text_choice(const char *words, int index);

// Ignores letter case.
bool text_ends_with(const char *text, const char *ending);

// Finds the candidate that a mistyped name most likely meant. Start with {.typed = name}, offer
// each candidate, then read `nearest`, which stays NULL when none is close.
typedef struct {
    const char *typed;
    const char *nearest;
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
