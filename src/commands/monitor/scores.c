// Reads the model's scores and the labels, and settles which class each score is for.
#include "commands/monitor/monitor.h"

#include "model/metrics.h"

#include <ctype.h>
#include <strings.h>

enum { MIN_REFERENCE_LABELS = 20 };

// Probabilities that were rounded may lie this far outside their range.
static const double slack = 1e-6;

// In standard errors: enough to conclude that a score is for another class.
static const double clear_gap = 4;

// One table's, as they were read.
typedef struct {
    double *scores[MAX_SCORED_CLASSES], *truth; // the second is NULL if the table has no labels
} Columns;

static Status has_third_value(const Table *table, int column, bool *has) {
    SCOPED_ARENA(scratch);
    double *values, low = INFINITY, high = -INFINITY;
    TRY(table_read_numbers(table, column, &scratch, &values));
    for (int64_t i = 0; i < table->rows.count; i++)
        low = fmin(low, values[i]), high = fmax(high, values[i]);
    low = comm_min(table->comm, low), high = comm_max(table->comm, high);
    *has = false;
    for (int64_t i = 0; i < table->rows.count; i++)
        *has |= values[i] > low && values[i] < high;
    *has = comm_any(table->comm, *has);
    return STATUS_OK;
}

static Status fit_target(const Job *job, Monitoring *monitoring) {
    const Table *table = &monitoring->inputs.train;
    const int column = table_find(table, monitoring->arguments.inputs.target),
              scores = monitoring->arguments.scores.count;
    const Column *found = &table->columns[column];
    bool is_number = false;
    if (scores == 1 && (found->type != COLUMN_TEXT || found->problem))
        TRY(has_third_value(table, column, &is_number));
    Target *target = &monitoring->target;
    float *unused;
    TRY(target_fit(job, table, column, is_number ? TASK_REGRESSION : TASK_CLASSIFICATION, false,
                   &monitoring->inputs.arena, target, &unused));
    const int classes = monitoring->scoring.classes = target->classes.count;
    if (classes > MAX_SCORED_CLASSES)
        return REFUSE("%s: the target '%s' has %s classes, and at most %d can be monitored",
                      table->path, target->name, text_count(classes).text, MAX_SCORED_CLASSES);
    if (!is_number && scores != classes && !(scores == 1 && classes == 2))
        return REFUSE("%s: the target '%s' has %d classes, from '%s' to '%s', but --score names %d "
                      "column%s; give a probability for each class",
                      table->path, target->name, classes, target->classes.names[0],
                      target->classes.names[classes - 1], scores, scores == 1 ? "" : "s");
    const double threshold = monitoring->arguments.threshold;
    if (classes != 2 && !isnan(threshold))
        return REFUSE("--threshold is for two classes, which the target '%s' does not have",
                      target->name);
    monitoring->scoring.threshold = isnan(threshold) ? 0.5 : threshold;
    return STATUS_OK;
}

static Status check_probabilities(const Table *table, int column, double *scores) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (scores[i] < -slack || scores[i] > 1 + slack)
            return REFUSE("%s, row %s: the score '%s' is %g, but for classes it must be a "
                          "probability from 0 to 1; convert log odds or percentages first, and "
                          "name a code for a missing score in --na",
                          table->path, table_name_row(table, table->rows.first + i).text,
                          table->columns[column].name, scores[i]);
        scores[i] = clip(scores[i], 0, 1);
    }
    return STATUS_OK;
}

static Status read_columns(const Monitoring *monitoring, const Table *table, Arena *arena,
                           Columns *read) {
    const Names names = monitoring->arguments.scores;
    const int target = table_find(table, monitoring->target.name);
    for (int k = 0, column; k < names.count; k++) {
        TRY(table_require(table, names.names[k], "--score", &column));
        if (column == target)
            return REFUSE("'%s' is both the target and a score; --score names the model's output",
                          names.names[k]);
        if (table_column_is_among(table, column, (Names){k, names.names}))
            return REFUSE("--score names '%s' twice", names.names[k]);
        TRY(table_read_numbers(table, column, arena, &read->scores[k]));
        if (monitoring->scoring.classes > 0)
            TRY(comm_agree(table->comm, check_probabilities(table, column, read->scores[k])));
    }
    read->truth = NULL;
    return target < 0 || table->columns[target].is_empty
               ? STATUS_OK
               : target_read_truth(&monitoring->target, table, target, arena, &read->truth);
}

// The longest class that ends the name as a word of its own, as in p_cat; or -1.
static int class_in_name(Names classes, const char *name) {
    const size_t length = strlen(name);
    int found = -1;
    for (int k = 0; k < classes.count; k++) {
        const size_t own = strlen(classes.names[k]);
        if (own > length || strcasecmp(name + length - own, classes.names[k]) != 0 ||
            (own < length &&
             !isalpha((unsigned char)name[length - own - 1]) ==
                 !isalpha((unsigned char)name[length - own]) &&
             isalnum((unsigned char)name[length - own - 1])))
            continue;
        found = found < 0 || own > strlen(classes.names[found]) ? k : found;
    }
    return found;
}

// The class whose reference rows have the highest mean score, if that is clearly above the mean of
// the class `presumed`.
static int class_in_rows(const Table *table, int classes, const double *scores, const double *truth,
                         int presumed) {
    enum { ROWS, SUM, SQUARES, SUMS };
    int64_t sums[MAX_SCORED_CLASSES][SUMS] = {0};
    const double steps = 0x1p20;
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (!(truth[i] >= 0) || isnan(scores[i]))
            continue;
        int64_t *own = sums[(int)truth[i]];
        own[ROWS]++;
        own[SUM] += llrint(steps * scores[i]);
        own[SQUARES] += llrint(steps * square(scores[i]));
    }
    comm_reduce_all(table->comm, sums, (int64_t)classes * SUMS, MPI_INT64_T, MPI_SUM);
    double means[MAX_SCORED_CLASSES] = {0}, variance = 0, total = 0;
    for (int k = 0; k < classes; k++) {
        means[k] = (double)sums[k][SUM] / steps / fmax((double)sums[k][ROWS], 1);
        variance += (double)sums[k][SQUARES] / steps - (double)sums[k][ROWS] * square(means[k]);
        total += (double)sums[k][ROWS];
    }
    const int best = likeliest_class(means, classes);
    const double error = sqrt(fmax(variance, 0) / total *
                              (1 / (double)sums[best][ROWS] + 1 / (double)sums[presumed][ROWS]));
    return means[best] - means[presumed] > clear_gap * error ? best : presumed;
}

static bool is_permutation(const int *classes, int count) {
    bool is_met[MAX_SCORED_CLASSES] = {0};
    for (int k = 0; k < count; k++) {
        if (classes[k] < 0 || is_met[classes[k]])
            return false;
        is_met[classes[k]] = true;
    }
    return true;
}

// Fills the class of each score column. Their names decide, or else their order, unless the
// reference's rows clearly say otherwise.
static void match_classes(const Job *job, const Monitoring *monitoring, const Columns *read,
                          int *classes) {
    const Names names = monitoring->arguments.scores, all = monitoring->target.classes;
    int shown[MAX_SCORED_CLASSES];
    for (int k = 0; k < names.count; k++)
        classes[k] = class_in_name(all, names.names[k]);
    const bool is_named = is_permutation(classes, names.count);
    for (int k = 0; k < names.count; k++) {
        classes[k] = is_named ? classes[k] : names.count == 1 ? 1 : k;
        shown[k] = class_in_rows(&monitoring->inputs.train, all.count, read->scores[k], read->truth,
                                 classes[k]);
    }
    for (int k = 0; k < names.count && is_permutation(shown, names.count); k++) {
        if (shown[k] != classes[k])
            job_note(job,
                     "the score '%s' is highest in the reference's rows of class '%s', so it is "
                     "taken for that class's probability",
                     names.names[k], all.names[shown[k]]);
        classes[k] = shown[k];
    }
}

// The probabilities of several classes are scaled to add up to 1.
static void pack_row(const Monitoring *monitoring, const Columns *read, const int *classes,
                     int64_t row, double *values) {
    const int count = score_count(&monitoring->scoring), given = monitoring->arguments.scores.count;
    double sum = 0, truth = read->truth ? read->truth[row] : NAN;
    for (int k = 0; k < given; k++)
        sum += read->scores[k][row];
    for (int k = 0; k < given; k++) {
        if (count > 1)
            values[classes[k]] = read->scores[k][row] / sum;
        else if (given == 1 || classes[k] == monitoring->positive)
            values[0] = read->scores[k][row];
    }
    if (monitoring->scoring.classes > 0)
        truth = !(truth >= 0) ? NAN : count > 1 ? truth : truth == monitoring->positive;
    values[count] = isnan(values[0]) ? NAN : truth;
}

static Status pack_table(const Job *job, Monitoring *monitoring, int side, const Columns *read,
                         const int *classes) {
    enum { UNSCORED, LABELLED, UNKNOWN, COUNTS };
    const Table *table = monitored_table(monitoring, side);
    const int64_t width = score_count(&monitoring->scoring) + 1;
    double *values = monitoring->values[side] =
        ARENA_ARRAY(&monitoring->inputs.arena, double, table->rows.count *width);
    TRY(comm_agree(job->comm, arena_status(&monitoring->inputs.arena)));
    int64_t counts[COUNTS] = {0};
    for (int64_t i = 0; i < table->rows.count; i++, values += width) {
        pack_row(monitoring, read, classes, i, values);
        counts[UNSCORED] += isnan(values[0]) != 0;
        counts[LABELLED] += !isnan(values[width - 1]);
        counts[UNKNOWN] +=
            monitoring->scoring.classes > 0 && read->truth && read->truth[i] == UNKNOWN_CLASS;
    }
    comm_reduce_all(job->comm, counts, COUNTS, MPI_INT64_T, MPI_SUM);
    monitoring->unknown_labels += counts[UNKNOWN];
    if (counts[UNSCORED] == table->rows.total)
        return REFUSE("%s: the score '%s' is missing in every row", table->path,
                      monitoring->arguments.scores.names[0]);
    if (side == 0 && counts[LABELLED] < MIN_REFERENCE_LABELS)
        return REFUSE("%s: only %d rows have both a label and a score, and a forecast needs %d",
                      table->path, (int)counts[LABELLED], MIN_REFERENCE_LABELS);
    if (counts[UNSCORED] > 0)
        job_note(job, "%s: rows without a score are left out of the metrics: %s of them",
                 table->path, text_count(counts[UNSCORED]).text);
    return STATUS_OK;
}

// The reference's RMSE, taken in two steps so that no square overflows.
static double find_unit(const Table *table, const double *values) {
    double largest = 0, rows = 0;
    for (int64_t i = 0; i < table->rows.count; i++)
        largest = fmax(largest, fabs(values[2 * i + 1] - values[2 * i]));
    largest = comm_max(table->comm, largest);
    if (!(largest > 0 && isfinite(largest)))
        return 1;
    ExactSum sum = {0};
    for (int64_t i = 0; i < table->rows.count; i++)
        if (!isnan(values[2 * i + 1]))
            exact_sum_add(&sum, square((values[2 * i + 1] - values[2 * i]) / largest)), rows++;
    comm_sum_exact(table->comm, &sum, 1);
    return largest * sqrt(exact_sum_value(&sum) / comm_sum(table->comm, rows));
}

Status scores_read(const Job *job, Monitoring *monitoring) {
    TRY(fit_target(job, monitoring));
    int classes[MAX_SCORED_CLASSES] = {0};
    for (int side = 0; side < 2; side++) {
        SCOPED_ARENA(scratch);
        Columns read = {0};
        TRY(read_columns(monitoring, monitored_table(monitoring, side), &scratch, &read));
        if (side == 0 && monitoring->scoring.classes > 0 && read.truth) {
            match_classes(job, monitoring, &read, classes);
            monitoring->positive = monitoring->arguments.scores.count == 1 ? classes[0] : 1;
        }
        TRY(pack_table(job, monitoring, side, &read, classes));
    }
    if (monitoring->scoring.classes == 0)
        monitoring->scoring.unit = find_unit(&monitoring->inputs.train, monitoring->values[0]);
    return STATUS_OK;
}
