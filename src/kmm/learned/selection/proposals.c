// Terms that the searches put forward, and the price of having searched for them.
#include "kmm/learned/knobs.h"
#include "kmm/learned/selection/learner.h"

static bool term_uses(const Term *term, int variable, int factors) {
    for (int f = 0; f < factors; f++)
        if (term->factors[f].variable == variable)
            return true;
    return false;
}

static bool is_used_besides(const KernelOutline *outline, int variable, int skipped_term) {
    for (int g = 0; g < outline->term_count; g++)
        if (g != skipped_term &&
            term_uses(&outline->terms[g], variable, outline->terms[g].factor_count))
            return true;
    return false;
}

bool variable_is_used(const KernelOutline *outline, int variable) {
    return is_used_besides(outline, variable, -1);
}

// A direction was fitted to these very rows, which gains about ½ for each column in it.
static double direction_cost(const LearnedKernel *kernel, const Variable *variable) {
    int columns = 0;
    for (int k = 0; k < kernel->width; k++)
        columns += kernel_vector(kernel, VECTOR_MIXES + variable->index)[k] != 0;
    return knob("KDIR", 1.2) * columns;
}

double term_cost(const Learner *learner, const Term *term) {
    const KernelOutline *outline = learner->kernel->outline;
    const int itself = find_term(outline->terms, outline->term_count, term);
    double choices = 1, cost = knob("KBASE", 0.5);
    for (int f = 0; f < term->factor_count; f++) {
        const Factor factor = term->factors[f];
        const Variable *variable = &outline->variables[factor.variable];
        const bool is_known = term_uses(term, factor.variable, f) ||
                              is_used_besides(outline, factor.variable, itself);
        if (variable->kind == VARIABLE_DIRECTION)
            cost += direction_cost(learner->kernel, variable) * (is_known ? knob("KDIR2", 0.4) : 1);
        choices *=
            is_known ? fmin(knob("KKNOWN", 4), learner->column_count) : learner->column_count;
        if (factor.shape == SHAPE_ABOVE || factor.shape == SHAPE_NOT_ABOVE)
            choices *= fmin(learner->bins[factor.variable].count - 1, knob("KCUTS", 30));
        if (factor.shape == SHAPE_IS || factor.shape == SHAPE_IS_NOT)
            choices *= variable->size - 1;
    }
    return cost + knob("KALPHA", 0.8) * log(fmax(choices, 1));
}

double chi_square_evidence(double chi_square, double dof) {
    return chi_square > dof && dof > 0 ? (chi_square - dof - dof * log(chi_square / dof)) / 2 : 0;
}

Term term_times(Term term, Factor factor) {
    Term product = {.kind = TERM_PRODUCT, .factor_count = term.factor_count + 1};
    for (int f = 0; f < product.factor_count; f++)
        product.factors[f] = f < term.factor_count ? term.factors[f] : factor;
    return product;
}

void propose(Learner *learner, Term term, double log_evidence) {
    // Terms in use hide part of a new one's worth, so the bar is lower here than in the selection.
    const double min_evidence = 0.7, counted_cost = 0.5;
    if (!(log_evidence > min_evidence))
        return;
    const KernelOutline *outline = learner->kernel->outline;
    const double merit = log_evidence - counted_cost * term_cost(learner, &term);
    Proposal *proposals = learner->proposals;
    int at = learner->proposal_count;
    if (merit < 0 || (at == MAX_PROPOSALS && merit <= proposals[at - 1].merit) ||
        find_term(outline->terms, outline->term_count, &term) >= 0)
        return;
    for (int p = 0; p < learner->proposal_count; p++)
        at = find_term(&proposals[p].term, 1, &term) == 0 ? p : at;
    if (at < learner->proposal_count && proposals[at].merit >= merit)
        return;
    learner->proposal_count += at == learner->proposal_count && at < MAX_PROPOSALS;
    for (at -= at == MAX_PROPOSALS; at > 0 && proposals[at - 1].merit < merit; at--)
        proposals[at] = proposals[at - 1];
    proposals[at] = (Proposal){term, merit};
}
