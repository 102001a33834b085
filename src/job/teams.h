// Runs many parts of a job side by side, each on a team of ranks that suits its size. The parts go
// in waves, the largest first. A small part gets one rank, and a large one all of them, with the
// job's own progress and checkpoints. comm/split.h brings a part's rows to its team.
#pragma once

#include "job/job.h"

typedef struct {
    int count;
    const int64_t *rows; // [count] the size of each part
    const void *context; // for the functions below
} TeamParts;

// Called on all ranks in each wave, so it may move rows among them, and its status must be agreed
// by all. A rank with nothing to do has the part -1. The record starts zeroed, and that of the
// team's first rank is kept.
typedef Status TeamTurn(const void *context, Comm all, Job *team, int part, void *record);

// Collective. Gives every rank each part's record, whose bytes are a multiple of 8. The records and
// the parts that are done are kept in the caller's state, where the arena must outlive them. Other
// work that keeps state must come afterwards.
Status teams_run(Job *job, TeamParts parts, TeamTurn *turn, int64_t record_bytes, void *records,
                 Arena *arena);

// Local. The time on so many ranks, from that of a part on a team.
typedef double TeamSeconds(const void *context, int part, int ranks);
Status teams_forecast(TeamParts parts, int ranks, TeamSeconds *of_part, double *seconds);

// Local. No rank gets more rows of a part than this.
double teams_most_rows(TeamParts parts, int ranks);
