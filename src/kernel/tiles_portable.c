// Tiles in the compiler's generic 128-bit vectors, which become NEON, SSE2 or VSX.
#include "kernel/tiles.h"

typedef float Vector __attribute__((vector_size(16), may_alias));
typedef int32_t Mask __attribute__((vector_size(16)));
typedef uint32_t Bits __attribute__((vector_size(16)));
#define TARGET
#define TILES_NAME tiles_portable

#if defined(__aarch64__)
#include <arm_neon.h>
enum { VECTOR_LANES = 4, PANEL_VECTORS = 4 };
#define multiply_add(a, b, c) vfmaq_f32(c, a, b)
#else
enum { VECTOR_LANES = 4, PANEL_VECTORS = 2 };
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

static inline Vector choose(Mask condition, Vector if_true, Vector if_false) {
    return (Vector)((condition & (Mask)if_true) | (~condition & (Mask)if_false));
}

static inline Vector minimum(Vector a, Vector b) {
    return choose(a < b, a, b);
}

static inline Vector maximum(Vector a, Vector b) {
    return choose(a > b, a, b);
}

// Adding this pushes the fraction out of a float32, and leaves the integer in its low bits.
static const float ROUNDER = 0x1.8p23F;

static inline Vector nearest_integer(Vector t) {
    return (t + ROUNDER) - ROUNDER;
}

static inline Vector times_power_of_two(Vector value, Vector power) {
    return (Vector)((Bits)value + ((Bits)(power + ROUNDER) << 23));
}

static inline Vector zero_if_below(Vector value, Vector limit) {
    return (Vector)((value >= limit) & (Mask)value);
}

static inline Vector less_one_if_unequal(Vector value, Vector a, Vector b) {
    return value - (Vector)((a != b) & (Mask)(Vector){1, 1, 1, 1});
}

#include "kernel/tiles_body.h"
