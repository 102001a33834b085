#include "mmd/aggregate/aggregate.h"

#include "base/order.h"
#include "mmd/aggregate/combine.h"
#include "mmd/aggregate/evidence.h"
#include "mmd/aggregate/tuning.h"
#include "mmd/cluster_deal.h"

#include <stdlib.h>

// Bayes factors are float32.
static const double FACTOR_ROUNDING = 1e-6;

typedef struct {
    int64_t permutations, terms; // done; the terms are those of the next round
} AggregateCursor;

typedef struct {
    const BinnedTables *tables;
    int64_t permutations;
    TestedColumns *terms;
    int term_count;
    double *statistics[STATISTICS]; // under each permutation, then as observed
    double *column_factors;         // as observed
} Aggregate;

static int compare_entropy(const void *a, const void *b, void *columns) {
    const int first = *(const int *)a, second = *(const int *)b;
    const double x = ((const ColumnBins *)columns)[first].entropy,
                 y = ((const ColumnBins *)columns)[second].entropy;
    return x != y ? (x < y) - (x > y) : first - second;
}

// `order` has room for every column.
static void list_terms(Aggregate *a, int *order) {
    const BinnedTables *tables = a->tables;
    int varied = 0, numbers = 0;
    for (int c = 0; c < tables->column_count; c++) {
        a->terms[a->term_count++] =
            (TestedColumns){.order = 1, .columns = {c}, .cell_count = tables->columns[c].count};
        if (tables->columns[c].entropy > MIN_ENTROPY)
            order[varied++] = c;
    }
    qsort_r(order, varied, sizeof *order, compare_entropy, tables->columns);
    const double max_pairs =
        clip(ROWS_TIMES_PAIRS / (double)(tables->train.total + tables->test.total), MIN_PAIRS,
             MAX_PAIRS);
    for (int j = 1; j < varied && j * (j + 1.0) / 2 <= max_pairs; j++)
        for (int i = 0; i < j; i++)
            a->terms[a->term_count++] = (TestedColumns){
                .order = 2, .columns = {order[i], order[j]}, .cell_count = GROUPS * GROUPS};
    for (int i = 0; i < varied; i++)
        if (tables->columns[order[i]].is_number)
            order[numbers++] = order[i];
    for (int k = 2; k < numbers && (k - 1.0) * k * (k + 1) / 6 <= max_pairs / 2; k++)
        for (int j = 1; j < k; j++)
            for (int i = 0; i < j; i++)
                a->terms[a->term_count++] = (TestedColumns){
                    .order = 3, .columns = {order[i], order[j], order[k]}, .cell_count = 2};
}

// ANY_ statistics add up Bayes factors. MANY_COLUMNS is the log of that for a shift in each column
// with a small probability.
static void add_factor(const Aggregate *a, const TestedColumns *term, int64_t labelling,
                       double factor) {
    double *const *s = a->statistics;
    if (term->order > 1) {
        s[term->order == 2 ? ANY_PAIR : ANY_TRIPLE][labelling] += factor;
        return;
    }
    const double probability = clip(4.0 / a->tables->column_count, 0.1, 0.5);
    s[ANY_COLUMN][labelling] += factor;
    s[MANY_COLUMNS][labelling] += log1p(probability * (factor - 1));
    s[BEST_COLUMN][labelling] = fmax(s[BEST_COLUMN][labelling], factor);
    if (labelling == a->permutations)
        a->column_factors[term->columns[0]] = factor;
}

// Takes the next terms that fit in one pass over the rows.
static void add_batch(Comm comm, const Aggregate *a, const CellCounter *counter,
                      AggregateCursor *cursor) {
    const Relabelling *round = &counter->round;
    const TestedColumns *first = a->terms + cursor->terms, *end = first;
    for (int cells = 0;
         end < a->terms + a->term_count && cells + end->cell_count <= MAX_BATCH_CELLS; end++)
        cells += end->cell_count;
    count_cells(comm, counter, first, (int)(end - first));
    const double *counts = counter->counts;
    for (const TestedColumns *term = first; term < end;
         counts += term++->cell_count * lane_count(round)) {
        double factors[MAX_LANES];
        term_evidence(a->tables, round, term, counts, factors);
        for (int p = 0; p < min_i64(round->count, a->permutations - round->first); p++)
            add_factor(a, term, round->first + p, factors[p]);
        if (round->first == 0)
            add_factor(a, term, a->permutations, factors[observed_lane(round)]);
    }
    cursor->terms = end - a->terms;
}

static Status find_statistics(Job *job, const Aggregate *a, const KernelPermutations *kernel) {
    Relabelling round = {.seed = kernel->seed,
                         .deal = kernel->deal,
                         .n_train = a->tables->train.total,
                         .n_test = a->tables->test.total,
                         .count = (int)min_i64(a->permutations, ROUND_PERMUTATIONS)};
    SCOPED_ARENA(scratch);
    CellCounter counter = cell_counter_alloc(job->spool_file, &scratch, a->tables, &round);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    SCOPED_STATE(state, job);
    AggregateCursor cursor = {0};
    TRY(JOB_KEEP_STRUCT(job, "aggregate/cursor", VALUE_INT64, &cursor));
    TRY(job_keep(job, "aggregate/statistics", VALUE_DOUBLE, STATISTICS * (a->permutations + 1),
                 a->statistics[0]));
    TRY(job_keep(job, "aggregate/columns", VALUE_DOUBLE, a->tables->column_count,
                 a->column_factors));
    if (cursor.permutations < 0 || cursor.permutations >= a->permutations || cursor.terms < 0 ||
        cursor.terms > a->term_count)
        return REFUSE("the checkpoint %s is damaged; delete it to start afresh",
                      job->checkpoint.path);
    while (cursor.permutations < a->permutations) {
        round.first = cursor.permutations;
        const int count = (int)min_i64(a->permutations - round.first, ROUND_PERMUTATIONS);
        // Under clusters, a round's own spread sets its scales, so the last is as long as the rest.
        round.count = round.deal ? round.count : count;
        cluster_deal_begin_round(job->comm, &round);
        cell_counter_start_round(&counter, round);
        while (cursor.terms < a->term_count) {
            add_batch(job->comm, a, &counter, &cursor);
            const double done = (double)round.first + count * (double)cursor.terms / a->term_count;
            TRY(job_step(job, done / (double)a->permutations));
        }
        cursor = (AggregateCursor){.permutations = round.first + count};
    }
    return STATUS_OK;
}

static Status find_p_values(const Aggregate *a, const KernelPermutations *kernel,
                            double *p_combined, double *column_p) {
    const int64_t count = a->permutations;
    double *const *values = a->statistics;
    memcpy(values[ALL_COLUMNS], kernel->values, count * sizeof(double));
    values[ALL_COLUMNS][count] = kernel->observed;
    Statistic statistics[BEST_COLUMN];
    for (int s = 0; s < BEST_COLUMN; s++) {
        for (int64_t i = 0; i <= count && s != ALL_COLUMNS && s != MANY_COLUMNS; i++)
            values[s][i] = log(values[s][i] + 1e-300);
        statistics[s] =
            (Statistic){.values = values[s],
                        .rounding = s == ALL_COLUMNS ? kernel->rounding : FACTOR_ROUNDING,
                        .share = SHARES[s]};
    }
    sort_values(values[BEST_COLUMN], count + 1);
    for (int c = 0; c < a->tables->column_count; c++)
        column_p[c] = upper_tail(values[BEST_COLUMN], count + 1,
                                 a->column_factors[c] * (1 - FACTOR_ROUNDING));
    return combine_statistics(statistics, BEST_COLUMN, count, p_combined);
}

Status aggregated_test(Job *job, const BinnedTables *tables, const KernelPermutations *kernel,
                       double *p_combined, double *column_p) {
    const int columns = tables->column_count;
    SCOPED_ARENA(scratch);
    Aggregate a = {.tables = tables,
                   .permutations = kernel->count,
                   .terms = ARENA_ARRAY(&scratch, TestedColumns, columns + 2 * MAX_PAIRS),
                   .column_factors = ARENA_ARRAY(&scratch, double, columns)};
    double *statistics = ARENA_ARRAY(&scratch, double, (kernel->count + 1) * STATISTICS);
    int *order = ARENA_ARRAY(&scratch, int, columns);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int s = 0; s < STATISTICS; s++)
        a.statistics[s] = statistics + s * (kernel->count + 1);
    list_terms(&a, order);
    TRY(find_statistics(job, &a, kernel));
    return comm_agree(job->comm, find_p_values(&a, kernel, p_combined, column_p));
}
