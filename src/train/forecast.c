#include "train/forecast.h"

#include "base/clock.h"
#include "train/loop.h"
#include "train/trees.h"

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
    const Status status = loop_run_to(loop, 0, loop->plan->steps);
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

// Kernel sums stay within blocks, so only gradients and a few sums travel.
static Traffic step_traffic(const TrainPlan *plan, bool is_solo) {
    const MaskerPlan *masker = &plan->masker;
    Traffic traffic = {.messages = 1};
    if (is_solo || masker->steps > masker->solo_steps)
        add_messages(&traffic, 2, network_spec_parameters(&masker->learner.spec));
    if (is_solo)
        return traffic;
    for (int i = 0; i < plan_predictor_count(plan); i++)
        add_messages(&traffic, 2, network_spec_parameters(&plan->predictor.spec));
    add_messages(&traffic, plan->lambda > 0 ? 2 : 0, 0);
    return traffic;
}

static int64_t stage_steps(const TrainPlan *plan, bool is_solo) {
    return is_solo ? plan->masker.solo_steps : plan->steps;
}

Status train_time_steps(const Job *job, const TrainPlan *plan, const TrainingData *data,
                        StepTimes *times) {
    SCOPED_ARENA(scratch);
    Job timed = {.comm = job->comm, .spool_file = job->spool_file};
    Loop loop;
    TRY(loop_check_memory(&timed, plan, data));
    TRY(loop_create(&timed, &scratch, plan, data, &loop));
    *times = (StepTimes){0};
    for (int stage = 0; stage < LENGTH_OF(times->seconds); stage++) {
        const int64_t steps = stage_steps(plan, stage == 0);
        if (steps > 0)
            TRY(time_steps(&loop, stage == 0 ? 0 : plan->masker.solo_steps, steps,
                           &times->seconds[stage]));
        times->seconds[stage] *= job->comm.size;
    }
    return STATUS_OK;
}

static Phase forecast_stage(const TrainPlan *plan, bool is_solo, double step_seconds, int ranks) {
    const double steps = (double)stage_steps(plan, is_solo);
    if (plan->is_spread)
        return (Phase){.name = "train",
                       .seconds = steps * (double)divide_up(plan->members, ranks) * step_seconds};
    const Traffic traffic = step_traffic(plan, is_solo);
    // An all-reduce moves its payload twice.
    const double waiting = traffic_seconds((Traffic){traffic.messages, 2 * traffic.bytes}, ranks);
    const double all_steps = steps * fmax(plan->members, 1), sent = ranks > 1 ? all_steps : 0;
    return (Phase){.name = is_solo ? "train the masker" : "train",
                   .seconds = all_steps * (step_seconds / ranks + waiting),
                   .traffic = {(int64_t)fmin(sent * (double)traffic.messages, 0x1p62),
                               (int64_t)fmin(sent * (double)traffic.bytes, 0x1p62)}};
}

int train_forecast(const TrainPlan *plan, const TrainingData *data, StepTimes times, int ranks,
                   Phase phases[TRAIN_FORECAST_PHASES]) {
    int count = 0;
    if (plan->masker.solo_steps > 0)
        phases[count++] = forecast_stage(plan, true, times.seconds[0], ranks);
    if (arch_has_trees(plan->arch))
        phases[count++] = trees_forecast(plan, data, ranks);
    if (plan->steps > 0)
        phases[count++] = forecast_stage(plan, false, times.seconds[1], ranks);
    return count;
}
