#include "train/spread.h"

#include "comm/rows.h"
#include "train/guard/guard.h"

#include <string.h>

enum { MIN_TURNS = 15, MAX_TURN_STEPS = 128 };

static const double hopeless_skill_lost = 0.15;

// What a member has between its turns, apart from the arrays of floats.
typedef struct {
    History history;
    struct {
        double loss, step;
    } best[MAX_CANDIDATES];
} MemberProgress;

// This rank's members, which take turns in one loop.
typedef struct {
    RowRange members;
    int64_t state_size;
    float *states; // [members.count][state_size]
    MemberProgress *progress;
    TrainingData data;
    Job job; // of this rank alone
    Loop loop;
} Team;

static Status copy_tables(Comm comm, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                          Team *team) {
    const bool wants = team->members.count > 0;
    const int64_t train_rows = wants ? data->train.matrix.rows.total : 0;
    const int64_t test_rows = wants ? plan_copied_test_rows(plan, data) : 0;
    const Subset test = subset_of_all(&data->test, random_key(plan->seed, "copied test rows"));
    SCOPED_ARENA(scratch);
    int64_t *rows = ARENA_ARRAY(&scratch, int64_t, max_i64(train_rows, test_rows));
    TRY(comm_agree(comm, arena_status(&scratch)));
    team->data = *data;
    permutation_list(&test.shuffle, 0, test_rows, rows);
    TRY(examples_copy(comm, arena, &data->test, rows, test_rows, &team->data.test));
    // A copy also spares each batch the realignment, and the disk.
    if (comm.size == 1 && !data->train.matrix.value_spool)
        return STATUS_OK;
    for (int64_t i = 0; i < train_rows; i++)
        rows[i] = i;
    const Examples *held_out = &data->held_out.rows;
    TRY(examples_copy(comm, arena, held_out, rows, wants ? held_out->matrix.rows.total : 0,
                      &team->data.held_out.rows));
    return examples_copy(comm, arena, &data->train, rows, train_rows, &team->data.train);
}

static float *move_floats(float *kept, float *live, int64_t count, bool restores) {
    memcpy(restores ? live : kept, restores ? kept : live, count * sizeof *kept);
    return kept + count;
}

// Between the loop and a member's place.
static void move_state(Team *team, int64_t own, bool restores) {
    Loop *loop = &team->loop;
    MemberProgress *progress = &team->progress[own];
    float *kept = team->states + own * team->state_size;
    for (int i = 0; i < loop->candidate_count; i++) {
        CandidateNetwork *candidate = &loop->candidates[i];
        const Optimiser *optimiser = &candidate->learner.optimiser;
        const int64_t count = optimiser->parameter_count;
        kept = move_floats(kept, candidate->learner.network.parameters, count, restores);
        kept = move_floats(kept, candidate->best.parameters, count, restores);
        kept = move_floats(kept, optimiser->state, optimiser->state_count, restores);
        if (restores) {
            candidate->best_loss = progress->best[i].loss;
            candidate->best_step = (int64_t)fmin(fmax(progress->best[i].step, 0), 0x1p53);
        } else {
            progress->best[i].loss = candidate->best_loss;
            progress->best[i].step = (double)candidate->best_step;
        }
    }
    if (restores)
        loop->history = progress->history;
    else
        progress->history = loop->history;
}

static Status take_turns(Team *team, int64_t first, int64_t end) {
    for (int64_t own = 0; own < team->members.count; own++) {
        move_state(team, own, true);
        team->loop.step = first;
        TRY(loop_run_to(&team->loop, team->members.first + own, end));
        move_state(team, own, false);
    }
    return STATUS_OK;
}

// Whether the held-out loss has long been rising. An earlier step would be kept in any case.
static bool has_overfitted(const Team *team, const MemberProgress *progress, int64_t step) {
    const int point = history_point(step, team->loop.plan->steps) - 1;
    if (point < 0 || progress->history.counts[CURVE_VALIDATION][point] == 0)
        return false;
    const double lost =
        skill_lost(progress->history.sums[CURVE_VALIDATION][point], progress->best[ASKED_FOR].loss,
                   team->loop.validation.sample.constant_loss);
    return (double)step >= 2 * progress->best[ASKED_FOR].step && lost > hopeless_skill_lost;
}

// Collective.
static bool is_hopeless(Comm comm, const TrainPlan *plan, const Team *team, int64_t step) {
    int64_t count = 0;
    for (int64_t own = 0; own < team->members.count; own++)
        count += has_overfitted(team, &team->progress[own], step);
    return comm_sum_i64(comm, count) == plan->members;
}

static Status train_in_turns(Job *job, const TrainPlan *plan, Team *team) {
    const double step_cost =
        (double)network_spec_parameters(&plan->predictor.spec) * (double)plan->batch;
    // A power of two, so that a turn uses all the batches that it fetches.
    const double wanted = fmin(0x1p31 / step_cost, (double)plan->steps / MIN_TURNS);
    const int64_t turn_steps = (int64_t)exp2(floor(log2(clip(wanted, 1, MAX_TURN_STEPS))));
    SCOPED_STATE(state, job);
    job_begin_state(job, plan_state_version(plan));
    int64_t step = 0;
    TRY(job_keep_cursor(job, "train/step", plan->steps, &step));
    TRY(job_keep_rows(job, "train/states", VALUE_FLOAT, plan->members, team->state_size,
                      team->states));
    TRY(job_keep_rows(job, "train/progress", VALUE_DOUBLE, plan->members,
                      sizeof(MemberProgress) / sizeof(double), team->progress));
    while (step < plan->steps && !is_hopeless(job->comm, plan, team, step)) {
        const int64_t end = min_i64(step + turn_steps, plan->steps);
        TRY(comm_agree(job->comm, take_turns(team, step, end)));
        step = end;
        TRY(job_step(job, (double)step / (double)plan->steps));
    }
    team->loop.step = step;
    return STATUS_OK;
}

static Status finish_members(Team *team, EnsembleTotals *ensembles, MemberTotals *totals) {
    for (int64_t own = 0; own < team->members.count; own++) {
        const int64_t member = team->members.first + own;
        move_state(team, own, true);
        TRY(loop_finish(&team->loop, member, ensembles, totals + member * MAX_CANDIDATES));
    }
    return STATUS_OK;
}

// A place is written by one rank and zero on the others. Sums are then taken in the members' order.
static Status collect(Comm comm, const TrainPlan *plan, Team *team, EnsembleTotals *ensembles,
                      History *history) {
    const int64_t count = (int64_t)plan->members * MAX_CANDIDATES;
    SCOPED_ARENA(scratch);
    MemberTotals *totals = ARENA_ARRAY(&scratch, MemberTotals, count);
    MemberProgress *progress = ARENA_ARRAY(&scratch, MemberProgress, plan->members);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(comm_agree(comm, finish_members(team, ensembles, totals)));
    comm_reduce_all(comm, totals, count * (int64_t)sizeof *totals, MPI_UINT8_T, MPI_BOR);
    const RowSource own = {
        .rows = team->members, .row_bytes = sizeof(MemberProgress), .data = team->progress};
    TRY(rows_gather_range(comm, own, 0, plan->members, progress));
    for (int member = 0; member < plan->members; member++)
        history_merge(history, &progress[member].history);
    for (int i = 0; i < plan_predictor_count(plan); i++) {
        const Model *model = &ensembles[i].model;
        comm_reduce_all(comm, model->parameters,
                        model->members * network_spec_parameters(&model->spec), MPI_UINT32_T,
                        MPI_BOR);
        for (int member = 0; member < plan->members; member++)
            ensemble_totals_add(&ensembles[i], totals[member * MAX_CANDIDATES + i]);
    }
    return STATUS_OK;
}

Status spread_train(Job *job, const TrainPlan *plan, const TrainingData *data,
                    EnsembleTotals *ensembles, History *history) {
    const Comm comm = job->comm;
    const int64_t parameters = network_spec_parameters(&plan->predictor.spec);
    const int arrays = 2 + optimiser_moments(plan->predictor.optimiser);
    SCOPED_ARENA(scratch);
    Team team = {.members = range_of_rank(comm, plan->members),
                 .state_size = plan_predictor_count(plan) * parameters * arrays,
                 .job = {.comm = comm_wrap(MPI_COMM_SELF)}};
    job_phase(job, "train");
    team.states = ARENA_ARRAY(&scratch, float, team.members.count *team.state_size);
    team.progress = ARENA_ARRAY(&scratch, MemberProgress, team.members.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(copy_tables(comm, plan, data, &scratch, &team));
    TrainPlan of_networks = *plan;
    of_networks.arch = ARCH_MLP;
    TRY(comm_agree(comm, team.members.count > 0 ? loop_create(&team.job, &scratch, &of_networks,
                                                              &team.data, &team.loop)
                                                : STATUS_OK));
    TRY(train_in_turns(job, plan, &team));
    return collect(comm, plan, &team, ensembles, history);
}
