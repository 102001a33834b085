#include "monitor/metric_sums.h"

#include "model/metrics.h"

// A forecast ranks the scores by even steps of their log odds.
enum { RANK_BINS = 4096 };
static const double largest_odds = 17;

// Sums of probabilities, and of losses below 17, are exact in doubles once each term is a multiple
// of this step, up to some 10⁹ rows.
static double stepped(double term) {
    return (term + 0x1.8p32) - 0x1.8p32;
}

// Without means, the outcomes are the labels' own.
typedef struct {
    Comm comm;
    const ScoredTable *table;
    ExpectedOutcomes expected;
} Source;

static bool is_counted(const Source *source, int64_t row) {
    const bool needs_label = !source->expected.means || source->expected.only_labelled;
    return !isnan(needs_label ? label_of(source->table, row) : *scores_of(source->table, row));
}

static double mean_of(const Source *source, int64_t row, int outcome) {
    const float *means = source->expected.means;
    return means ? means[row * outcome_count(source->table->scoring) + outcome]
                 : outcome_of(source->table, row, outcome);
}

static void measure_errors(const Source *source, MetricValues *values) {
    static const Watched metrics[ERROR_OUTCOMES] = {WATCHED_RMSE, WATCHED_MAE, WATCHED_MEAN};
    ExactSum sums[2][ERROR_OUTCOMES] = {0};
    for (int64_t i = 0; i < source->table->cells.rows.count; i++) {
        for (int k = 0; k < ERROR_OUTCOMES && is_counted(source, i); k++) {
            const double mean = mean_of(source, i, k);
            exact_sum_add(&sums[0][k], mean);
            exact_sum_add(&sums[1][k], k == OUTCOME_ERROR
                                           ? mean_of(source, i, OUTCOME_SQUARED_ERROR)
                                           : square(mean));
        }
    }
    comm_sum_exact(source->comm, sums[0], ERROR_OUTCOMES);
    comm_sum_exact(source->comm, sums[1], ERROR_OUTCOMES);
    for (int k = 0; k < ERROR_OUTCOMES; k++) {
        values->of[metrics[k]] = exact_sum_value(&sums[0][k]) / values->rows;
        if (source->expected.means)
            values->variances[metrics[k]] = source->expected.dispersions[k] *
                                            exact_sum_value(&sums[1][k]) / square(values->rows);
    }
}

// Of two classes, the scores and the means speak of the second alone.
static double score_of_class(const ScoredTable *table, int64_t row, int class) {
    const double *scores = scores_of(table, row);
    return table->scoring->classes > 2 ? scores[class] : class == 1 ? *scores : 1 - *scores;
}

static double share_of_class(const Source *source, int64_t row, int class) {
    if (source->table->scoring->classes > 2)
        return mean_of(source, row, class);
    return class == 1 ? mean_of(source, row, 0) : 1 - mean_of(source, row, 0);
}

static int decision_of(const ScoredTable *table, int64_t row) {
    const Scoring *scoring = table->scoring;
    return scoring->classes > 2 ? likeliest_class(scores_of(table, row), scoring->classes)
                                : *scores_of(table, row) >= scoring->threshold;
}

// Accuracy and log loss are means over the rows.
static void measure_rows(const Source *source, MetricValues *values) {
    enum { RIGHT, LOSS, RIGHT_VARIANCE, LOSS_VARIANCE, SUMS };
    const ScoredTable *table = source->table;
    ExactSum sums[SUMS] = {0};
    for (int64_t i = 0; i < table->cells.rows.count; i++) {
        if (!is_counted(source, i))
            continue;
        double loss = 0, squares = 0;
        for (int k = 0; k < table->scoring->classes; k++) {
            const double own = class_loss(score_of_class(table, i, k)),
                         share = share_of_class(source, i, k);
            loss += share * own;
            squares += share * square(own);
        }
        const double right = share_of_class(source, i, decision_of(table, i));
        const double terms[SUMS] = {right, loss, right * (1 - right), squares - square(loss)};
        for (int k = 0; k < SUMS; k++)
            exact_sum_add(&sums[k], terms[k]);
    }
    comm_sum_exact(source->comm, sums, SUMS);
    for (int k = RIGHT; k <= LOSS; k++) {
        const Watched metric = k == RIGHT ? WATCHED_ACCURACY : WATCHED_LOG_LOSS;
        values->of[metric] = exact_sum_value(&sums[k]) / values->rows;
        values->variances[metric] =
            fmax(exact_sum_value(&sums[RIGHT_VARIANCE + k]), 0) / square(values->rows);
    }
}

// Some rows, those of them that are of a class, and the variance of that number.
typedef struct {
    double rows, members, variance;
} Tally;

// A class's tallies are by the rank of its score, and then by whether it is predicted.
enum { PASSED_OVER = RANK_BINS, PREDICTED, TALLIES };

static void tally_class(const Source *source, int class, Tally *tallies) {
    const ScoredTable *table = source->table;
    memset(tallies, 0, TALLIES * sizeof *tallies);
    for (int64_t i = 0; i < table->cells.rows.count; i++) {
        if (!is_counted(source, i))
            continue;
        const double score = score_of_class(table, i, class),
                     share = share_of_class(source, i, class);
        const double place = (log(score / (1 - score)) / largest_odds + 1) / 2;
        const int places[] = {(int)clip(place * RANK_BINS, 0, RANK_BINS - 1),
                              decision_of(table, i) == class ? PREDICTED : PASSED_OVER};
        for (int k = 0; k < LENGTH_OF(places); k++) {
            tallies[places[k]].rows++;
            tallies[places[k]].members += stepped(share);
            tallies[places[k]].variance += stepped(share * (1 - share));
        }
    }
    comm_reduce_all(source->comm, tallies, 3L * TALLIES, MPI_DOUBLE, MPI_SUM);
}

typedef struct {
    double value, variance; // NaN if it is not defined
} Moments;

// Mann and Whitney's statistic is linear in the labels. No row is paired with itself.
static Moments expect_auc(const Tally *tallies, Tally all) {
    const double members = all.members, others = all.rows - members,
                 pairs = members * others - all.variance;
    if (!(pairs > 1e-3))
        return (Moments){NAN, NAN};
    double ranks = 0, below = 0, variance = 0;
    for (const Tally *tally = tallies; tally < tallies + RANK_BINS; below += tally++->rows)
        ranks += tally->members * (below + tally->rows / 2);
    const double auc = clip((ranks - (square(members) + all.variance) / 2) / pairs, 0, 1);
    below = 0;
    for (const Tally *tally = tallies; tally < tallies + RANK_BINS; below += tally++->rows)
        variance +=
            tally->variance * square(below + tally->rows / 2 - members - auc * (others - members));
    return (Moments){auc, variance / square(pairs)};
}

static Status realise_auc(const Source *source, int class, Moments *auc) {
    const ScoredTable *table = source->table;
    const int64_t count = table->cells.rows.count;
    SCOPED_ARENA(scratch);
    double *scores = ARENA_ARRAY(&scratch, double, 2 * count),
           *truth = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(source->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < count; i++) {
        scores[2 * i + 1] = score_of_class(table, i, class);
        truth[i] = is_counted(source, i) ? share_of_class(source, i, class) : NAN;
    }
    auc->variance = 0;
    return metrics_auc(source->comm, (Predictions){count, scores, truth}, &auc->value);
}

// a × the predicted members / (b × all members + c), with its variance by the delta method.
static Moments ratio_of(const Tally *tallies, double a, double b, double c) {
    const Tally in = tallies[PREDICTED], out = tallies[PASSED_OVER];
    const double total = b * (in.members + out.members) + c, value = a * in.members / total;
    return (Moments){value,
                     (square(a - b * value) * in.variance + square(b * value) * out.variance) /
                         square(total)};
}

// The means are over all the reference's classes, and an undefined ratio counts as 0. Were absent
// classes left out, one row would move a mean far, and no forecast could hold. The AUC's mean is
// over the classes that are met.
static Status measure_classes(const Source *source, MetricValues *values) {
    enum { FIRST = WATCHED_AUC, END = WATCHED_RECALL + 1 };
    const int classes = source->table->scoring->classes;
    SCOPED_ARENA(scratch);
    Tally *tallies = ARENA_ARRAY(&scratch, Tally, TALLIES);
    TRY(comm_agree(source->comm, arena_status(&scratch)));
    Moments sums[END] = {0};
    double counts[END] = {0}, most = -1;
    for (int class = classes == 2; class < classes; class ++) {
        tally_class(source, class, tallies);
        const Tally in = tallies[PREDICTED], out = tallies[PASSED_OVER],
                    all = {values->rows, in.members + out.members, in.variance + out.variance};
        Moments own[END] = {[WATCHED_F1] = ratio_of(tallies, 2, 1, in.rows),
                            [WATCHED_PRECISION] = ratio_of(tallies, 1, 0, in.rows),
                            [WATCHED_RECALL] = ratio_of(tallies, 1, 1, 0)};
        if (source->expected.means)
            own[WATCHED_AUC] = expect_auc(tallies, all);
        else
            TRY(realise_auc(source, class, &own[WATCHED_AUC]));
        const double is_met = source->expected.means ? -expm1(-all.members) : all.members > 0;
        // A class of a few expected rows may well have none.
        const double may_lack = classes > 2 ? exp(-all.members / 4) : 0;
        for (int m = FIRST; m < END; m++) {
            const bool is_defined = isfinite(own[m].value);
            const double weight =
                classes == 2 || m == WATCHED_F1 || m == WATCHED_PRECISION ? 1 : is_met;
            counts[m] += classes > 2 && m != FIRST ? 1 : is_defined * weight;
            if (!is_defined)
                continue;
            sums[m].value += weight * own[m].value;
            sums[m].variance += square(weight) * own[m].variance;
            if (m == WATCHED_RECALL && source->expected.means)
                sums[m].variance += may_lack * is_met * square(own[m].value);
        }
        if (in.rows <= most)
            continue;
        most = in.rows;
        values->of[WATCHED_MEAN] = all.members / all.rows;
        values->variances[WATCHED_MEAN] = all.variance / square(all.rows);
    }
    // A row that one class loses, another gains, so the classes' errors go together.
    for (int m = FIRST; m < END; m++) {
        values->of[m] = sums[m].value / counts[m];
        values->variances[m] = (classes > 2 ? 1.5 : 1) * sums[m].variance / square(counts[m]);
    }
    return STATUS_OK;
}

static Status measure(const Source *source, MetricValues *values) {
    int64_t rows = 0;
    for (int64_t i = 0; i < source->table->cells.rows.count; i++)
        rows += is_counted(source, i);
    *values = (MetricValues){.rows = (double)comm_sum_i64(source->comm, rows)};
    for (Watched metric = 0; metric < WATCHED_COUNT; metric++)
        values->of[metric] = NAN;
    if (values->rows == 0)
        return STATUS_OK;
    if (source->table->scoring->classes == 0) {
        measure_errors(source, values);
        return STATUS_OK;
    }
    measure_rows(source, values);
    return measure_classes(source, values);
}

Status metrics_realised(Comm comm, const ScoredTable *table, MetricValues *values) {
    return measure(&(Source){comm, .table = table}, values);
}

Status metrics_expected(Comm comm, const ScoredTable *table, ExpectedOutcomes expected,
                        MetricValues *values) {
    return measure(&(Source){comm, table, expected}, values);
}
