#include "train/guard/histogram.h"

#include "stats/moments.h"

// The bins span 4 deviations either way.
static const double bin_width = 8.0 / (PREDICTION_BINS - 1);

// Shared between the two nearest bins, which keeps the mean.
static void add_number(PredictionHistogram *histogram, double encoded, double weight) {
    const double place =
        fmin(fmax(encoded / bin_width + (PREDICTION_BINS - 1) / 2.0, 0), PREDICTION_BINS - 1);
    const int below = (int)fmin(place, PREDICTION_BINS - 2);
    histogram->bins[below] += weight * (below + 1 - place);
    histogram->bins[below + 1] += weight * (place - below);
    histogram->encoded_mean += weight * encoded;
}

Status histogram_of_predictions(const Job *job, const Model *model, const Examples *rows,
                                Arena *arena, PredictionHistogram *histogram) {
    const Comm comm = job->comm;
    const Target *target = &model->target;
    const int width = target_prediction_width(target);
    const int64_t count = rows->matrix.rows.count;
    *histogram = (PredictionHistogram){.means = ARENA_ARRAY(arena, double, width)};
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    double *predictions, sums[2] = {0};
    TRY(model_predict(job, model, &rows->matrix, &scratch, &predictions));
    for (int64_t i = 0; i < count; i++) {
        sums[0] += examples_weight(rows, i);
        sums[1] += square(examples_weight(rows, i));
    }
    comm_reduce_all(comm, sums, 2, MPI_DOUBLE, MPI_SUM);
    histogram->rows = effective_size(sums[0], sums[1]);
    for (int64_t i = 0; i < count; i++) {
        const double weight = examples_weight(rows, i) / sums[0];
        for (int k = 0; k < width; k++)
            histogram->means[k] += weight * predictions[i * width + k];
        if (!target_has_classes(target))
            add_number(histogram, target_encode(target, predictions[i]), weight);
    }
    comm_reduce_all(comm, histogram->means, width, MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(comm, histogram->bins, PREDICTION_BINS, MPI_DOUBLE, MPI_SUM);
    histogram->encoded_mean = comm_sum(comm, histogram->encoded_mean);
    return STATUS_OK;
}

double histogram_distance(const Target *target, const PredictionHistogram *a,
                          const PredictionHistogram *b) {
    double distance = 0, carried = 0;
    for (int k = 0; k < target->classes.count; k++)
        distance += fabs(a->means[k] - b->means[k]) / 2;
    for (int bin = 0; bin < PREDICTION_BINS && !target_has_classes(target); bin++) {
        carried += a->bins[bin] - b->bins[bin];
        distance += fabs(carried) * bin_width;
    }
    return distance;
}
