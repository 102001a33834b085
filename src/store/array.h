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

// In memory, of one index of the first dimension.
static inline int64_t array_row_bytes(ArrayShape shape) {
    static const int64_t sizes[] = {
        [VALUE_DOUBLE] = 8, [VALUE_FLOAT] = 4, [VALUE_INT64] = 8,
        [VALUE_INT32] = 4,  [VALUE_UINT8] = 1, [VALUE_TEXT] = sizeof(char *)};
    int64_t bytes = shape.text_bytes > 0 ? shape.text_bytes : sizes[shape.type];
    for (int i = 1; i < shape.rank; i++)
        bytes *= shape.sizes[i];
    return bytes;
}

static inline int64_t array_bytes(ArrayShape shape) {
    return array_row_bytes(shape) * (shape.rank > 0 ? shape.sizes[0] : 1);
}
