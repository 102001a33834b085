#include "train/forecast.h"

#include "base/clock.h"
#include "train/loop.h"

#include <math.h>

static const double calibration_seconds = 0.25;

typedef struct {
    int64_t steps, max_steps;
    double start, first, last;
} Stopwatch;

static bool note_step(void *context, const char *phase, double fraction) {
    (void)phase;
    (void)fraction;
    Stopwatch *watch = context;
    watch->last = clock_seconds();
    if (++watch->steps == 1)
        watch->first = watch->last;
    return watch->steps == watch->max_steps || watch->last - watch->first > calibration_seconds;
}

// The first step also touches every page, so it counts only when it is alone.
static Status time_steps(Loop *loop, int64_t first, int64_t count, double *seconds) {
    Stopwatch watch = {.steps = 0, .max_steps = count, .start = clock_seconds()};
    loop->job->listener = (Listener){.progress = note_step, .context = &watch};
    loop->step = first;
    const Status status = loop_run(loop, 0);
    loop->job->listener = (Listener){0};
    *seconds = comm_max(loop->job->comm,
                        watch.steps > 1 ? (watch.last - watch.first) / (double)(watch.steps - 1)
                                        : watch.last - watch.start);
    return status == STATUS_STOPPED ? STATUS_OK : status;
}

static void add_messages(Traffic *traffic, int64_t messages, int64_t floats) {
    traffic->messages += messages;
    traffic->bytes += floats * (int64_t)sizeof(float);
}

static Traffic step_traffic(const TrainPlan *plan, const TrainingData *data, bool is_solo) {
    const MaskerPlan *masker = &plan->masker;
    const NetworkSpec *spec = &plan->predictor.spec;
    const int64_t rows =
        is_solo ? masker->solo_batch + masker->solo_test_batch : plan->batch + plan->test_batch;
    Traffic traffic = {.messages = 1};
    if (is_solo || masker->steps > masker->solo_steps)
        add_messages(&traffic, 4,
                     rows * data->layout.width + network_spec_parameters(&masker->learner.spec));
    if (is_solo)
        return traffic;
    for (int i = 0; i < plan_predictor_count(plan); i++)
        add_messages(&traffic, 1, network_spec_parameters(spec));
    for (int i = 0; i < matched_layer_count(plan->matching.kind); i++)
        add_messages(&traffic, 5, rows * network_spec_width(spec, plan->matching.layers[i]));
    return traffic;
}

Status train_forecast(Comm comm, const TrainPlan *plan, const TrainingData *data, int ranks,
                      Phase phases[TRAIN_FORECAST_PHASES], int *phase_count) {
    SCOPED_ARENA(scratch);
    Job job = {.comm = comm};
    Loop loop;
    TRY(loop_create(&job, &scratch, plan, data, &loop));
    *phase_count = 0;
    for (int stage = 0; stage < TRAIN_FORECAST_PHASES; stage++) {
        const bool is_solo = stage == 0;
        const int64_t steps = is_solo ? plan->masker.solo_steps : plan->steps;
        if (steps == 0)
            continue;
        double seconds;
        TRY(time_steps(&loop, is_solo ? 0 : plan->masker.solo_steps, steps, &seconds));
        if (plan->is_spread) {
            const int64_t turns = divide_up(plan->members, ranks);
            phases[(*phase_count)++] =
                (Phase){.name = "train", .seconds = (double)(steps * turns) * seconds * comm.size};
            continue;
        }
        const Traffic traffic = step_traffic(plan, data, is_solo);
        // An all-reduce moves its payload twice.
        const double waiting =
            traffic_seconds((Traffic){traffic.messages, 2 * traffic.bytes}, ranks);
        const double all_steps = (double)steps * plan->members;
        const double sent = ranks > 1 ? all_steps : 0;
        phases[(*phase_count)++] = (Phase){
            .name = is_solo ? "train the masker" : "train",
            .seconds =
                all_steps * (ranks == comm.size ? seconds : seconds * comm.size / ranks + waiting),
            .traffic = {(int64_t)fmin(sent * (double)traffic.messages, 0x1p62),
                        (int64_t)fmin(sent * (double)traffic.bytes, 0x1p62)}};
    }
    return STATUS_OK;
}
