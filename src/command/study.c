#include "command/study.h"

static void set_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_number(value));
}

static json_t *estimates_to_json(const Estimates *estimates) {
    json_t *list = json_array();
    for (const Estimate *e = estimates->of; e && e < estimates->of + estimates->count; e++) {
        json_t *object =
            json_pack("{s:o, s:o, s:o}", "name", json_text(e->outcome->name), "column",
                      json_text(e->outcome->column_name), "level", json_text(e->outcome->level));
        set_number(object, "unweighted", e->unweighted);
        set_number(object, "estimate", e->value);
        set_number(object, "se", e->se);
        set_number(object, "low", e->interval.low);
        set_number(object, "high", e->interval.high);
        set_number(object, "imbalance", e->imbalance);
        set_number(object, "missing_share", e->missing_share);
        if (estimates->are_effects) {
            set_number(object, "treated", e->arm_means[TREATED]);
            set_number(object, "control", e->arm_means[CONTROL]);
        }
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *margins_to_json(const Margins *margins) {
    json_t *list = json_array();
    for (const Margin *margin = margins->of; margin && margin < margins->of + margins->count;
         margin++) {
        json_t *object = json_pack("{s:o, s:o}", "column", json_text(margin->column), "level",
                                   json_text(margin->level));
        set_number(object, "target", margin->target);
        set_number(object, "unweighted", margin->unweighted);
        set_number(object, "weighted", margin->weighted);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *group_to_json(const Group *group) {
    return json_pack("{s:o, s:I, s:o, s:b}", "level", json_text(group->level), "rows",
                     (json_int_t)group->in_table.total, "ess", json_number(group->effective_rows),
                     "is_weighted", group->weights != NULL);
}

static json_t *unmatched_to_json(const ExactMeans *means, const Encoder *encoder) {
    json_t *list = json_array();
    for (int s = 0; s < encoder->source_count; s++)
        if (means->is_unmatched[s])
            json_array_append_new(list, json_text(encoder->sources[s].name));
    return list;
}

void study_add_to_json(const KmmResult *result, json_t *facts) {
    const Groups *groups = &result->groups;
    json_object_set_new(facts, "estimates", estimates_to_json(&result->estimates));
    if (result->margins.path)
        json_object_set_new(facts, "margins", margins_to_json(&result->margins));
    if (result->means.is_asked)
        json_object_set_new(facts, "unmatched_columns",
                            unmatched_to_json(&result->means, &result->inputs.encoder));
    if (groups->column)
        json_object_set_new(facts, "treatment",
                            json_pack("{s:o, s:s, s:o, s:o}", "column", json_text(groups->column),
                                      "estimand",
                                      text_choice(ESTIMAND_NAMES, groups->estimand).text, "treated",
                                      group_to_json(&groups->of[TREATED]), "control",
                                      group_to_json(&groups->of[CONTROL])));
}
