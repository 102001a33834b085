// One family's turn at adding terms to an ensemble. A stage stops when the held-out rows show no
// more gain, and leaves the descent's scores up to date with what it kept. The constants that head
// the stages' files were set on the tuning halves of docs/benchmarks/large-shifts.md.
#pragma once

#include "boost/ensemble.h"

// What one step of a stage hands to the next, zeroed at its start. Its fields are doubles, so that
// a checkpoint can keep it.
typedef struct {
    double step;
    double first_loss, best_loss, marked_loss; // on the held-out rows
    double best_size, marked_step;
    double last_gain; // of a window of trees
} StageState;

static inline double stage_gain(const StageState *state) {
    return state->first_loss - state->best_loss;
}

typedef struct {
    Job *job;
    const Descent *descent;
    Ensemble *ensemble;
    RandomKey key;
    bool is_trial;      // a short run, to see what the family can gain; it saves nothing
    bool is_follower;   // another family has had its turn, so little may be left
    bool is_brief;      // the family will have another turn
    double negligible;  // a gain that is small beside that of the earlier stages
    const int *ranking; // the columns, most promising first
    StageState *state;
    float *training;    // [training_size()] the network's optimiser
    double done, share; // of the phase: before this stage, and its own
} Stage;

// Collective, as are the fits.
static inline Status stage_step(const Stage *stage, double fraction) {
    const double done = stage->done + stage->share * fraction;
    return stage->is_trial ? comm_agree(stage->job->comm, job_poll(stage->job, done))
                           : job_step(stage->job, done);
}

Status fit_small_trees(const Stage *stage);
Status fit_deep_trees(const Stage *stage);
Status fit_grids(const Stage *stage);
Status fit_network(const Stage *stage);

// Adds a few deep trees that see the held-out rows too.
Status finish_deep_trees(const Stage *stage);

int64_t training_size(void);

double trees_bytes(int columns);
double grids_bytes(int columns);
