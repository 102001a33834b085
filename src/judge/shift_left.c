#include "judge/shift_left.h"

#include "boost/fit.h"
#include "boost/losses.h"

// The rows that it takes of each table, or this share of a huge one.
static const double QUICK_ROWS = 1 << 15, QUICK_SHARE = 1.0 / 64;
static const double THOROUGH_ROWS = 1 << 18, THOROUGH_SHARE = 1.0 / 8;

enum { MIN_ROWS = 100 };

static const double HELD_OUT_SHARE = 0.3;

// In log likelihood. Each family of models gains this much by chance less than once in 400.
static const double MIN_GAIN = 6;

typedef struct {
    Job *job;
    const EncodedPair *pair;
    bool is_quick;
    BinnedColumns columns;
} Checker;

static bool has_enough_rows(const RowMatrix *train, const RowMatrix *test) {
    return min_i64(train->rows.total, test->rows.total) >= MIN_ROWS;
}

static double rows_to_draw(const RowMatrix *table, bool is_quick) {
    const double n = (double)table->rows.total;
    return fmin(n, is_quick ? fmax(QUICK_ROWS, QUICK_SHARE * n)
                            : fmax(THOROUGH_ROWS, THOROUGH_SHARE * n));
}

static Status measure_gain(const Checker *checker, const double *weights, double least,
                           double *gain) {
    Job *job = checker->job;
    const RandomKey key = random_key(checker->pair->seed, "shift left");
    RowDraw draws[2];
    double effective[2];
    for (int side = 0; side < 2; side++) {
        const RowMatrix *cells = &checker->pair->frames[side]->cells;
        draws[side] = (RowDraw){.cells = cells,
                                .weights = side == 0 ? weights : cells->weights,
                                .key = random_subkey(key, side),
                                .label = (float)side};
        effective[side] =
            draw_at_most(job->comm, rows_to_draw(cells, checker->is_quick), &draws[side]);
    }
    // The tables weigh the same, and together as much as the evidence in their difference.
    const double each = 2 / (1 / effective[0] + 1 / effective[1]);
    for (int side = 0; side < 2; side++)
        draws[side].scale *= each / effective[side];
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    Descent descent;
    Trial trial;
    const Loss loss = logistic_loss();
    TRY(binned_rows_create(job, checker->columns, draws, 2, HELD_OUT_SHARE, &scratch, &rows));
    TRY(descent_create(&rows, &loss, &scratch, &descent));
    TRY(ensemble_try(job, &descent, key, checker->is_quick ? INFINITY : 0, &trial));
    *gain = trial_gain(&trial) > least ? trial_gain(&trial) / rows.held_out_weight : 0;
    return STATUS_OK;
}

Status shift_left_measure(Job *job, const EncodedPair *pair, const double *weights, bool is_quick,
                          ShiftLeft *left) {
    const RowMatrix *tables[] = {&pair->frames[0]->cells, &pair->frames[1]->cells};
    *left = (ShiftLeft){.is_measured = has_enough_rows(tables[0], tables[1])};
    if (!left->is_measured)
        return STATUS_OK;
    job_phase(job, "shift left");
    SCOPED_ARENA(scratch);
    Checker checker = {job, pair, is_quick, {0}};
    TRY(binned_columns_fit(job->comm, tables, pair->encoder, random_key(pair->seed, "checked bins"),
                           &scratch, &checker.columns));
    if (checker.columns.count > 0)
        TRY(measure_gain(&checker, weights, MIN_GAIN, &left->after));
    if (left->after == 0)
        return STATUS_OK;
    TRY(measure_gain(&checker, tables[0]->weights, 0, &left->before));
    left->share = left->after / fmax(left->before, left->after);
    return STATUS_OK;
}

EnsembleBytes shift_left_bytes(Comm comm, const EncodedPair *pair, bool is_quick) {
    if (!has_enough_rows(pair->train, pair->test))
        return (EnsembleBytes){0};
    const double rows = rows_to_draw(pair->train, is_quick) + rows_to_draw(pair->test, is_quick);
    const int width = pair->encoder->source_count;
    return ensemble_fit_bytes(rows, comm.size, width);
}
