// What train would cost, and how many ranks it can use.
#include "commands/train/training.h"

#include "train/footprint.h"
#include "train/forecast.h"

// Twice the ranks must leave at most this share of the time.
static const double worthwhile_share = 0.8;

// What the weights and the estimate behind the expected error take, on their small samples.
static const double carrying_bytes = 14e6;

enum { MAX_RANKS = 1 << 16 };

static double seconds_on(const Training *training, StepTimes times, int ranks) {
    Phase phases[TRAIN_FORECAST_PHASES];
    double seconds = 0;
    for (int i = train_forecast(&training->plan, &training->data, times, ranks, phases); i-- > 0;)
        seconds += phases[i].seconds;
    return seconds;
}

static void find_useful_ranks(const Training *training, StepTimes times, Forecast *forecast) {
    const TrainPlan *plan = &training->plan;
    int ranks = 1;
    while (ranks < MAX_RANKS && seconds_on(training, times, 2 * ranks) <
                                    worthwhile_share * seconds_on(training, times, ranks))
        ranks *= 2;
    forecast->useful_ranks = ranks;
    forecast->way_to_use_more = plan->is_spread                        ? "a larger --ensemble"
                                : plan->steps > 0 && plan->rounds == 1 ? "a larger --batch"
                                                                       : "a larger table";
}

Status training_dry_run(Run *run, const Training *training) {
    const TrainingData *data = &training->data;
    const Comm planned = {.size = (int)run->planned_ranks};
    const bool needs_kmm = training_computes_weights(&training->arguments);
    if (needs_kmm)
        TRY(training_forecast_weights(run, training));
    StepTimes times;
    TRY(train_time_steps(&run->job, &training->plan, data, &times));
    Phase phases[TRAIN_FORECAST_PHASES];
    const int count = train_forecast(&training->plan, data, times, planned.size, phases);
    const double previews = (double)training->previews.max_rows;
    const double bytes = fmax(
        plan_bytes(&training->plan, data, planned, previews, run->job.spool_file),
        training_judge_bytes(training, planned, needs_kmm || data->train.weights) + carrying_bytes);
    run_forecast(run, bytes, phases, count);
    find_useful_ranks(training, times, &run->forecast);
    return STATUS_OK;
}
