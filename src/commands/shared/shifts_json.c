#include "commands/shared/summary.h"

#include "judge/column_checks.h"
#include "store/json.h"

static json_t *balance_to_json(const Balance *balance, const ColumnShifts *columns) {
    json_t *part = json_pack("{s:o*}", "level", balance->level ? json_text(balance->level) : NULL);
    set_number(part, "train", balance->train.mean);
    set_number(part, "test", balance->test_before.mean);
    set_number(part, "train_deviation", sqrt(balance->train.variance));
    set_number(part, "test_deviation", sqrt(balance->test_before.variance));
    set_number(part, "shift", balance_shift(balance, false));
    if (columns->is_weighted) {
        set_number(part, "weighted", balance->weighted.mean);
        set_number(part, "weighted_deviation", sqrt(balance->weighted.variance));
        set_number(part, "weighted_shift", balance_shift(balance, true));
    }
    if (columns->is_test_weighted)
        set_number(part, "weighted_test", balance->test.mean);
    return part;
}

static json_t *column_to_json(const ColumnShift *column, const ColumnShifts *columns) {
    const bool is_weighted = columns->is_weighted;
    const SourceColumn *source = column->source;
    const char *type = source->type == COLUMN_TEXT   ? "category"
                       : source->type == COLUMN_TIME ? "time"
                                                     : "number";
    json_t *object = json_pack("{s:o, s:s}", "name", json_text(source->name), "type", type);
    const bool is_number = source->type != COLUMN_TEXT;
    set_number(object, "distance", column->distance.before.size);
    set_number(object, "shift", column->shift);
    if (is_number)
        set_number(object, "deviation_ratio", column_deviation_ratio(column, false));
    if (is_weighted && is_number)
        set_number(object, "weighted_deviation_ratio", column_deviation_ratio(column, true));
    if (is_weighted) {
        set_number(object, "weighted_distance", column->distance.after.size);
        set_number(object, "weighted_shift", column->weighted_shift);
        json_object_set_new(object, "least_balanced", json_text(column->least_balanced));
    }
    if (column->value)
        json_object_set_new(object, "value", balance_to_json(column->value, columns));
    if (column->balance.missing)
        json_object_set_new(object, "missing", balance_to_json(column->balance.missing, columns));
    return object;
}

static json_t *columns_to_json(const ColumnShifts *columns) {
    json_t *list = json_array();
    for (int i = 0; i < columns->count; i++)
        json_array_append_new(list, column_to_json(&columns->of[i], columns));
    return list;
}

static json_t *interactions_to_json(const ColumnShifts *columns) {
    json_t *list = json_array();
    for (int i = 0; i < columns->interactions.count; i++) {
        const Interaction *found = &columns->interactions.of[i];
        json_t *names = json_array();
        for (int k = 0; k < found->count; k++)
            json_array_append_new(names, json_text(found->columns[k]->name));
        json_t *object = json_pack("{s:o}", "columns", names);
        set_number(object, "distance", found->distance.before.size);
        set_number(object, "limit", distance_limit(found->distance.before));
        if (columns->is_weighted) {
            set_number(object, "weighted_distance", found->distance.after.size);
            set_number(object, "weighted_limit", distance_limit(found->distance.after));
        }
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *support_to_json(const Support *support) {
    const bool has_column = support->column && support->share_unsupported > 0;
    return json_pack("{s:o, s:o, s:o, s:o}", "share_unsupported",
                     json_number(support->share_unsupported), "share_outside_range",
                     json_number(support->share_outside), "share_remote",
                     json_number(support->share_remote), "column",
                     json_text(has_column ? support->column->name : NULL));
}

void add_shifts_to_json(const Diagnosis *diagnosis, json_t *summary) {
    json_object_set_new(summary, "columns", columns_to_json(&diagnosis->columns));
    json_object_set_new(summary, "interactions", interactions_to_json(&diagnosis->columns));
    json_object_set_new(summary, "support", support_to_json(&diagnosis->support));
    set_number(summary, "shift_left", diagnosis->left.is_measured ? diagnosis->left.share : NAN);
}
