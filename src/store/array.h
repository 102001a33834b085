// Arrays as they are stored, described without the file format's own types.
#pragma once

#include <stdint.h>

typedef enum {
    VALUE_DOUBLE,
    VALUE_FLOAT,
    VALUE_INT64,
    VALUE_INT32,
    VALUE_UINT8,
    VALUE_TEXT, // UTF-8
} ValueType;

// Up to four dimensions. `rank` 0 is a single value.
typedef struct {
    ValueType type;
    int rank;
    int64_t sizes[4];
    int64_t text_bytes; // of each padded text; 0 where texts are pointers to any length
} ArrayShape;
