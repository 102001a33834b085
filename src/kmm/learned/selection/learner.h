// What the parts of the kernel's learning share. It all happens on one rank, on a bounded sample of
// both tables, by fitting a logistic model that tells the training rows from the test rows.
// The constants that head these files were tuned on the shift suite (docs/benchmarks/weights.md).
#pragma once

#include "encode/encoder.h"
#include "kmm/learned/features/design.h"
#include "stats/bins.h"
#include "stats/distributions.h"

enum {
    MAX_SCREENED = 64, // columns that are searched for terms of their own
    MAX_SEARCHED = MAX_SCREENED + MAX_MIXES,
    FINE_BINS = MAX_BIN_EDGES,
    MAX_DENSE_LEVELS = 64, // a category with more is fitted last, a level at a time
    MAX_PROPOSALS = 96,
};

// The lengths of curves' kernels, in normal scores.
#define SMOOTH_LENGTH 1.6F
#define WIGGLY_LENGTH 0.6F

// A variable's values in the sample, cut into bins for quick searches.
typedef struct {
    int count;
    BinMapper mapper; // a number's last edge is its largest value
    float linear[FINE_BINS], score[FINE_BINS], sigmoid[FINE_BINS]; // each shape's mean in the bin
} Bins;

typedef struct {
    Term term;
    double merit; // a rough log Bayes factor, less part of its cost
} Proposal;

typedef struct {
    LearnedKernel *kernel;
    Tile *tile;
    LearnedRows rows; // the training rows come first; the weights sum to the effective rows
    int train_count;
    int64_t pilot_first, pilot_count; // some of those rows, from both tables
    float *spreads;                   // [width] the variance of each plain feature

    bool has_all_training_rows, is_small_part;
    int column_count, searched; // variables, before screening and after
    Bins *bins;                 // [MAX_SEARCHED]
    uint8_t *row_bins;          // [MAX_SEARCHED][rows]

    // The model so far. Its terms are the kernel's.
    Design design;
    double *theta;
    double *hessian; // of the loss at some recent θ, for a unit of information; 0s before the first
    float *scores;   // the log odds of each row
    double *residuals, *curvatures; // the loss's first two derivatives in them; the first negated
    double information;             // Σ curvatures
    double evidence;                // its log, less the costs of the terms
    Arena model_arena, arena;

    int proposal_count;
    Proposal proposals[MAX_PROPOSALS];
} Learner;

static inline uint8_t *bins_of(const Learner *learner, int variable) {
    return learner->row_bins + variable * learner->rows.count;
}

static inline bool is_category(const Learner *learner, int variable) {
    return learner->kernel->spec->variables[variable].kind == VARIABLE_CATEGORY;
}

// A column of more than two values.
static inline bool is_number(const Learner *learner, int j) {
    const Variable *variable = &learner->kernel->spec->variables[j];
    return variable->kind == VARIABLE_FEATURE && variable->size > 2;
}

// ranking.c

// Sets the kernel's vectors, and lists the columns, those that differ most between the tables
// first. Without an encoder, every feature is a number. The learner's arena owns the list.
Status rank_columns(Learner *learner, const Encoder *encoder, Variable **columns);

// variables.c

// Makes variables of the first columns, and of two distances from the centre.
void choose_variables(Learner *learner, const Variable *columns);

// Finds the knots and bins of a variable whose kind and index are set. False if it is constant.
bool fit_variable(Learner *learner, int variable);

// Finds the bins again, for other rows, or for a number whose values have changed a little.
void bin_variable(Learner *learner, int j);

Variable category_variable(const SourceColumn *source, int code_column);

// logistic.c

// Lays out the kernel's terms as the model, with θ at 0.
Status logistic_lay_out(Learner *learner);

// Sets the scores, residuals, curvatures and information for θ.
Status logistic_evaluate(Learner *learner);

// hessian[size][size] and gradient[size] of the log likelihood, for any design, at the model's fit.
Status logistic_derivatives(const Learner *learner, const Design *design, double *hessian,
                            double *gradient);

// Improves θ by L-BFGS.
Status logistic_fit(Learner *learner);

// proposals.c

// See Costs.
double variable_cost(const Learner *learner, int j);
double term_cost(const Learner *learner, const Term *term);
bool variable_is_used(const KernelSpec *spec, int variable);

// Keeps the most promising terms. `log_evidence` is a rough one.
void propose(Learner *learner, Term term, double log_evidence);

Term term_times(Term term, Factor factor);
Term without_factor(const Term *term, int left_out);

// These look for structure in the residuals.
Status propose_extensions(Learner *learner);   // extensions.c
Status propose_interactions(Learner *learner); // interactions.c

// directions.c
Status refine_directions(Learner *learner);
Status find_directions(Learner *learner);

// closing.c

// Adds what balances every column. `n_eff` is that of the sample.
Status close_gaps(Learner *learner, const Encoder *encoder, double n_eff);
