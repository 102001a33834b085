// What jansson lacks.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "comm/comm.h"

#include <jansson.h>
#include <stdint.h>

static inline void json_release(json_t **value) {
    json_decref(*value);
    *value = NULL;
}
#define SCOPED_JSON SCOPED(json_release) json_t

// JSON has no NaN or infinity: they become null.
json_t *json_number(double value);
json_t *json_numbers(const double *values, int64_t count);

// Bytes that are not UTF-8, as in some file names, become '?'. NULL becomes null.
json_t *json_text(const char *text);
json_t *json_texts(Names texts);

// A 64-bit fingerprint, which a JSON number could not hold.
json_t *json_hex(uint64_t bits);

// The number under a key, or NaN.
double json_number_at(const json_t *object, const char *key);

// The text under a key, or "".
const char *json_text_at(const json_t *object, const char *key);
