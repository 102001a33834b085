#include "command/columns.h"

#include "store/json.h"

static void set_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_number(value));
}

static json_t *balance_to_json(const Balance *balance, const char *level, bool is_weighted) {
    json_t *part = json_pack("{s:o*}", "level", level ? json_text(level) : NULL);
    set_number(part, "train", balance->train.mean);
    set_number(part, "test", balance->test.mean);
    set_number(part, "train_deviation", sqrt(balance->train.variance));
    set_number(part, "test_deviation", sqrt(balance->test.variance));
    set_number(part, "shift", balance_shift(balance, balance->train.mean));
    if (is_weighted) {
        set_number(part, "weighted", balance->weighted.mean);
        set_number(part, "weighted_deviation", sqrt(balance->weighted.variance));
        set_number(part, "weighted_shift", balance_shift(balance, balance->weighted.mean));
    }
    return part;
}

static json_t *column_to_json(const ColumnShift *column, bool is_weighted) {
    const SourceColumn *source = column->source;
    const char *type = source->type == COLUMN_TEXT   ? "category"
                       : source->type == COLUMN_TIME ? "time"
                                                     : "number";
    json_t *object = json_pack("{s:o, s:s}", "name", json_text(source->name), "type", type);
    set_number(object, "shift", column->shift);
    if (is_weighted) {
        set_number(object, "weighted_shift", column->weighted_shift);
        json_object_set_new(object, "least_balanced", json_text(column->least_balanced));
    }
    if (column->value)
        json_object_set_new(object, "value",
                            balance_to_json(column->value, column->level, is_weighted));
    if (column->missing)
        json_object_set_new(object, "missing", balance_to_json(column->missing, NULL, is_weighted));
    return object;
}

json_t *columns_to_json(const ColumnShifts *columns) {
    json_t *list = json_array();
    for (int i = 0; i < columns->count; i++)
        json_array_append_new(list, column_to_json(&columns->of[i], columns->is_weighted));
    return list;
}
