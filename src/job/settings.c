#include "job/settings.h"

#include <stdio.h>

enum { NAMES_SIZE = 512 };

static bool is_empty(const json_t *value) {
    return !value || json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static bool differs(const json_t *saved, const json_t *current) {
    return !json_equal(saved, current) && !(is_empty(saved) && is_empty(current));
}

Status settings_require_same(const char *checkpoint_path, json_t *saved, json_t *current) {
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
