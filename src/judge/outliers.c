#include "judge/outliers.h"

#include "base/order.h"
#include "comm/matrix.h"

enum { SAMPLE_ROWS = 256 };

// From the 10th to the 90th percentile. Reorders the values.
static double central_range(double *values, int count) {
    const double low = select_value(values, count, count / 10);
    return select_value(values, count, count - 1 - count / 10) - low;
}

Status warn_about_squashed_columns(const Job *job, const Encoder *encoder, const RowMatrix *train,
                                   const RowMatrix *test) {
    if (encoder->scaling == SCALE_NONE)
        return STATUS_OK;
    const int count = (int)min_i64(SAMPLE_ROWS, train->rows.total + test->rows.total);
    const int64_t width = train->width;
    SCOPED_ARENA(scratch);
    float *rows = ARENA_ARRAY(&scratch, float, (width * count));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(pooled_sample(job->comm, train, test, random_key(0, "outliers"), count, rows));

    // A twenty-fifth of what a normal column has. A column that is mostly one value is left alone.
    double narrowest = encoder->scaling == SCALE_STANDARD ? 0.1 : 0.015;
    const char *name = NULL;
    for (int64_t feature = 0; feature < width; feature++) {
        double values[SAMPLE_ROWS];
        for (int i = 0; i < count; i++)
            values[i] = rows[i * width + feature];
        const double range = central_range(values, count);
        const bool is_varied =
            select_value(values, count, count / 4) < select_value(values, count, count * 3 / 4);
        if (is_varied && range < narrowest) {
            narrowest = range;
            name = encoder->features[feature].name;
        }
    }
    if (name)
        job_warn(job,
                 "a few extreme values set the scale of '%s', so a shift in its other values would "
                 "go unseen. If they stand for missing cells, name them with --na; otherwise clip "
                 "the column or take its logarithm",
                 name);
    return STATUS_OK;
}
