#include "solve/lbfgs.h"

#include "base/numbers.h"

#include <string.h>

static double *slot(const Lbfgs *memory, double *ring, int pair) {
    return ring + (int64_t)(pair % memory->depth) * memory->size;
}

void lbfgs_remember(Lbfgs *memory, const double *s, const double *y) {
    if (!(ordered_dot(memory->size, s, y) > 0))
        return;
    memcpy(slot(memory, memory->s, memory->count), s, memory->size * sizeof *s);
    memcpy(slot(memory, memory->y, memory->count), y, memory->size * sizeof *y);
    memory->count++;
}

double lbfgs_direction(const Lbfgs *memory, const double *gradient, Precondition *precondition,
                       const void *context, double *direction) {
    const int size = memory->size, oldest = (int)max_i64(0, memory->count - memory->depth);
    double alphas[LBFGS_MAX_DEPTH] = {0}, curvatures[LBFGS_MAX_DEPTH] = {0};
    for (int k = 0; k < size; k++)
        direction[k] = -gradient[k];
    for (int i = memory->count - 1; i >= oldest; i--) {
        const double *s = slot(memory, memory->s, i), *y = slot(memory, memory->y, i);
        curvatures[i - oldest] = ordered_dot(size, s, y);
        alphas[i - oldest] = ordered_dot(size, s, direction) / curvatures[i - oldest];
        for (int k = 0; k < size; k++)
            direction[k] -= alphas[i - oldest] * y[k];
    }
    precondition(context, direction);
    for (int i = oldest; i < memory->count; i++) {
        const double *s = slot(memory, memory->s, i), *y = slot(memory, memory->y, i);
        const double beta = ordered_dot(size, y, direction) / curvatures[i - oldest];
        for (int k = 0; k < size; k++)
            direction[k] += (alphas[i - oldest] - beta) * s[k];
    }
    return -ordered_dot(size, gradient, direction);
}
