#include "judge/figures/projection.h"

#include "comm/memory.h"

#include <lapacke.h>
#include <math.h>

enum { WORK_PER_DIMENSION = 64 };

static void centre_and_find_scatter(const Cloud *cloud, double *scatter) {
    const int d = cloud->dimensions;
    for (int k = 0; k < d; k++) {
        double sum = 0;
        for (int i = 0; i < cloud->count; i++)
            sum += cloud->values[i * d + k];
        for (int i = 0; i < cloud->count; i++)
            cloud->values[i * d + k] -= sum / cloud->count;
    }
    for (const double *x = cloud->values; x < cloud->values + cloud->count * d; x += d)
        for (int j = 0; j < d; j++)
            for (int k = j; k < d; k++)
                scatter[j * d + k] += x[j] * x[k];
}

// An eigenvector's sign is arbitrary, so its largest entry is taken as positive.
static double along(const double *direction, const double *point, int dimensions) {
    double sum = 0, largest = 0;
    for (int k = 0; k < dimensions; k++) {
        sum += direction[k] * point[k];
        largest = fabs(direction[k]) > fabs(largest) ? direction[k] : largest;
    }
    return largest < 0 ? -sum : sum;
}

static Status project(const Cloud *cloud, Projection *projection) {
    const int d = cloud->dimensions;
    SCOPED_ARENA(scratch);
    double *vectors = ARENA_ARRAY(&scratch, double, (d * d)), variances[MAX_EMBEDDED_DIMENSIONS],
           total = 0;
    double *work = ARENA_ARRAY(&scratch, double, (WORK_PER_DIMENSION * d));
    TRY(arena_status(&scratch));
    centre_and_find_scatter(cloud, vectors);
    if (LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', d, vectors, d, variances, work,
                           WORK_PER_DIMENSION * d) != 0)
        return FAIL("the principal components did not converge");
    for (int k = 0; k < d; k++)
        total += variances[k];
    for (int axis = 0; axis < 2; axis++)
        projection->explained[axis] = total > 0 ? fmax(variances[d - 1 - axis] / total, 0) : 0;
    const double *point = cloud->values;
    for (Series series = 0; series < SERIES_COUNT; series++)
        for (int i = 0; i < projection->counts[series]; i++, point += d)
            for (int axis = 0; axis < 2; axis++)
                projection->points[series][i][axis] = along(vectors + (d - 1 - axis) * d, point, d);
    return STATUS_OK;
}

Status projection_make(Comm comm, const InputLayout *layout, const Model *model,
                       const RowMatrix *const samples[SERIES_COUNT], Projection *projection) {
    TRY(comm_agree(comm, memory_reserve_blas()));
    SCOPED_ARENA(scratch);
    Cloud cloud;
    TRY(embed_rows(comm, layout, model, samples, SERIES_COUNT, &scratch, &cloud));
    for (Series series = 0; series < SERIES_COUNT; series++)
        projection->counts[series] = embedded_rows(samples[series]);
    return comm_agree(comm, comm.rank == 0 ? project(&cloud, projection) : STATUS_OK);
}
