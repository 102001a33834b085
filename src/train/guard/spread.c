#include "train/guard/spread.h"

#include <math.h>

// The bins reach 4 deviations either way.
static const double bin_width = 8.0 / (SPREAD_BINS - 1);

// Shared between the two nearest bins, which keeps the mean.
static void add_number(Spread *spread, double encoded, double weight) {
    const double place =
        fmin(fmax(encoded / bin_width + (SPREAD_BINS - 1) / 2.0, 0), SPREAD_BINS - 1);
    const int below = (int)fmin(place, SPREAD_BINS - 2);
    spread->bins[below] += weight * (below + 1 - place);
    spread->bins[below + 1] += weight * (place - below);
    spread->encoded_mean += weight * encoded;
}

Status spread_measure(const Job *job, const Model *model, const Examples *rows, Arena *arena,
                      Spread *spread) {
    const Comm comm = job->comm;
    const Target *target = &model->target;
    const int width = target_prediction_width(target);
    const int64_t count = rows->matrix.rows.count;
    *spread = (Spread){.means = ARENA_ARRAY(arena, double, width)};
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    double *predictions, sums[2] = {0};
    TRY(model_predict(job, model, &rows->matrix, &scratch, &predictions));
    for (int64_t i = 0; i < count; i++) {
        sums[0] += examples_weight(rows, i);
        sums[1] += square(examples_weight(rows, i));
    }
    comm_reduce_all(comm, sums, 2, MPI_DOUBLE, MPI_SUM);
    spread->rows = square(sums[0]) / sums[1];
    for (int64_t i = 0; i < count; i++) {
        const double weight = examples_weight(rows, i) / sums[0];
        for (int k = 0; k < width; k++)
            spread->means[k] += weight * predictions[i * width + k];
        if (!target_has_classes(target))
            add_number(spread, target_encode(target, predictions[i]), weight);
    }
    comm_reduce_all(comm, spread->means, width, MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(comm, spread->bins, SPREAD_BINS, MPI_DOUBLE, MPI_SUM);
    spread->encoded_mean = comm_sum(comm, spread->encoded_mean);
    return STATUS_OK;
}

double spread_distance(const Target *target, const Spread *a, const Spread *b) {
    double distance = 0, carried = 0;
    for (int k = 0; k < target->classes.count; k++)
        distance += fabs(a->means[k] - b->means[k]) / 2;
    for (int bin = 0; bin < SPREAD_BINS && !target_has_classes(target); bin++) {
        carried += a->bins[bin] - b->bins[bin];
        distance += fabs(carried) * bin_width;
    }
    return distance;
}
