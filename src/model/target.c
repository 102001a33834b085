#include "model/target.h"

#include "base/text.h"
#include "encode/coded_labels.h"
#include "encode/respell.h"
#include "store/json.h"
#include "table/cells/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Whole numbers in a range this short, each in this many rows on average, are taken for classes.
enum { MAX_CLASS_RANGE = 20, MIN_ROWS_PER_CLASS = 10 };

typedef struct {
    int64_t labelled;
    double min, max;
} LabelRange;

static LabelRange extent_of(const Table *table, const double *values) {
    LabelRange extent = {0, INFINITY, -INFINITY};
    for (int64_t i = 0; i < table->rows.count; i++) {
        extent.labelled += !isnan(values[i]);
        extent.min = fmin(extent.min, values[i]);
        extent.max = fmax(extent.max, values[i]);
    }
    return (LabelRange){comm_sum_i64(table->comm, extent.labelled),
                        comm_min(table->comm, extent.min), comm_max(table->comm, extent.max)};
}

static Status refuse_empty(const Table *table, const Target *target) {
    return REFUSE(
        "%s: the target '%s' is missing in every row; --target names the column of labels",
        table->path, target->name);
}

static TaskKind guess_task(const Job *job, const Table *table, const Target *target,
                           const double *values) {
    const LabelRange extent = extent_of(table, values);
    bool has_fraction = false, has_third_value = false;
    for (int64_t i = 0; i < table->rows.count; i++) {
        has_fraction |= !isnan(values[i]) && values[i] != floor(values[i]);
        has_third_value |= values[i] > extent.min && values[i] < extent.max;
    }
    if (!comm_any(table->comm, has_third_value))
        return TASK_CLASSIFICATION;
    const double range = extent.max - extent.min + 1;
    if (comm_any(table->comm, has_fraction) || range > MAX_CLASS_RANGE ||
        (double)extent.labelled < MIN_ROWS_PER_CLASS * range)
        return TASK_REGRESSION;
    job_note(job,
             "the target '%s' holds only whole numbers from %g to %g, so they are taken for "
             "classes; --task regression or --task classification settles it",
             target->name, extent.min, extent.max);
    return TASK_CLASSIFICATION;
}

static Status take_logarithms(const Table *table, const Target *target, double *values) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (values[i] <= 0)
            return REFUSE("%s, row %s: the target '%s' is %g, but --log-target needs "
                          "values above 0; add a constant to the column or leave the flag out",
                          table->path, table_name_row(table, table->rows.first + i).text,
                          target->name, values[i]);
        values[i] = log(values[i]);
    }
    return STATUS_OK;
}

static Status fit_numbers(const Table *table, double *values, Target *target, float *targets) {
    if (target->is_logged)
        TRY(comm_agree(table->comm, take_logarithms(table, target, values)));
    const LabelRange extent = extent_of(table, values);
    if (extent.labelled == 0)
        return refuse_empty(table, target);
    // Moments are taken over [−1, 1], where no square overflows.
    const double middle = extent.min / 2 + extent.max / 2;
    const double radius = extent.max / 2 - extent.min / 2;
    if (radius == 0)
        return REFUSE("%s: the target '%s' is constant (always %g), so there is nothing to learn",
                      table->path, target->name, target->is_logged ? exp(middle) : middle);
    ExactSum sums[2] = {0};
    for (int64_t i = 0; i < table->rows.count; i++) {
        values[i] = (values[i] - middle) / radius;
        if (!isnan(values[i])) {
            exact_sum_add(&sums[0], values[i]);
            exact_sum_add(&sums[1], square(values[i]));
        }
    }
    comm_sum_exact(table->comm, sums, 2);
    const double mean = exact_sum_value(&sums[0]) / (double)extent.labelled;
    const double scale = sqrt(exact_sum_value(&sums[1]) / (double)extent.labelled - square(mean));
    for (int64_t i = 0; i < table->rows.count; i++)
        targets[i] = (float)((values[i] - mean) / scale);
    target->mean = middle + radius * mean;
    target->scale = radius * scale;
    return STATUS_OK;
}

static Status fit_classes(const Job *job, const Table *table, int column, Arena *arena,
                          Target *target, float *targets) {
    Categories categories;
    TRY(read_respelled_categories(job, table, column, arena, &categories));
    if (categories.count == 0)
        return refuse_empty(table, target);
    if (categories.count == 1)
        return REFUSE("%s: the target '%s' is constant (always %s), so there is nothing to learn",
                      table->path, target->name, categories.names[0]);
    if (categories.count > MAX_CLASSES)
        return REFUSE("%s: the target '%s' has %s different values, and a model takes at most %s "
                      "classes; if they are amounts, use --task regression",
                      table->path, target->name, text_count(categories.count).text,
                      text_count(MAX_CLASSES).text);
    target->classes = (Names){categories.count, categories.names};
    for (int64_t i = 0; i < table->rows.count; i++)
        targets[i] = categories.codes[i] < 0 ? NAN : (float)categories.codes[i];
    return STATUS_OK;
}

Status target_fit(const Job *job, const Table *table, int column, TaskKind task, bool is_logged,
                  Arena *arena, Target *target, float **targets) {
    const Column *source = &table->columns[column];
    *target = (Target){
        .name = arena_printf(arena, "%s", source->name), .is_logged = is_logged, .scale = 1};
    *targets = ARENA_ARRAY(arena, float, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    if (is_logged && task == TASK_CLASSIFICATION)
        return REFUSE("--log-target is for regression, but '%s' is read as classes; leave it out",
                      target->name);
    if (is_logged)
        task = TASK_REGRESSION;
    if (task == TASK_AUTO && source->problem)
        return REFUSE(
            "%s: the target '%s' cannot be read as numbers (%s); if it holds classes, add "
            "--task classification",
            table->path, target->name, source->problem);
    if (task != TASK_REGRESSION && source->type == COLUMN_TEXT)
        return fit_classes(job, table, column, arena, target, *targets);
    SCOPED_ARENA(scratch);
    double *values;
    TRY(table_read_numbers(table, column, &scratch, &values));
    if (task == TASK_AUTO)
        task = guess_task(job, table, target, values);
    TRY(refuse_coded_labels(table, column, values, "target", task == TASK_CLASSIFICATION));
    if (task == TASK_CLASSIFICATION)
        return fit_classes(job, table, column, arena, target, *targets);
    return fit_numbers(table, values, target, *targets);
}

// The model's class for each level, however it is spelled, or UNKNOWN_CLASS.
static Status number_classes(const Target *target, Categories levels, int *numbers) {
    SCOPED(levels_release) LevelSet classes = {0};
    SCOPED(spellings_release) Spellings spellings = {0};
    for (int k = 0; k < target->classes.count; k++)
        levels_add(&classes, span_of(target->classes.names[k]), 1);
    spellings_index(&classes, &spellings);
    if (classes.is_out_of_memory || spellings.keys.is_out_of_memory)
        return FAIL("out of memory for the classes");
    for (int k = 0; k < levels.count; k++) {
        const Span name = span_of(levels.names[k]);
        const int exact = levels_find(&classes, name);
        numbers[k] = exact >= 0 ? exact : spellings_find(&spellings, name);
    }
    return STATUS_OK;
}

Status target_read_truth(const Target *target, const Table *table, int column, Arena *arena,
                         double **truth) {
    if (!target_has_classes(target)) {
        TRY(table_read_numbers(table, column, arena, truth));
        return refuse_coded_labels(table, column, *truth, "target", false);
    }
    Categories categories;
    TRY(table_read_categories(table, column, arena, &categories));
    int *numbers = ARENA_ARRAY(arena, int, categories.count);
    *truth = ARENA_ARRAY(arena, double, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    TRY(comm_agree(table->comm, number_classes(target, categories, numbers)));
    for (int64_t i = 0; i < table->rows.count; i++)
        (*truth)[i] = categories.codes[i] < 0 ? NAN : (double)numbers[categories.codes[i]];
    return STATUS_OK;
}

double target_decode(const Target *target, double encoded) {
    const double value = target->mean + target->scale * encoded;
    return target->is_logged ? exp(value) : value;
}

double target_encode(const Target *target, double value) {
    return ((target->is_logged ? log(value) : value) - target->mean) / target->scale;
}

json_t *target_to_json(const Target *target) {
    if (!target_has_classes(target))
        return json_pack("{s:o, s:s, s:b, s:f, s:f}", "name", json_text(target->name), "task",
                         "regression", "log", target->is_logged, "mean", target->mean, "scale",
                         target->scale);
    json_t *classes = json_array();
    for (int k = 0; k < target->classes.count; k++)
        if (json_array_append_new(classes, json_text(target->classes.names[k])) != 0)
            json_release(&classes);
    return json_pack("{s:o, s:s, s:o}", "name", json_text(target->name), "task", "classification",
                     "classes", classes);
}

static bool classes_from_json(const json_t *list, Arena *arena, Names *classes) {
    if (json_array_size(list) < 2 || json_array_size(list) > MAX_CLASSES)
        return false;
    classes->count = (int)json_array_size(list);
    classes->names = ARENA_ARRAY(arena, const char *, classes->count);
    for (int k = 0; k < classes->count && classes->names; k++) {
        const char *name = json_string_value(json_array_get(list, k));
        if (!name)
            return false;
        classes->names[k] = arena_printf(arena, "%s", name);
    }
    return true;
}

bool target_from_json(const json_t *json, Arena *arena, Target *target) {
    const char *name = json_string_value(json_object_get(json, "name"));
    const char *task = json_string_value(json_object_get(json, "task"));
    if (!name || !task)
        return false;
    *target = (Target){.name = arena_printf(arena, "%s", name), .scale = 1};
    if (strcmp(task, "classification") == 0)
        return classes_from_json(json_object_get(json, "classes"), arena, &target->classes);
    const json_t *is_logged = json_object_get(json, "log");
    target->is_logged = json_is_true(is_logged);
    target->mean = json_number_at(json, "mean");
    target->scale = json_number_at(json, "scale");
    return strcmp(task, "regression") == 0 && json_is_boolean(is_logged) &&
           isfinite(target->mean) && target->scale > 0;
}
