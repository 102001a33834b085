#include "train/history.h"

#include "store/json.h"

void history_add(History *history, Curve curve, int64_t step, int64_t steps, double value) {
    history->sums[curve][history_point(step, steps)] += value;
    history->counts[curve][history_point(step, steps)]++;
}

Status history_keep(Job *job, History *history) {
    return job_keep(job, "train/history", VALUE_DOUBLE, sizeof *history / sizeof(double), history);
}

json_t *history_to_json(const History *history, int64_t steps, int64_t masker_steps) {
    static const char *const names[CURVE_COUNT] = {
        "task", "mmd2", "masker_mmd2", "validation", "reference_task", "reference_validation"};
    json_t *curves = json_object();
    for (int curve = 0; curve < CURVE_COUNT; curve++) {
        const int64_t length = curve == CURVE_MASKER ? masker_steps : steps;
        SCOPED_JSON *ends = json_array();
        SCOPED_JSON *losses = json_array();
        for (int point = 0; point < HISTORY_POINTS; point++) {
            const double count = history->counts[curve][point];
            if (count == 0)
                continue;
            json_array_append_new(ends,
                                  json_integer(divide_up((point + 1) * length, HISTORY_POINTS)));
            json_array_append_new(losses, json_number(history->sums[curve][point] / count));
        }
        if (json_array_size(ends) > 0)
            json_object_set_new(curves, names[curve],
                                json_pack("{s:O, s:O}", "step", ends, "loss", losses));
    }
    return curves;
}
