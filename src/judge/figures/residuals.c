#include "judge/figures/residuals.h"

#include "stats/moments.h"

#include <math.h>

void residuals_begin(const Distributions *distributions, Residuals *residuals) {
    *residuals = (Residuals){.count = distributions->shifted_count};
    for (int c = 0; c < residuals->count; c++)
        residuals->of[c].bins = bins_halve(distributions->of[c].bins);
}

static double residual_of(const Target *target, double label, const double *prediction) {
    if (!isfinite(label))
        return NAN;
    if (!target_has_classes(target))
        return target_decode(target, label) - prediction[0];
    return label == UNKNOWN_CLASS ? 1 : 1 - prediction[(int)label];
}

Status residuals_add(Comm comm, const Model *model, const Examples *examples,
                     const Encoder *encoder, const RowMatrix *recorded, Series series,
                     Residuals *residuals) {
    const RowMatrix *rows = &examples->matrix;
    const int width = target_prediction_width(&model->target);
    SCOPED_ARENA(scratch);
    double *predictions;
    MomentSums sums[MAX_SHOWN_COLUMNS][BIN_SLOTS] = {0};
    TRY(model_predict(&(Job){.comm = comm}, model, rows, &scratch, &predictions));
    int64_t labelled = 0;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const double residual =
            residual_of(&model->target, examples->targets[i], predictions + i * width);
        labelled += isfinite(residual) != 0;
        for (int c = 0; c < residuals->count && isfinite(residual); c++) {
            const ShownBins *bins = &residuals->of[c].bins;
            const float cell = matrix_rows(recorded, i, 1)[bins->source - encoder->sources];
            moments_add(&sums[c][shown_bin(bins, cell)], residual, 1);
        }
    }
    residuals->rows[series] = comm_sum_i64(comm, labelled);
    comm_reduce_all(comm, sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < residuals->count; c++) {
        for (int b = 0; b < BIN_SLOTS; b++) {
            const bool is_shown = sums[c][b].weight >= MIN_ROWS_IN_BIN;
            residuals->of[c].means[series][b] = is_shown ? moments_mean(sums[c][b]) : NAN;
            residuals->of[c].deviations[series][b] =
                is_shown ? sqrt(moments_variance(sums[c][b])) : NAN;
        }
    }
    return STATUS_OK;
}
