#include "report/projection.h"

#include "comm/memory.h"
#include "nn/network.h"

#include <lapacke.h>
#include <math.h>

// Wider rows are folded onto this many numbers, with random signs, which keeps their distances to
// within about an eighth.
enum { MAX_DIMENSIONS = 128, CHUNK_ROWS = 16, WORK_PER_DIMENSION = 64 };

typedef struct {
    int dimensions, count;
    double *values; // [count][dimensions]
} Cloud;

static void fold(const float *row, int width, int dimensions, double *point) {
    for (int k = 0; k < width; k++) {
        const double sign = k < dimensions || mix_bits(k) & 1 ? 1 : -1;
        point[k % dimensions] += isfinite(row[k]) ? sign * row[k] : 0;
    }
}

typedef struct {
    const InputLayout *layout;
    Network network;
    Pass *pass; // NULL for the inputs themselves
    int layer, width;
    float *inputs;
} Viewer;

static Viewer viewer_create(Arena *arena, const InputLayout *layout, const Model *model) {
    Viewer viewer = {.layout = layout,
                     .width = layout->width,
                     .inputs = ARENA_ARRAY(arena, float, CHUNK_ROWS * layout->width)};
    if (model && model->spec.layer_count > 1) {
        viewer.network = network_create(arena, &model->spec);
        viewer.network.parameters = model->parameters;
        viewer.pass = pass_create(arena, &model->spec, CHUNK_ROWS);
        viewer.layer = model->spec.layer_count - 2;
        viewer.width = (int)network_spec_width(&model->spec, viewer.layer);
    }
    return viewer;
}

// Fills in those of the sample's first `count` rows that this rank holds.
static void add_sample(const Viewer *viewer, const RowMatrix *sample, int count, Cloud *cloud) {
    const int64_t own = min_i64(sample->rows.count, count - sample->rows.first);
    for (int64_t first = 0; first < own; first += CHUNK_ROWS) {
        const int64_t rows = min_i64(CHUNK_ROWS, own - first);
        const float *seen = viewer->inputs;
        layout_expand(viewer->layout, sample->values + first * sample->width, rows, (Mask){0},
                      viewer->inputs);
        if (viewer->pass) {
            network_forward(&viewer->network, viewer->pass, viewer->inputs, rows);
            seen = pass_output(viewer->pass, viewer->layer);
        }
        const int64_t place = cloud->count + sample->rows.first + first;
        for (int64_t i = 0; i < rows; i++)
            fold(seen + i * viewer->width, viewer->width, cloud->dimensions,
                 cloud->values + (place + i) * cloud->dimensions);
    }
    cloud->count += count;
}

// The share of a point's nearest neighbours, ties included, that are in its own group.
static double own_share(const double *const groups[2], int count, int d, int group, int index) {
    const double *point = groups[group] + index * d;
    double nearest = INFINITY, own = 0, tied = 0;
    for (int g = 0; g < 2; g++) {
        for (int i = 0; i < count; i++) {
            double distance = 0;
#pragma omp simd reduction(+ : distance)
            for (int k = 0; k < d; k++)
                distance += square(groups[g][i * d + k] - point[k]);
            if (distance > nearest || (g == group && i == index))
                continue;
            if (distance < nearest)
                own = tied = 0;
            nearest = distance;
            own += g == group;
            tied++;
        }
    }
    return own / tied;
}

// Between equally many rows of the first series and of the test table, which comes last.
static double find_separation(const Cloud *cloud, int test_count) {
    const int first_count = cloud->count - test_count,
              count = (int)min_i64(first_count, test_count);
    const double *const groups[] = {cloud->values, cloud->values + first_count * cloud->dimensions};
    double sum = 0;
    for (int i = 0; i < 2 * count; i++)
        sum += own_share(groups, count, cloud->dimensions, i % 2, i / 2);
    return sum / (2 * count);
}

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
    double *vectors = ARENA_ARRAY(&scratch, double, (d * d)), variances[MAX_DIMENSIONS], total = 0;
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
            projection->points[series][i] = (Point){along(vectors + (d - 1) * d, point, d),
                                                    along(vectors + (d - 2) * d, point, d)};
    return STATUS_OK;
}

Status projection_make(Comm comm, const InputLayout *layout, const Model *model,
                       const RowMatrix *const samples[SERIES_COUNT], Projection *projection) {
    TRY(comm_agree(comm, memory_reserve_blas()));
    SCOPED_ARENA(scratch);
    const Viewer viewer = viewer_create(&scratch, layout, model);
    Cloud cloud = {.dimensions = (int)clip(viewer.width, 2, MAX_DIMENSIONS)};
    cloud.values = ARENA_ARRAY(&scratch, double, (SERIES_COUNT * MAX_POINTS * cloud.dimensions));
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const RowMatrix *sample = samples[series];
        projection->counts[series] = sample ? (int)min_i64(sample->rows.total, MAX_POINTS) : 0;
        if (sample)
            add_sample(&viewer, sample, projection->counts[series], &cloud);
    }
    comm_reduce_all(comm, cloud.values, cloud.count * cloud.dimensions, MPI_DOUBLE, MPI_SUM);
    if (model && comm.rank == 0)
        projection->separation = find_separation(&cloud, projection->counts[SERIES_TEST]);
    return comm_agree(comm, comm.rank == 0 ? project(&cloud, projection) : STATUS_OK);
}
