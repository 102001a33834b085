#include "boost/logistic.h"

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
