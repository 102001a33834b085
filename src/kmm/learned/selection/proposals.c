// Terms that the searches put forward, and the price of having searched for them.
#include "kmm/learned/selection/learner.h"

// Costs are this share of the log of the number of choices, since neighbouring choices are alike.
static const double COST_PER_CHOICE = 0.8;

// A variable that is in use already counts as one of this many; a cut, as one of at most this many.
static const double KNOWN_VARIABLES = 4, DISTINCT_CUTS = 30;

// Where the evidence cannot tell them apart, a line is preferred to a bend, and a part to a
// product.
static const double BASE_COST = 0.5, BEND_COST = 1, FACTOR_COST = 0.7;

// A direction was fitted to these very rows, which by chance alone gains ½ for each column in it.
// Columns that were picked from many gain more, so they also pay for that choice.
static const double DIRECTION_COST_PER_COLUMN = 1.5;

bool variable_is_used(const KernelSpec *spec, int variable) {
    for (int g = 0; g < spec->term_count; g++)
        if (term_uses(&spec->terms[g], variable))
            return true;
    return false;
}

double variable_cost(const Learner *learner, int j) {
    const LearnedKernel *kernel = learner->kernel;
    const Variable *variable = &kernel->spec->variables[j];
    if (variable->kind != VARIABLE_DIRECTION)
        return COST_PER_CHOICE * log(fmax(learner->column_count / KNOWN_VARIABLES, 1));
    int columns = 0;
    for (int k = 0; k < kernel->width; k++)
        columns += kernel_vector(kernel, VECTOR_MIXES + variable->index)[k] != 0;
    int numbers = 0;
    for (int other = 0; other < learner->searched; other++)
        numbers += is_number(learner, other);
    const double choices =
        fmax(learner->column_count / (double)MAX_SCREENED, 1) * fmax(numbers / fmax(columns, 1), 1);
    return (DIRECTION_COST_PER_COLUMN + COST_PER_CHOICE * log(choices)) * columns;
}

double term_cost(const Learner *learner, const Term *term) {
    double choices = 1, cost = BASE_COST;
    for (int f = 0; f < term->factor_count; f++) {
        const Factor factor = term->factors[f];
        choices *= fmin(KNOWN_VARIABLES, learner->column_count);
        cost += f > 0 ? FACTOR_COST : 0;
        if (factor.shape == SHAPE_ABOVE || factor.shape == SHAPE_NOT_ABOVE)
            choices *= fmin(learner->bins[factor.variable].count - 1, DISTINCT_CUTS);
        else if (factor.shape == SHAPE_IS || factor.shape == SHAPE_IS_NOT)
            choices *= learner->kernel->spec->variables[factor.variable].size - 1;
        else if (factor.shape != SHAPE_LINEAR && term->factor_count == 1)
            cost += factor.shape == SHAPE_LEVELS ? 0 : BEND_COST;
    }
    return cost + COST_PER_CHOICE * log(fmax(choices, 1));
}

static double cost_of_adding(const Learner *learner, const Term *term) {
    double cost = term_cost(learner, term);
    for (int f = 0; f < term->factor_count; f++)
        if (!variable_is_used(learner->kernel->spec, term->factors[f].variable))
            cost += variable_cost(learner, term->factors[f].variable);
    return cost;
}

Term term_times(Term term, Factor factor) {
    Term product = {.kind = TERM_PRODUCT, .factor_count = term.factor_count + 1};
    for (int f = 0; f < product.factor_count; f++)
        product.factors[f] = f < term.factor_count ? term.factors[f] : factor;
    return product;
}

Term without_factor(const Term *term, int left_out) {
    Term rest = {0};
    for (int f = 0; f < term->factor_count; f++)
        if (f != left_out)
            rest = term_times(rest, term->factors[f]);
    return rest;
}

void propose(Learner *learner, Term term, double log_evidence) {
    // Terms in use hide part of a new one's worth, so the bar is lower here than in the selection.
    const double min_evidence = 0.7, counted_cost = 0.5;
    if (!(log_evidence > min_evidence))
        return;
    const KernelSpec *spec = learner->kernel->spec;
    const double merit = log_evidence - counted_cost * cost_of_adding(learner, &term);
    Proposal *proposals = learner->proposals;
    int at = learner->proposal_count;
    if (merit < 0 || (at == MAX_PROPOSALS && merit <= proposals[at - 1].merit) ||
        find_term(spec->terms, spec->term_count, &term) >= 0)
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
