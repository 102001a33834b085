#include "train/trees.h"

#include "boost/losses.h"

// A small table is masked several times over, so that the trees meet each row both with and without
// its cells. That is worth it if some column loses this share of them.
enum { MAX_COPIES = 4, COPIED_ROWS = 1 << 17 };
static const double min_hidden_share = 0.05;

static const double few_clusters = 30;

// Of a standardised target.
static const double min_largest_residual = 4, max_largest_residual = 64;

static int most_copies(int64_t rows) {
    return (int)clip((double)COPIED_ROWS / (double)rows, 1, MAX_COPIES);
}

static int count_copies(const MaskerPlan *masker, const TrainingData *data) {
    double share = 0;
    for (int h = 0; h < masker->column_count; h++)
        share = fmax(share, masker_needed_rate(data, masker->columns[h]));
    return share < min_hidden_share ? 1 : most_copies(data->train.matrix.rows.total);
}

EnsembleBytes trees_bytes_needed(int64_t rows, int width, int outputs, int ranks) {
    return forest_bytes((double)rows, most_copies(rows), width, outputs, ranks);
}

Phase trees_forecast(const TrainPlan *plan, const TrainingData *data, int ranks) {
    return forest_forecast((double)data->train.matrix.rows.total, count_copies(&plan->masker, data),
                           data->layout.row_cells, target_output_width(&data->target), ranks);
}

// The best constant, from which the trees start.
static Status find_starts(Comm comm, const TrainingData *data, Forest *forest, Loss *loss) {
    const Examples *train = &data->train;
    const int classes = data->target.classes.count, count = classes > 0 ? classes : 2;
    SCOPED_ARENA(scratch);
    ExactSum *sums = ARENA_ARRAY(&scratch, ExactSum, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    double largest = 0;
    for (int64_t i = 0; i < train->matrix.rows.count; i++) {
        const double target = train->targets[i], weight = examples_weight(train, i);
        if (isnan(target))
            continue;
        exact_sum_add(&sums[classes > 0 ? (int)target : 0], weight);
        if (classes == 0)
            exact_sum_add(&sums[1], weight * target);
        largest = fabs(target) > largest ? fabs(target) : largest;
    }
    comm_sum_exact(comm, sums, count);
    const double first = exact_sum_value(&sums[0]), second = exact_sum_value(&sums[1]);
    if (classes == 0) {
        forest->starts[0] = (float)(second / first);
        *loss = squared_loss(
            (float)clip(comm_max(comm, largest), min_largest_residual, max_largest_residual));
    } else if (classes == 2) {
        forest->starts[0] = (float)log((second + 0.5) / (first + 0.5));
        *loss = logistic_loss();
    } else {
        for (int k = 0; k < classes; k++)
            forest->starts[k] =
                (float)log((exact_sum_value(&sums[k]) + 0.5) / (double)train->matrix.rows.total);
        *loss = softmax_loss();
    }
    return STATUS_OK;
}

typedef struct {
    const Masker *masker;
    Spool *hidden;
} MaskedCopy;

static void hide_cells(void *context, const int64_t *rows, int count, float *cells) {
    const MaskedCopy *copy = context;
    const MaskerPlan *plan = copy->masker->plan;
    for (int i = 0; i < count; i++, cells += copy->masker->data->layout.row_cells) {
        const bool *hidden = spool_read(copy->hidden, rows[i], 1);
        for (int h = 0; h < plan->column_count; h++)
            cells[plan->columns[h]] = hidden[h] ? NAN : cells[plan->columns[h]];
    }
}

static Status bin_rows_of(const Job *job, const TrainPlan *plan, const Validation *validation,
                          BinnedColumns columns, Arena *arena, BinnedRows *rows) {
    const TrainingData *data = validation->data;
    const Examples *const parts[] = {&data->train, &data->held_out.rows};
    Masker *masker = validation->masker;
    const int copies = count_copies(masker->plan, data), count = 2 * copies;
    SCOPED_ARENA(scratch);
    const double *weights[] = {examples_wide_weights(parts[0], &scratch),
                               examples_wide_weights(parts[1], &scratch)};
    RowDraw *draws = ARENA_ARRAY(&scratch, RowDraw, count);
    MaskedCopy *masked = ARENA_ARRAY(&scratch, MaskedCopy, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int d = 0; d < count; d++) {
        const bool is_held_out = d >= copies;
        const Examples *part = parts[is_held_out];
        draws[d] = (RowDraw){.cells = &part->matrix,
                             .weights = weights[is_held_out],
                             .key = random_subkey(random_key(plan->seed, "tree rows"), d),
                             .rate = INFINITY,
                             .scale = 1.0 / copies,
                             .labels = part->targets,
                             .held_out = is_held_out ? ALL_HELD_OUT : NONE_HELD_OUT};
        if (masker->plan->column_count == 0)
            continue;
        masked[d] = (MaskedCopy){masker, masker_hidden_cells(masker, job->spool_file,
                                                             part->matrix.rows.count, &scratch)};
        TRY(comm_agree(job->comm, arena_status(&scratch)));
        TRY(masker_cover(masker, random_subkey(random_key(plan->seed, "tree masks"), d), part,
                         masked[d].hidden, NULL));
        draws[d].hide = hide_cells, draws[d].context = &masked[d];
    }
    return binned_rows_create(job, columns, draws, count, 0, arena, rows);
}

Status trees_train(Job *job, const TrainPlan *plan, const Validation *validation, Arena *arena,
                   TrainedTrees *trees) {
    const TrainingData *data = validation->data;
    const Target *target = &data->target;
    Forest *forest = &trees->forest;
    ForestPlan fit = {.rows = (double)data->train.matrix.rows.total,
                      .is_regression = !target_has_classes(target),
                      .has_few_judges = data->train.matrix.clusters &&
                                        (double)data->held_out.rows.matrix.rows.total <
                                            few_clusters * cluster_size_of(&data->train.matrix),
                      .key = random_key(plan->seed, "trees")};
    job_phase(job, "trees");
    *trees = (TrainedTrees){.forest = forest_alloc(arena, fit.rows, target_output_width(target))};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(find_starts(job->comm, data, forest, &fit.loss));
    TRY(binned_columns_fit_to_labels(
        job->comm, &data->train.matrix, data->train.targets, target->classes.count,
        data->layout.encoder, random_key(plan->seed, "tree bins"), arena, &forest->trees.columns));
    TRY(forest_keep(job, data->layout.row_cells, forest, &trees->progress));
    if (forest_is_fitted(forest, &trees->progress))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    TRY(bin_rows_of(job, plan, validation, forest->trees.columns, &scratch, &rows));
    return forest_fit(job, &fit, &rows, forest, &trees->progress);
}

LossCurve trees_curve(const TrainedTrees *trees, const Target *target) {
    _Static_assert((int)FOREST_CURVE_POINTS <= (int)HISTORY_POINTS, "a curve has too few points");
    LossCurve curve = {0};
    for (int point = 0; point < FOREST_CURVE_POINTS; point++) {
        if (trees->progress.curve[point] == 0)
            continue;
        curve.steps[curve.count] = forest_curve_round(point);
        curve.losses[curve.count++] =
            trees->progress.curve[point] * (target_has_classes(target) ? 1 : 2);
    }
    return curve;
}
