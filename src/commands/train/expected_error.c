// Forecasts the test error from the held-out rows' losses. They are carried over by the model's own
// predictions and by the columns that have shifted most, among those that it rests on. A shift in
// any other column says little about the error, and would only thin the weights.
#include "commands/train/training.h"

#include "base/top_items.h"
#include "commands/train/carry_over.h"
#include "judge/training.h"
#include "model/bounds.h"
#include "train/guard/novelty.h"
#include "train/guard/reliance.h"

enum {
    MAX_MEASURED = MAX_TOP_ITEMS,
    MAX_CARRYING_COLUMNS = 5,
    MAX_PARTNERS = 12,
    MIN_ROWS = 10,
    LOSS = 0,
    CONSTANT_LOSS = 1
};

// Of the model on a column, and of the root of that times the column's distance.
static const double min_reliance = 0.005, min_bearing = 0.01, min_leading_reliance = 0.2;

// Columns may shift together although none does alone, so each counts as this much further.
static const double unseen_distance = 0.04;

typedef struct {
    const RowMatrix *cells;
    double *predictions;
} Side;

// The columns that the verdict will ask about come first, and then those that differ most.
static Status measure_reliance(const Job *job, const Training *training, const double *risks,
                               double *reliance) {
    const SourceColumn *sources = training->inputs.encoder.sources;
    const TrainingFacts facts = training_facts(training);
    TopItems top = {.max = MAX_MEASURED};
    for (int i = 0; i < training->columns.count; i++) {
        const ColumnShift *column = &training->columns.of[i];
        const int c = (int)(column->source - sources);
        top_items_offer(&top, c,
                        column->distance.before.size +
                            10 * (uncovered_share(facts, column) + risks[c]) +
                            (names_days(column->source) ? 1 : 0));
    }
    return reliance_measure(
        job, &training->outcome.judged, &training->outcome.rehearsal.rows.matrix,
        random_key(training->plan.seed, "reliance"), top.items, top.count, reliance);
}

// Matching is meant to undo the shift of the columns, so only its predictions carry anything over.
static TopItems choose_columns(const Training *training, const double *reliance) {
    TopItems top = {.max = MAX_CARRYING_COLUMNS};
    for (int i = 0; i < training->columns.count && training->outcome.lambda == 0; i++) {
        const ColumnShift *column = &training->columns.of[i];
        const int c = (int)(column->source - training->inputs.encoder.sources);
        const double bearing = (column->distance.before.size + unseen_distance) * sqrt(reliance[c]);
        if (bearing >= min_bearing && reliance[c] >= min_reliance)
            top_items_offer(&top, c, bearing);
    }
    return top;
}

// A number, or for classes how unsure the prediction is and which way it leans.
static int describe_prediction(const Target *target, const double *prediction, float *features) {
    const int classes = target->classes.count;
    if (classes == 0) {
        features[0] = (float)clip(target_encode(target, *prediction), -1e6, 1e6);
        return 1;
    }
    double entropy = 0;
    for (int k = 0; k < classes; k++)
        entropy += prediction[k] * class_loss(prediction[k]);
    features[0] = (float)entropy;
    features[1] = (float)likeliest_class(prediction, classes);
    return 2;
}

static void describe_rows(const Model *model, Side side, const TopItems *columns, int width,
                          float *features) {
    const int64_t outputs = target_prediction_width(&model->target);
    for (int64_t i = 0; i < side.cells->rows.count; i++, features += width) {
        const int first =
            describe_prediction(&model->target, side.predictions + i * outputs, features);
        for (int k = 0; k < columns->count; k++)
            features[first + k] =
                layout_value(&model->layout, matrix_rows(side.cells, i, 1), columns->items[k]);
    }
}

// In the target's own units.
static double loss_of(const Target *target, const double *prediction, float truth) {
    return target_has_classes(target)
               ? class_loss(prediction[(int)truth])
               : fmin(square((*prediction - target_decode(target, truth)) / target_unit(target)),
                      1e30);
}

static int64_t list_losses(const Target *target, const Rehearsal *rehearsal, double *losses) {
    const Examples *rows = &rehearsal->rows;
    const int64_t outputs = target_prediction_width(target);
    int64_t known = 0;
    for (int64_t i = 0; i < rows->matrix.rows.count; i++, losses += MAX_CARRIED) {
        const float truth = rows->targets[i];
        losses[LOSS] = losses[CONSTANT_LOSS] = NAN;
        if (!examples_is_taught(rows, i))
            continue;
        losses[LOSS] = loss_of(target, rehearsal->predictions + i * outputs, truth);
        losses[CONSTANT_LOSS] = loss_of(target, rehearsal->constant, truth);
        known++;
    }
    return known;
}

// A row counts in full once it lies this far beyond the range, in lengths of that.
static void measure_beyond(Comm comm, const InputLayout *layout, const RowMatrix *test,
                           double *shares) {
    const double full = 0.25, steps = 1024;
    for (int64_t i = 0; i < test->rows.count; i++)
        for (int c = 0; c < layout->column_count; c++)
            shares[c] +=
                round(steps * fmin(beyond_range(layout, matrix_rows(test, i, 1), c) / full, 1));
    comm_reduce_all(comm, shares, layout->column_count, MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < layout->column_count; c++)
        shares[c] /= steps * (double)test->rows.total;
}

// What rests on both columns is at risk in the rows that pair them in a new way.
static Status measure_pairs(const Job *job, Training *training, const RowMatrix *test,
                            double *risk) {
    const TrainingData *data = &training->data;
    ExpectedError *expected = &training->expected;
    TopItems top = {.max = MAX_PARTNERS};
    for (int c = 0; c < data->layout.column_count; c++)
        if (expected->reliance[c] >= min_reliance / 2 && !training_data_is_drifted(data, c))
            top_items_offer(&top, c, expected->reliance[c]);
    NovelPair pair;
    // A column may matter most in just the rows that training lacks, so only the first of a pair
    // must be one that the model rests on.
    int leading = 0;
    while (leading < top.count && top.scores[leading] >= min_leading_reliance)
        leading++;
    TRY(novelty_of_pairs(job->comm, data, &training->outcome.rehearsal.rows, test,
                         random_key(training->plan.seed, "novelty"), &top, leading, &pair));
    for (int k = 0; k < 2 && pair.share > 0; k++)
        expected->new_pair[k] = data->layout.columns[pair.columns[k]].name;
    expected->new_pair_share = pair.share;
    *risk = pair.share *
            sqrt(expected->reliance[pair.columns[0]] * expected->reliance[pair.columns[1]]);
    return STATUS_OK;
}

// Finds what the columns say of the test rows. Returns in `risk` the share of the model's gain over
// a constant that their new values put in doubt.
static Status measure_columns(const Job *job, Training *training, const RowMatrix *test,
                              double *risk) {
    const InputLayout *layout = &training->outcome.judged.layout;
    const TrainingData *data = &training->data;
    const int columns = layout->column_count;
    ExpectedError *expected = &training->expected;
    SCOPED_ARENA(scratch);
    double *risks = ARENA_ARRAY(&scratch, double, columns);
    double *reliance = ARENA_ARRAY(&training->arena, double, columns),
           *beyond = ARENA_ARRAY(&training->arena, double, columns);
    TRY(comm_agree(job->comm, arenas_status(&scratch, &training->arena)));
    expected->reliance = reliance, expected->beyond = beyond;
    if (training->columns.count == 0)
        return STATUS_OK;
    if (training->outcome.lambda == 0)
        TRY(novelty_measure(job->comm, data, &training->outcome.rehearsal.rows, test,
                            random_key(training->plan.seed, "novelty"), risks));
    TRY(measure_reliance(job, training, risks, reliance));
    measure_beyond(job->comm, layout, test, beyond);
    if (training->outcome.lambda == 0)
        TRY(measure_pairs(job, training, test, risk));
    double largest = *risk;
    expected->novel_column = expected->new_pair[0];
    for (int c = 0; c < columns; c++) {
        const double own = reliance[c] * risks[c];
        if (own > largest)
            largest = own, expected->novel_column = layout->columns[c].name;
        *risk += own;
    }
    return STATUS_OK;
}

static double blind_loss(Comm comm, int classes, const double *class_shares, Side test) {
    ExactSum sum = {0};
    for (int64_t at = 0; at < test.cells->rows.count * classes; at++)
        exact_sum_add(&sum, class_shares[at % classes] * class_loss(test.predictions[at]));
    comm_sum_exact(comm, &sum, 1);
    return exact_sum_value(&sum) / (double)test.cells->rows.total;
}

static double error_of(const Target *target, double loss) {
    return target_has_classes(target) ? fmax(loss, 0) : target_unit(target) * sqrt(fmax(loss, 0));
}

// The interval is for the error of these very test rows, so it takes in their own noise too. A mean
// loss is skewed, so the interval reaches further up than down, and further still by a blend's
// doubt or by the risk in new values.
static void conclude(const Target *target, const Carried *carried, double held_to_test,
                     double doubt, double risk, ExpectedError *expected) {
    const double held_out = carried->of[LOSS].unweighted;
    const double loss = fmax(carried->of[LOSS].value, held_out / 100);
    const Interval interval = carried->of[LOSS].interval;
    const double reach = (interval.high - interval.low) / 2 * sqrt(1 + held_to_test);
    const double ratio = loss > 0 ? reach / loss : 0;
    const double at_risk = risk * fmax(carried->of[CONSTANT_LOSS].unweighted - held_out, 0);
    if (at_risk <= reach)
        expected->novel_column = NULL;
    expected->is_measured = isfinite(loss + reach + carried->of[CONSTANT_LOSS].value);
    expected->forecast = error_of(target, loss);
    expected->low = error_of(target, loss / (1 + ratio));
    expected->high =
        error_of(target, loss + reach * (1 + fmin(ratio, 1) / 2) + fmax(doubt, at_risk));
    expected->held_out = error_of(target, held_out);
    expected->constant = error_of(target, carried->of[CONSTANT_LOSS].value);
    expected->effective_rows = carried->effective_rows;
    expected->unmatched = carried->unmatched;
}

static Status carry_losses(Comm comm, const Training *training, const Side sides[2], double risk,
                           ExpectedError *expected) {
    const Model *model = &training->outcome.judged;
    const TopItems columns = choose_columns(training, expected->reliance);
    const int own = 1 + target_has_classes(&model->target);
    SCOPED_ARENA(scratch);
    double *losses = ARENA_ARRAY(&scratch, double, MAX_CARRIED *sides[0].cells->rows.count);
    CarriedSamples samples = {
        .width = own + columns.count,
        .is_category[1] = own > 1,
        .outcomes = losses,
        .clusters = sides[0].cells->clusters,
        .weights = training->undoes_copies ? training->outcome.rehearsal.rows.weights : NULL,
        .seed = training->plan.seed};
    for (int k = 0; k < columns.count; k++)
        samples.is_category[own + k] = column_is_category(&model->layout.columns[columns.items[k]]);
    for (int s = 0; s < 2; s++) {
        samples.rows[s] = sides[s].cells->rows.count;
        samples.features[s] = ARENA_ARRAY(&scratch, float, samples.rows[s] * samples.width);
    }
    TRY(comm_agree(comm, arena_status(&scratch)));
    if (comm_sum_i64(comm, list_losses(&model->target, &training->outcome.rehearsal, losses)) <
        MIN_ROWS)
        return STATUS_OK;
    for (int s = 0; s < 2; s++)
        describe_rows(model, sides[s], &columns, samples.width, samples.features[s]);
    Carried carried;
    TRY(carry_over(comm, &samples, &carried));
    conclude(&model->target, &carried,
             (double)sides[0].cells->rows.total / (double)training->data.test.matrix.rows.total,
             training->outcome.blend.doubt *
                 (model->target.is_logged ? square(model->target.scale) : 1),
             risk, expected);
    return STATUS_OK;
}

Status training_expect_error(const Job *job, Training *training) {
    const Model *model = &training->outcome.judged;
    const Rehearsal *rehearsal = &training->outcome.rehearsal;
    ExpectedError *expected = &training->expected;
    if (rehearsal->rows.matrix.rows.total == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Examples test;
    TRY(subset_copy(
        job->comm, &scratch,
        subset_of_all(&training->data.test, random_key(training->plan.seed, "forecast")),
        previews_max_rows(&model->layout), &test));
    double risk = 0;
    TRY(measure_columns(job, training, &test.matrix, &risk));
    Side sides[] = {{&rehearsal->rows.matrix, rehearsal->predictions}, {&test.matrix, NULL}};
    TRY(model_predict(job, model, &test.matrix, &scratch, &sides[1].predictions));
    TRY(carry_losses(job->comm, training, sides, risk, expected));
    expected->blind =
        blind_loss(job->comm, model->target.classes.count, rehearsal->constant, sides[1]);
    if (model_has_trees(model) && model->members > 0 && expected->unmatched > MAX_UNMATCHED_SHARE)
        training->model.network_share =
            blend_share_if_unmatched(&training->outcome.blend, expected->unmatched);
    return STATUS_OK;
}
