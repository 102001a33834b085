#include "job/identity.h"

#include <stdio.h>
#include <string.h>

enum { NAMES_SIZE = 512 };

static bool is_empty(const json_t *value) {
    return !value || json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static bool differs(const json_t *saved, const json_t *current) {
    return !json_equal(saved, current) && !(is_empty(saved) && is_empty(current));
}

Status identity_require_same(const char *checkpoint_path, json_t *saved, json_t *current) {
    SCOPED_JSON *all = json_copy(saved);
    if (json_object_update(all, current) != 0)
        return FAIL("out of memory while opening the checkpoint");
    // All are named, because one cause can change several: other data gives another bandwidth.
    char names[NAMES_SIZE];
    int count = 0, used = 0;
    const char *key;
    json_t *value;
    json_object_foreach(all, key, value) {
        if (used < NAMES_SIZE &&
            differs(json_object_get(saved, key), json_object_get(current, key)))
            used += snprintf(names + used, NAMES_SIZE - used, "%s\"%s\"", count++ ? ", " : "", key);
    }
    if (count == 0)
        return STATUS_OK;
    return REFUSE("the checkpoint %s belongs to another job: its %s differ%s; repeat that job's "
                  "command, or delete the checkpoint to start afresh",
                  checkpoint_path, names, count == 1 ? "s" : "");
}

// Release 0.1 gave these a value even where they did not apply. Other keys decide whether they do.
static const char *const INVENTED[] = {"solver",
                                       "preset",
                                       "ridge",
                                       "epsilon",
                                       "sample_size",
                                       "samples",
                                       "shards",
                                       "sigma",
                                       "guard",
                                       "test_batch",
                                       "masker",
                                       "masker_hidden",
                                       "masker_steps",
                                       "masker_batch",
                                       "masker_learning_rate",
                                       "masker_sigma",
                                       "temperature",
                                       "optimiser",
                                       NULL};

// No method decides these.
static const char *const OF_THE_TASK[] = {"training data", "test data", "labels",     "weights",
                                          "command",       "seed",      "target",     "task",
                                          "log_target",    "scale",     "max_levels", "bound",
                                          "permutations",  "copies",    "outcome",    "treatment",
                                          "treated",       "estimand",  "balance",    NULL};

static bool is_among(const char *const *keys, const char *key) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

static bool says(const json_t *identity, const char *key, const char *text) {
    return strcmp(json_text_at(identity, key), text) == 0;
}

// Rewrites `saved` as this release would have written it.
static bool migrate(json_t *saved, const json_t *current) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(saved, next, key, value) {
        const bool was_invented =
            is_among(INVENTED, key) || (json_is_number(value) && json_number_value(value) == 0);
        if (was_invented && is_empty(json_object_get(current, key)))
            json_object_del(saved, key);
    }
    if (says(saved, "chosen_method", "baseline") &&
        json_object_set_new(saved, "chosen_method", json_string("plain")) != 0)
        return false;
    const bool lacks_kernel =
        !json_object_get(saved, "kernel") && !is_empty(json_object_get(current, "kernel"));
    return !lacks_kernel || json_object_set_new(saved, "kernel", json_string("gaussian")) == 0;
}

static bool is_of_rows(const char *key) {
    return is_among((const char *[]){"training data", "test data", "labels", "weights", NULL}, key);
}

static bool has_other_rows(json_t *saved, const json_t *current) {
    const char *key;
    json_t *value;
    json_object_foreach(saved, key, value) {
        if (is_of_rows(key) && differs(value, json_object_get(current, key)))
            return true;
    }
    return false;
}

static MethodChange find_change(json_t *saved, bool is_of_first_builds, bool is_cleaned,
                                const json_t *current) {
    if (!is_empty(json_object_get(current, IDENTITY_IS_REORDERED)))
        return WAS_IN_NATURAL_ORDER;
    // Under the Gaussian, auto is evfkmm on a large table.
    const bool is_same_method =
        says(saved, "method", json_text_at(current, "method")) ||
        (says(saved, "method", "evfkmm") && says(current, "method", "exact"));
    const bool was_hybrid =
        is_of_first_builds && says(saved, "method", "hybrid") && says(current, "method", "auto");
    if (is_same_method &&
        (says(saved, "chosen_method", "repr") || says(saved, "chosen_method", "hybrid")))
        return WAS_REALIGNED;
    if ((is_same_method || was_hybrid) && is_cleaned && has_other_rows(saved, current))
        return WAS_UNCLEANED;
    if (is_same_method && says(saved, "kernel", "gaussian") && says(current, "kernel", "learned"))
        return WAS_GAUSSIAN;
    if (is_same_method && !says(saved, "chosen_method", json_text_at(current, "chosen_method")))
        return WAS_CHOSEN_OTHERWISE;
    if (is_same_method && says(saved, "arch", "mlp") &&
        (says(current, "arch", "blend") || !is_empty(json_object_get(current, "rounds"))))
        return WAS_NETWORKS_ALONE;
    if (!is_of_first_builds)
        return SAME_METHOD;
    if (was_hybrid)
        return WAS_HYBRID;
    if (is_same_method && says(saved, "masker", "learned") && says(current, "masker", "pattern"))
        return WAS_LEARNED_MASKER;
    const bool was_exact =
        says(saved, "command", "mmd") && !(json_number_at(saved, "landmarks") > 0);
    return was_exact && json_number_at(current, "landmarks") > 0 ? WAS_EXACT_TEST : SAME_METHOD;
}

static void drop_incomparable(json_t *identity, const json_t *in_0_1, MethodChange change) {
    // auto may realign a column or take it as codes, which changes the features.
    const bool has_other_features =
        change == WAS_HYBRID || change == WAS_REALIGNED || change == WAS_CHOSEN_OTHERWISE;
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(identity, next, key, value) {
        const bool is_of_features =
            strcmp(key, "training data") == 0 || strcmp(key, "test data") == 0;
        if (json_is_null(json_object_get(in_0_1, key)) || (is_of_features && has_other_features) ||
            (is_of_rows(key) && (change == WAS_IN_NATURAL_ORDER || change == WAS_UNCLEANED)) ||
            (change != SAME_METHOD && !is_among(OF_THE_TASK, key)))
            json_object_del(identity, key);
    }
}

Status identity_require_same_in_0_1(const char *checkpoint_path, json_t *saved,
                                    bool is_of_first_builds, json_t *current,
                                    MethodChange *change) {
    json_t *in_0_1 = json_object_get(current, IDENTITY_IN_0_1);
    SCOPED_JSON *now = json_copy(current);
    json_object_del(now, IDENTITY_IN_0_1);
    if (!now || (in_0_1 && json_object_update(now, in_0_1) != 0) || !migrate(saved, now))
        return FAIL("out of memory while opening the checkpoint");
    // The last build marked the jobs that it took over from the first ones.
    is_of_first_builds |= json_object_del(saved, "begun by release 0.1") == 0;
    const bool is_cleaned = json_is_true(json_object_get(now, IDENTITY_IS_CLEANED));
    json_object_del(now, IDENTITY_IS_CLEANED);
    *change = find_change(saved, is_of_first_builds, is_cleaned, now);
    drop_incomparable(saved, in_0_1, *change);
    drop_incomparable(now, in_0_1, *change);
    return identity_require_same(checkpoint_path, saved, now);
}

const char *method_change_text(MethodChange change) {
    static const char *const texts[] = {
        [WAS_GAUSSIAN] = "used the Gaussian kernel; add --kernel gaussian to resume it",
        [WAS_HYBRID] = "trained a hybrid model; add --method hybrid to resume it",
        [WAS_LEARNED_MASKER] = "used the learned masker; add --masker learned to resume it",
        [WAS_EXACT_TEST] = "summed over all pairs of rows; add --exact to resume it",
        [WAS_CHOSEN_OTHERWISE] = "chose another method for these tables",
        [WAS_NETWORKS_ALONE] = "trained networks alone, for a set number of steps",
        [WAS_REALIGNED] = "undid what it took for drift; name a column that did drift in --drifted",
        [WAS_UNCLEANED] = "read these tables without cleaning them",
        [WAS_IN_NATURAL_ORDER] =
            "read a folder's parts in another order; add --part-order natural to resume it"};
    return texts[change];
}
