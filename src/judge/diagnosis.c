#include "judge/diagnostics.h"

#include "comm/memory.h"
#include "stats/moments.h"

WeightSummary weights_summarise(Comm comm, const RowMatrix *rows, const double *weights,
                                double bound) {
    enum { AT_ZERO, AT_BOUND, TOTALS };
    const WeightTotals all = weights_total(comm, rows->rows, weights);
    double totals[TOTALS] = {0}, min = INFINITY, max = 0;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const double weight = weights[i], own = row_weight(rows, i);
        const double units = rint(row_units(rows, i));
        totals[AT_ZERO] += weight <= 1e-6 * own ? units : 0;
        totals[AT_BOUND] += own > 0 && weight >= own * bound * (1 - 1e-6) ? units : 0;
        min = weight < min ? weight : min;
        max = weight > max ? weight : max;
    }
    comm_reduce_all(comm, totals, TOTALS, MPI_DOUBLE, MPI_SUM);
    const double n = (double)represented_rows(rows);
    const double effective =
        rows->counted_rows ? effective_under(comm, rows, weights) : all.effective_rows;
    return (WeightSummary){
        .min = comm_min(comm, min),
        .max = comm_max(comm, max),
        .mean = all.mean,
        .effective_size = effective / design_effect_of(rows),
        .design_effect = design_effect_of(rows),
        .draws = n / design_effect_of(rows),
        .share_at_zero = totals[AT_ZERO] / n,
        .share_at_bound = totals[AT_BOUND] / n,
    };
}

static int sample_rows(int columns) {
    return (int)clip(SAMPLED_CELLS / fmax(columns, 1), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
}

static int mismatch_rows(const EncodedPair *pair, DiagnosisPlan plan) {
    const bool is_large = max_i64(pair->train->rows.total, pair->test->rows.total) > MISMATCH_ROWS;
    return plan.is_quick && is_large ? QUICK_MISMATCH_ROWS : MISMATCH_ROWS;
}

Status diagnosis_measure(Comm comm, const EncodedPair *pair, DiagnosisPlan plan, Arena *arena,
                         Diagnosis *diagnosis) {
    const int columns = pair->encoder->source_count, rows = sample_rows(columns);
    const RandomKey key = random_key(pair->seed, "mismatch");
    SCOPED_ARENA(scratch);
    PairSample sample;
    TRY(priority_sample(comm, &pair->frames[0]->cells, plan.weights, key, rows, &scratch,
                        &sample.train));
    TRY(priority_sample(comm, &pair->frames[1]->cells, NULL, key, rows, &scratch, &sample.test));
    bool *is_unsupported = ARENA_ARRAY(&scratch, bool, pair_rows(&sample));
    TRY(comm_agree(comm, arena_status(&scratch)));
    *diagnosis =
        (Diagnosis){.train_rows = sample.train.table_plain, .test_rows = sample.test.table_plain};
    diagnosis->has_clusters = cluster_size_of(&pair->frames[0]->cells) > 1 ||
                              cluster_size_of(&pair->frames[1]->cells) > 1;
    if (columns > 0)
        TRY(column_shifts_measure(comm, pair->frames, plan.weights, &sample, is_unsupported, arena,
                                  &diagnosis->columns));
    if (columns > 0 && plan.bandwidths)
        TRY(support_measure(comm, pair, plan.bandwidths, &sample, &diagnosis->columns,
                            is_unsupported, &diagnosis->support));
    if (plan.weights)
        diagnosis->weights =
            weights_summarise(comm, &pair->frames[0]->cells, plan.weights, plan.bound);
    if (!plan.weights || !plan.bandwidths)
        return STATUS_OK;
    return mismatch_measure(comm, pair, plan.bandwidths, &sample, plan.weights,
                            mismatch_rows(pair, plan), &diagnosis->mismatch);
}

double diagnosis_bytes(Comm comm, const EncodedPair *pair, DiagnosisPlan plan) {
    enum { BYTES_PER_SAMPLED_ROW = 120 };
    const double n = (double)pair->train->rows.total, t = (double)pair->test->rows.total;
    const int columns = pair->encoder->source_count, width = pair->train->width;
    const double sampled = fmin(n, sample_rows(columns)) + fmin(t, sample_rows(columns));
    const double shifts = BYTES_PER_SAMPLED_ROW * sampled + (double)columns * sizeof(ColumnShift) +
                          balance_bytes(pair->encoder);
    if (!plan.bandwidths)
        return shifts;
    const double x = 4.0 * width * fmin(n, mismatch_rows(pair, plan)),
                 y = 4.0 * width * fmin(t, mismatch_rows(pair, plan));
    return shifts + x + y + gather_bytes(comm, y) + kernel_bytes(width);
}
