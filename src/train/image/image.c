#include "train/image/image.h"

#include <math.h>

static bool test_has_missing_pixels(const TrainingData *data) {
    for (int p = 0; p < data->layout.column_count; p++)
        if (data->test_missing[p] > 0)
            return true;
    return false;
}

void image_set_defaults(const TrainingData *data, TrainPlan *plan) {
    enum { EPOCHS = 6, FIRST_POOLING = 1, SECOND_POOLING = 3 };
    const Shape image = data->layout.image;
    const int64_t rows = data->train.matrix.rows.total;
    plan->validation_rows = min_i64(plan->validation_rows, divide_up(rows, 10));
    plan->batch = 64;
    plan->steps = max_i64(EPOCHS * (rows - plan->validation_rows) / plan->batch, 1000);
    plan->predictor =
        (LearnerPlan){.spec = image_predictor_spec(image, target_output_width(&data->target)),
                      .gain = 1,
                      .optimiser = OPTIMISER_ADAM,
                      .rate = 0.005};
    plan->matching.layers[0] = SECOND_POOLING;
    plan->matching.layers[1] = FIRST_POOLING;
    // After masking, little is left to match but the noise of a small batch.
    plan->lambda = method_masks(plan->method) ? 1 : 10;

    MaskerPlan *masker = &plan->masker;
    masker->learner = (LearnerPlan){.spec = image_masker_spec(image),
                                    .gain = sqrt(6),
                                    .optimiser = OPTIMISER_ADAM,
                                    .rate = 0.002};
    // Occlusions that are already black give no rates to start from.
    masker->min_rate = test_has_missing_pixels(data) ? 0.02 : 0.5;
    masker->first_temperature = masker->last_temperature = 0.3;
    // The masker needs no predictor, so it learns first and is then frozen. A test image costs only
    // kernel values, and more of them give each masked image closer neighbours to learn from.
    masker->steps = masker->solo_steps = 1500;
    masker->solo_batch = 128;
    masker->solo_test_batch = 1024;
}
