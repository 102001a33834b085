#include "nn/task_loss.h"

#include <math.h>
#include <string.h>

// For x ≤ 0. Anything smaller adds nothing to a gradient but denormal numbers.
static float small_exp(float x) {
    return x < -60 ? 0 : expf(x);
}

static float sigmoid(float logit) {
    const float tail = small_exp(-fabsf(logit));
    return (logit < 0 ? tail : 1) / (1 + tail);
}

// Returns ln Σ exp(logits). probabilities may be logits, or NULL.
static double softmax(const float *logits, int width, float *probabilities) {
    float largest = logits[0];
    for (int c = 1; c < width; c++)
        largest = logits[c] > largest ? logits[c] : largest;
    double sum = 0;
    for (int c = 0; c < width; c++) {
        const float term = small_exp(logits[c] - largest);
        sum += term;
        if (probabilities)
            probabilities[c] = term;
    }
    for (int c = 0; probabilities && c < width; c++)
        probabilities[c] = (float)(probabilities[c] / sum);
    return largest + log(sum);
}

// One row's loss, with its derivative in `slope` unless that is NULL.
static double row_loss(TaskLoss loss, const float *output, int width, float target, float *slope) {
    if (loss == LOSS_SOFTMAX) {
        const double value = softmax(output, width, slope) - output[(int)target];
        if (slope)
            slope[(int)target] -= 1;
        return value;
    }
    const double z = *output;
    if (slope)
        *slope = loss == LOSS_BINARY ? sigmoid(*output) - target : 2 * (*output - target);
    if (loss == LOSS_BINARY)
        return (z > 0 ? z : 0) - z * target + log1pf(small_exp(-fabsf(*output)));
    return (z - target) * (z - target);
}

double task_loss(TaskLoss loss, LabelledOutputs batch, double scale, float *gradient) {
    double sum = 0;
    for (int64_t i = 0; i < batch.rows; i++) {
        float *slope = gradient ? gradient + i * batch.width : NULL;
        if (isnan(batch.targets[i])) {
            if (slope)
                memset(slope, 0, batch.width * sizeof *slope);
            continue;
        }
        const double weight = scale * (batch.weights ? batch.weights[i] : 1);
        sum += weight * row_loss(loss, batch.outputs + i * batch.width, batch.width,
                                 batch.targets[i], slope);
        for (int c = 0; slope && c < batch.width; c++)
            slope[c] *= (float)weight;
    }
    return sum;
}

void task_predictions(TaskLoss loss, const float *outputs, int64_t rows, int width,
                      float *predictions) {
    if (loss == LOSS_SOFTMAX)
        for (int64_t i = 0; i < rows; i++)
            softmax(outputs + i * width, width, predictions + i * width);
    else
        for (int64_t i = 0; i < rows * width; i++)
            predictions[i] = loss == LOSS_BINARY ? sigmoid(outputs[i]) : outputs[i];
}
