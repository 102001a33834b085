#include "kmm/methods.h"

#include "comm/memory.h"

void kmm_outcome_release(KmmOutcome *outcome) {
    arena_release(&outcome->arena);
    *outcome = (KmmOutcome){0};
}

double kmm_bytes_needed(const KmmPlan *plan, Comm comm) {
    return weighting_method_find(plan->method, plan->kernel)->bytes(plan, comm);
}

static Phase phase_of(const char *name, CostTerms s, PhaseCost work) {
    const Traffic traffic =
        s.P > 1 ? (Traffic){llrint(work.messages), llrint(work.bytes)} : (Traffic){0};
    // An all-to-all, or a gather around a ring, takes a hop for each other rank.
    const double hop = traffic_seconds((Traffic){.messages = 1}, 2);
    const double seconds = work.pairs * s.rates->kernel_pair + work.other_seconds +
                           traffic_seconds(traffic, (int)s.P) + work.exchanges * (s.P - 1) * hop;
    return (Phase){
        .name = name, .seconds = seconds, .traffic = traffic, .kernel_pairs = work.pairs};
}

void kmm_forecast(const KmmPlan *plan, int ranks, const Rates *rates,
                  Phase phases[KMM_FORECAST_PHASES]) {
    const CostTerms s = {.plan = plan,
                         .rates = rates,
                         .P = ranks,
                         .n = (double)plan->n_train,
                         .t = (double)plan->n_test,
                         .b = 4.0 * plan->width,
                         .k = (double)plan->shards};
    PhaseCost means, solve;
    weighting_method_find(plan->method, plan->kernel)->forecast(s, &means, &solve);
    phases[0] = phase_of("kernel means", s, means);
    phases[1] = phase_of("solve", s, solve);
}

Status kmm_solve(Job *job, const KmmPlan *plan, const RowMatrix *train, const RowMatrix *test,
                 double *weights, KmmOutcome *outcome) {
    char what[64];
    snprintf(what, sizeof what, plan->solver == SOLVER_IPM ? "--solver ipm" : "--method %s",
             kmm_method_name(plan->method).text);
    TRY(memory_check(job->comm, kmm_bytes_needed(plan, job->comm), what));
    *outcome = (KmmOutcome){.busy_ranks = job->comm.size};
    const Task task = {.job = job,
                       .comm = job->comm,
                       .plan = plan,
                       .train = train,
                       .test = test,
                       .outcome = outcome};
    return weighting_method_find(plan->method, plan->kernel)->solve(&task, weights);
}

Status kmm_require_convergence(const KmmPlan *plan, const KmmOutcome *outcome) {
    if (outcome->unconverged == 0)
        return STATUS_OK;
    return FAIL("no convergence: %s of %s solves stopped short, with a residual of up to %.2g "
                "against --tol %.2g; raise --tol%s or --max-steps",
                text_count(outcome->unconverged).text, text_count(outcome->solves).text,
                outcome->residual,
                kmm_limits(plan, plan->sample_size).tolerance / (double)plan->sample_size,
                plan->kernel == KMM_GAUSSIAN ? ", --ridge" : "");
}
