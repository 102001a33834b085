// The time of --by, for a dry run. A small group's goes mostly to what the cost model leaves out,
// such as its checks and estimates, so a few small groups are really studied.
#include "commands/kmm/kmm.h"

#include "base/order.h"
#include "commands/shared/streaming.h"
#include "job/teams.h"
#include "kmm/methods.h"

static const double LARGEST_TRIAL = 32768, LONGEST_TRIAL_SECONDS = 1;

typedef struct {
    const KmmResult *result;
    Rates rates;
    int trial_count;
    GroupTrial trials[MAX_GROUP_TRIALS];
} Costs;

static double rows_of(const Costs *costs, int g) {
    const Group *group = &costs->result->groups.of[g];
    return (double)(group->n_train + group->n_test);
}

static double solving_seconds(const Costs *costs, int g, int ranks) {
    const KmmResult *result = costs->result;
    const Group *group = &result->groups.of[g];
    int64_t sizes[MAX_ARMS][2] = {{group->n_train, group->n_test}};
    const int solves =
        result->treatment.column ? treatment_solves(&result->treatment, group->rows, sizes) : 1;
    double seconds = 0;
    for (int s = 0; s < solves; s++) {
        KmmPlan plan;
        Phase phases[KMM_FORECAST_PHASES];
        if (weigh_plan_sizes(&result->weighing, sizes[s], &plan) != STATUS_OK)
            return 0;
        kmm_forecast(&plan, ranks, &costs->rates, phases);
        for (int i = 0; i < KMM_FORECAST_PHASES; i++)
            seconds += phases[i].seconds;
    }
    return seconds;
}

// The rest of its time is that of the trials, of which those nearest in size count most.
static double group_seconds(const void *context, int part, int ranks) {
    const Costs *costs = context;
    const int g = costs->result->groups.weighed[part];
    double rest = 0, total = 0;
    for (const GroupTrial *t = costs->trials; t < costs->trials + costs->trial_count; t++) {
        const double weight =
            1 / (0.01 + square(log(rows_of(costs, g) / rows_of(costs, t->group))));
        rest += weight * fmax(t->seconds - solving_seconds(costs, t->group, t->ranks), 0);
        total += weight;
    }
    return solving_seconds(costs, g, ranks) + (total > 0 ? rest / total : 0);
}

// At even quantiles of the small groups' sizes.
static Status choose_trials(Costs *costs) {
    const Groups *groups = &costs->result->groups;
    SCOPED_ARENA(scratch);
    double *keys = ARENA_ARRAY(&scratch, double, groups->weighed_count);
    TRY(arena_status(&scratch));
    int count = 0;
    for (int part = 0; part < groups->weighed_count; part++) {
        const int g = groups->weighed[part];
        if (rows_of(costs, g) <= LARGEST_TRIAL &&
            solving_seconds(costs, g, 1) <= LONGEST_TRIAL_SECONDS)
            keys[count++] = rows_of(costs, g) * groups->count + g;
    }
    sort_values(keys, count);
    costs->trial_count = (int)min_i64(count, MAX_GROUP_TRIALS);
    for (int i = 0; i < costs->trial_count; i++)
        costs->trials[i].group =
            (int)fmod(keys[(int)((i + 0.5) * count / costs->trial_count)], groups->count);
    return STATUS_OK;
}

Status groups_forecast(Run *run, KmmResult *result) {
    const Comm comm = run->job.comm;
    const Weighing *weighing = &result->weighing;
    const Groups *groups = &result->groups;
    const int ranks = (int)run->planned_ranks;
    Costs costs = {.result = result};
    TRY(kmm_calibrate(comm, &weighing->plan, weighing->pair.train, weighing->pair.test,
                      &costs.rates));
    comm_broadcast(comm, &costs.rates, sizeof costs.rates, 0);
    TRY(comm_agree(comm, choose_trials(&costs)));
    if (costs.trial_count > 0)
        TRY(groups_try(&run->job, result, costs.trials, costs.trial_count));
    Phase phase = {.name = "groups"};
    const TeamParts parts = {groups->weighed_count, groups->weighed_rows, &costs};
    TRY(comm_agree(comm, teams_forecast(parts, ranks, group_seconds, &phase.seconds)));
    Workload added = {.shapes = {result->inputs.frames[0].cells}};
    groups_add_workload(result, ranks, &added);
    run_forecast(run,
                 run->forecast.work_bytes + added.row_bytes + added.work_bytes +
                     (run->job.spool_file ? 0 : added.spooled_bytes),
                 &phase, 1);
    return STATUS_OK;
}
