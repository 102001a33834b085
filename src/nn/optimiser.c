#include "nn/optimiser.h"

#include "nn/loops.h"

#include <math.h>

Optimiser optimiser_create(Arena *arena, OptimiserKind kind, int64_t parameter_count) {
    const int64_t count = optimiser_moments(kind) * parameter_count;
    return (Optimiser){.kind = kind,
                       .parameter_count = parameter_count,
                       .state_count = count,
                       .state = ARENA_ARRAY(arena, float, count)};
}

void optimiser_step(Optimiser *optimiser, int64_t step, double rate, const float *gradient,
                    float *parameters) {
    Update update = {.rate = (float)rate,
                     .kept = (float)fmax(1 - rate * optimiser->weight_decay, 0),
                     .scale = 1,
                     .decay = 0.99F,
                     .square = optimiser->state};
    if (optimiser->kind == OPTIMISER_ADAM) {
        update.decay = 0.999F;
        update.mean_decay = 0.9F;
        update.mean = optimiser->state + optimiser->parameter_count;
        // Both running means start at 0, and these undo that bias.
        update.rate = (float)(rate / (1 - pow(update.mean_decay, (double)step + 1)));
        update.scale = (float)(1 / sqrt(1 - pow(update.decay, (double)step + 1)));
    }
    loops_chosen().update(update, optimiser->parameter_count, gradient, parameters);
}
