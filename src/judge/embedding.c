#include "judge/embedding.h"

#include "nn/network.h"

enum { VIEWED_ROWS = 16 };

// Wider rows are folded onto fewer numbers, with random signs. On 128, that keeps their distances
// to within about an eighth.
static void fold(const float *row, int width, int dimensions, double *point) {
    for (int k = 0; k < width; k++) {
        const double sign = k < dimensions || mix_bits(k) & 1 ? 1 : -1;
        point[k % dimensions] += isfinite(row[k]) ? sign * row[k] : 0;
    }
}

typedef struct {
    const InputLayout *layout;
    Network network;
    NetworkPass *pass; // NULL for the inputs themselves
    int layer, width;
    float *inputs;
} Viewer;

static Viewer viewer_create(Arena *arena, const InputLayout *layout, const Model *model) {
    Viewer viewer = {.layout = layout,
                     .width = layout->width,
                     .inputs = ARENA_ARRAY(arena, float, VIEWED_ROWS * layout->width)};
    if (model && model->spec.layer_count > 1) {
        viewer.network = network_create(arena, &model->spec);
        viewer.network.parameters = model->parameters;
        viewer.pass = pass_create(arena, &model->spec, VIEWED_ROWS);
        viewer.layer = model->spec.layer_count - 2;
        viewer.width = (int)network_spec_width(&model->spec, viewer.layer);
    }
    return viewer;
}

// Fills in those of the sample's first `count` rows that this rank holds.
static void add_sample(const Viewer *viewer, const RowMatrix *sample, int count, Cloud *cloud) {
    const int64_t own = min_i64(sample->rows.count, count - sample->rows.first);
    for (int64_t first = 0; first < own; first += VIEWED_ROWS) {
        const int64_t rows = min_i64(VIEWED_ROWS, own - first);
        const float *seen = viewer->inputs;
        layout_expand(viewer->layout, matrix_rows(sample, first, rows), rows, viewer->inputs);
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

Status embed_rows(Comm comm, const InputLayout *layout, const Model *model,
                  const RowMatrix *const *samples, int sample_count, Arena *arena, Cloud *cloud) {
    SCOPED_ARENA(scratch);
    const Viewer viewer = viewer_create(&scratch, layout, model);
    *cloud = (Cloud){.dimensions = (int)clip(viewer.width, 2, MAX_EMBEDDED_DIMENSIONS)};
    cloud->values = ARENA_ARRAY(arena, double, (sample_count * EMBEDDED_ROWS * cloud->dimensions));
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    for (int i = 0; i < sample_count; i++)
        if (samples[i])
            add_sample(&viewer, samples[i], embedded_rows(samples[i]), cloud);
    comm_reduce_all(comm, cloud->values, cloud->count * cloud->dimensions, MPI_DOUBLE, MPI_SUM);
    return STATUS_OK;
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

// Between equally many rows of each.
Status measure_separation(Comm comm, const Model *model, const RowMatrix *train,
                          const RowMatrix *test, double *separation) {
    SCOPED_ARENA(scratch);
    Cloud cloud;
    TRY(embed_rows(comm, &model->layout, model, (const RowMatrix *[]){train, test}, 2, &scratch,
                   &cloud));
    const int count = (int)min_i64(embedded_rows(train), embedded_rows(test));
    const double *const groups[] = {cloud.values,
                                    cloud.values + embedded_rows(train) * cloud.dimensions};
    ExactSum sum = {0};
    for (int i = comm.rank; i < 2 * count; i += comm.size)
        exact_sum_add(&sum, own_share(groups, count, cloud.dimensions, i % 2, i / 2));
    comm_sum_exact(comm, &sum, 1);
    *separation = exact_sum_value(&sum) / (2 * count);
    return STATUS_OK;
}
