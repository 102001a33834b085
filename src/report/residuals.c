#include "report/residuals.h"

#include <math.h>

Status residuals_begin(Comm comm, const EncodedPair *pair, const Distributions *distributions,
                       Residuals *residuals) {
    *residuals = (Residuals){.count = distributions->count};
    for (int c = 0; c < residuals->count; c++) {
        const int source = (int)(distributions->of[c].bins.source - pair->encoder->sources);
        TRY(bins_choose(comm, pair, source, MAX_RESIDUAL_BINS, &residuals->of[c].bins));
    }
    return STATUS_OK;
}

static double residual_of(const Target *target, double label, const double *prediction) {
    if (!isfinite(label))
        return NAN;
    if (!target_has_classes(target))
        return target_decode(target, label) - prediction[0];
    return label == UNKNOWN_CLASS ? 1 : 1 - prediction[(int)label];
}

Status residuals_add(Comm comm, const Model *model, const Examples *examples,
                     const RowMatrix *recorded, Series series, Residuals *residuals) {
    enum { ROWS, SUM, SQUARES, MOMENTS };
    const RowMatrix *rows = &examples->matrix;
    const int width = target_prediction_width(&model->target);
    SCOPED_ARENA(scratch);
    double *predictions, sums[MAX_SHOWN_COLUMNS][BIN_SLOTS][MOMENTS] = {0};
    TRY(model_predict(&(Job){.comm = comm}, model, rows, &scratch, &predictions));
    int64_t labelled = 0;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const double residual =
            residual_of(&model->target, examples->targets[i], predictions + i * width);
        labelled += isfinite(residual) != 0;
        for (int c = 0; c < residuals->count && isfinite(residual); c++) {
            double *bin =
                sums[c][bins_find(&residuals->of[c].bins, recorded->values + i * rows->width)];
            bin[ROWS]++;
            bin[SUM] += residual;
            bin[SQUARES] += square(residual);
        }
    }
    residuals->rows[series] = comm_sum_i64(comm, labelled);
    comm_reduce_all(comm, sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < residuals->count; c++) {
        for (int b = 0; b < BIN_SLOTS; b++) {
            const double *bin = sums[c][b];
            const double mean = bin[ROWS] >= MIN_ROWS_IN_BIN ? bin[SUM] / bin[ROWS] : NAN;
            residuals->of[c].means[series][b] = mean;
            residuals->of[c].deviations[series][b] =
                sqrt(clip(bin[SQUARES] / bin[ROWS] - square(mean), 0, INFINITY));
        }
    }
    return STATUS_OK;
}
