#include "train/guard/skill.h"

#include "stats/moments.h"
#include "train/holdout.h"
#include "train/previews.h"

// The training rows' mean target, or their share of each class. The held-out rows' own would be
// perfect for a class that none of them has.
static void find_constant(Comm comm, const TrainingData *data, double *constant) {
    const Examples *train = &data->train;
    const bool has_classes = target_has_classes(&data->target);
    const int width = target_prediction_width(&data->target);
    double total = 0;
    for (int64_t i = 0; i < train->matrix.rows.count; i++) {
        const double weight = examples_weight(train, i), target = train->targets[i];
        if (isnan(target))
            continue;
        constant[has_classes ? (int)target : 0] += has_classes ? weight : weight * target;
        total += weight;
    }
    comm_reduce_all(comm, constant, width, MPI_DOUBLE, MPI_SUM);
    total = comm_sum(comm, total);
    for (int k = 0; k < width; k++)
        constant[k] /= total;
    if (!has_classes)
        constant[0] = target_decode(&data->target, constant[0]);
}

static double row_loss(const Target *target, const double *prediction, float truth) {
    return target_has_classes(target) ? class_loss(prediction[(int)truth])
                                      : square(target_encode(target, prediction[0]) - truth);
}

static Skill compare_losses(Comm comm, const Target *target, const Examples *rows,
                            const double *predictions, const double *constant) {
    // Each sums a product of a row's weighted gain g and the constant's weighted loss c.
    enum { G, C, GG, GC, CC, WEIGHT, SQUARED_WEIGHT, UNUSUAL, SUMS };
    const int width = target_prediction_width(target), commonest = likeliest_class(constant, width);
    double sums[SUMS] = {0};
    for (int64_t i = 0; i < rows->matrix.rows.count; i++) {
        const float truth = rows->targets[i];
        const double weight = examples_weight(rows, i);
        if (!examples_is_taught(rows, i))
            continue;
        const double c = weight * row_loss(target, constant, truth);
        const double g = c - weight * row_loss(target, predictions + i * width, truth);
        const bool is_unusual = !target_has_classes(target) || (int)truth != commonest;
        const double terms[SUMS] = {g, c, g * g, g * c, c * c, weight, square(weight), is_unusual};
        for (int k = 0; k < SUMS; k++)
            sums[k] += terms[k];
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    if (!(sums[C] > 0))
        return (Skill){0};
    const double share = sums[G] / sums[C];
    const double scatter = sums[GG] - 2 * share * sums[GC] + square(share) * sums[CC];
    return (Skill){.share = share,
                   .error = sqrt(fmax(scatter, 0)) / sums[C],
                   .telling_rows =
                       fmin(sums[UNUSUAL], effective_size(sums[WEIGHT], sums[SQUARED_WEIGHT]))};
}

static Status mask_as_test_rows(const TrainPlan *plan, const Validation *validation,
                                const Examples *rows) {
    const TrainingData *data = validation->data;
    if (layout_is_image(&data->layout))
        return masker_blank(validation->masker, validation->key, rows, rows->matrix.values);
    const Patterns *patterns = &plan->masker.patterns;
    const MaskerPlan pattern = {.kind = MASKER_PATTERN,
                                .column_count = patterns->count,
                                .columns = patterns->columns,
                                .patterns = *patterns};
    SCOPED_ARENA(scratch);
    Masker masker;
    TRY(masker_create(validation->masker->comm, &scratch, &pattern, data, rows->matrix.rows.total,
                      0, &masker));
    return masker_blank(&masker, validation->key, rows, rows->matrix.values);
}

Status assess_skill(const Job *job, const TrainPlan *plan, const Model *model,
                    const Validation *validation, Arena *arena, Rehearsal *rehearsal) {
    if (!validation->is_held_out)
        return STATUS_OK;
    rehearsal->constant = ARENA_ARRAY(arena, double, target_prediction_width(&model->target));
    TRY(comm_agree(job->comm, arena_status(arena)));
    find_constant(job->comm, validation->data, rehearsal->constant);
    Examples *rows = &rehearsal->rows;
    TRY(holdout_copy(job->comm, arena, &validation->all.examples, previews_max_rows(&model->layout),
                     rows));
    TRY(mask_as_test_rows(plan, validation, rows));
    TRY(model_predict(job, model, &rows->matrix, arena, &rehearsal->predictions));
    rehearsal->skill = compare_losses(job->comm, &model->target, rows, rehearsal->predictions,
                                      rehearsal->constant);
    return STATUS_OK;
}
