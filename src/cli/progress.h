// Progress on standard error: one line redrawn in a terminal, and occasional whole lines in a log.
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_terminal, has_open_line, owes_hint;
    const char *phase;
    double start, phase_start, phase_start_fraction, last_fraction, next_line;
} Progress;

Progress progress_start(int ranks);
void progress_show(Progress *progress, const char *phase, double fraction);

// Call before printing anything else.
void progress_clear(Progress *progress);
