#include "train/history.h"

#include "store/json.h"

void history_add(History *history, Curve curve, int64_t step, int64_t steps, double value) {
    history->sums[curve][history_point(step, steps)] += value;
    history->counts[curve][history_point(step, steps)]++;
}

void history_merge(History *history, const History *other) {
    for (Curve c = 0; c < CURVE_COUNT; c++) {
        for (int point = 0; point < HISTORY_POINTS; point++) {
            history->sums[c][point] += other->sums[c][point];
            history->counts[c][point] += other->counts[c][point];
        }
    }
}

Status history_keep(Job *job, History *history) {
    return job_keep(job, "train/history", VALUE_DOUBLE, sizeof *history / sizeof(double), history);
}

void history_curves(const History *history, int64_t steps, int64_t masker_steps,
                    LossCurve curves[CURVE_COUNT]) {
    for (Curve c = 0; c < CURVE_COUNT; c++) {
        const int64_t length = c == CURVE_MASKER ? masker_steps : steps;
        LossCurve *curve = &curves[c];
        curve->count = 0;
        for (int point = 0; point < HISTORY_POINTS; point++) {
            if (history->counts[c][point] == 0)
                continue;
            curve->steps[curve->count] = divide_up((point + 1) * length, HISTORY_POINTS);
            curve->losses[curve->count++] = history->sums[c][point] / history->counts[c][point];
        }
    }
}

json_t *curves_to_json(const LossCurve curves[ALL_CURVES]) {
    static const char *const names[ALL_CURVES] = {
        "task", "mmd2", "masker_mmd2", "validation", "reference_task", "reference_validation",
        "trees"};
    json_t *json = json_object();
    for (int c = 0; c < ALL_CURVES; c++) {
        SCOPED_JSON *steps = json_array();
        for (int point = 0; point < curves[c].count; point++)
            json_array_append_new(steps, json_integer(curves[c].steps[point]));
        if (curves[c].count > 0)
            json_object_set_new(json, names[c],
                                json_pack("{s:O, s:o}", "step", steps, "loss",
                                          json_numbers(curves[c].losses, curves[c].count)));
    }
    return json;
}
