#include "boost/losses.h"

#include "base/exponential.h"

static inline float odds_against(float score) {
    const float size = fabsf(score);
    return exponential(size < 60 ? -size : -60);
}

ISA_BODY void derivatives(int count, const float *scores, const float *labels, float *residuals,
                          float *curvatures) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float odds = odds_against(scores[i]), likelier = 1 / (1 + odds);
        residuals[i] = labels[i] - (scores[i] > 0 ? likelier : odds * likelier);
        curvatures[i] = odds * likelier * likelier;
    }
}

ISA_BODY void values(int count, const float *scores, const float *labels, float *losses) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        losses[i] = log_1_plus(odds_against(scores[i])) +
                    ((scores[i] > 0 ? scores[i] : 0) - labels[i] * scores[i]);
}

ISA_VARIANTS(derivatives,
             (int count, const float *scores, const float *labels, float *residuals,
              float *curvatures),
             (count, scores, labels, residuals, curvatures))
ISA_VARIANTS(values, (int count, const float *scores, const float *labels, float *losses),
             (count, scores, labels, losses))

Loss logistic_loss(void) {
    const Isa isa = isa_chosen();
    return (Loss){ISA_VARIANT(isa, derivatives), ISA_VARIANT(isa, values), .max_residual = 1,
                  .max_curvature = 0.25F};
}

static void squared_derivatives(int count, const float *scores, const float *labels,
                                float *residuals, float *curvatures) {
    for (int i = 0; i < count; i++)
        residuals[i] = labels[i] - scores[i], curvatures[i] = 1;
}

static void squared_values(int count, const float *scores, const float *labels, float *losses) {
    for (int i = 0; i < count; i++)
        losses[i] = (labels[i] - scores[i]) * (labels[i] - scores[i]) / 2;
}

Loss squared_loss(float max_residual) {
    return (Loss){squared_derivatives, squared_values, max_residual, .max_curvature = 1};
}

ISA_BODY void softmax_derivatives(int count, const float *scores, const float *labels,
                                  float *residuals, float *curvatures) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float chance = odds_against(scores[i]);
        residuals[i] = labels[i] - chance;
        curvatures[i] = chance * fabsf(1 - chance);
    }
}

ISA_VARIANTS(softmax_derivatives,
             (int count, const float *scores, const float *labels, float *residuals,
              float *curvatures),
             (count, scores, labels, residuals, curvatures))

static void softmax_values(int count, const float *scores, const float *labels, float *losses) {
    for (int i = 0; i < count; i++)
        losses[i] = labels[i] * fabsf(scores[i]);
}

Loss softmax_loss(void) {
    return (Loss){ISA_VARIANT(isa_chosen(), softmax_derivatives), softmax_values, .max_residual = 1,
                  .max_curvature = 0.25F};
}
