#include "store/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_numbers(const double *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, json_number(values[i]));
    return list;
}

json_t *json_text(const char *text) {
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (ascii) {
        for (char *at = ascii; *at; at++)
            if ((unsigned char)*at > 127)
                *at = '?';
        value = json_string(ascii);
        free(ascii);
    }
    return value;
}

json_t *json_texts(Names texts) {
    json_t *list = json_array();
    for (int i = 0; i < texts.count; i++)
        if (json_array_append_new(list, json_text(texts.names[i])) != 0)
            json_release(&list);
    return list;
}

json_t *json_hex(uint64_t bits) {
    return json_sprintf("%016" PRIx64, bits);
}

double json_number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
