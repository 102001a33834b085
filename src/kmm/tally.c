#include "kmm/methods.h"

#include <math.h>

void tally_add(Tally *tally, QpOutcome outcome, int64_t size) {
    tally->solves++;
    tally->unconverged += !outcome.converged;
    tally->steps += (double)outcome.steps;
    tally->residual = fmax(tally->residual, outcome.residual / (double)size);
}

void tally_merge(Comm comm, Tally own, Tally *total) {
    double counts[] = {own.solves, own.unconverged, own.steps};
    comm_reduce_all(comm, counts, LENGTH_OF(counts), MPI_DOUBLE, MPI_SUM);
    total->solves += counts[0];
    total->unconverged += counts[1];
    total->steps += counts[2];
    total->residual = fmax(total->residual, comm_max(comm, own.residual));
}

Status tally_keep(Job *job, const char *name, Tally *tally) {
    return job_keep(job, name, VALUE_DOUBLE, sizeof *tally / sizeof(double), tally);
}

void tally_report(const Tally *tally, KmmOutcome *outcome) {
    outcome->solves = (int64_t)tally->solves;
    outcome->unconverged = (int64_t)tally->unconverged;
    outcome->steps = (int64_t)tally->steps;
    outcome->residual = tally->residual;
}
