// SIGUSR1, by which a scheduler asks a job to save its progress and end.
#pragma once

#include <stdbool.h>

typedef enum {
    STOP_AT_NEXT_STEP,
    // Reading tables can take minutes and has no steps. A rank that is still at it a few seconds
    // after the signal exits with 75 on its own.
    STOP_WITH_NOTHING_TO_SAVE,
    STOP_BY_DYING, // the signal's default, for a job with no checkpoint
} StopMode;

// Starts in STOP_AT_NEXT_STEP. Call it before MPI_Init, which can be slow on many nodes.
void stop_listen(void);

// Also applies to a signal that has already come.
void stop_set_mode(StopMode mode, int rank);

bool stop_was_requested(void);
