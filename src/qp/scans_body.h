// The scans, written once. The including file supplies VECTOR_LANES, TARGET and SCANS_NAME, and may
// supply maximum. Nothing is fused, so all instruction sets give the same bits.
#include <math.h>

typedef float Vector __attribute__((vector_size(4 * VECTOR_LANES), may_alias));
typedef int32_t Indices __attribute__((vector_size(4 * VECTOR_LANES)));

#define INLINE TARGET static inline __attribute__((always_inline))
#define AT(array, i) (*(Vector *)((array) + (i)))

INLINE Vector splat(float value) {
    return value - (Vector){0};
}

#ifndef maximum
INLINE Vector maximum(Vector a, Vector b) {
    return (Vector)(((a > b) & (Indices)a) | (~(a > b) & (Indices)b));
}
#endif

// Each lane's largest value so far, and where its vector began.
typedef struct {
    Vector value;
    Indices start;
} RunningMax;

INLINE void offer(RunningMax *running, Vector value, int start) {
    const Indices wins = value > running->value;
    running->start = (wins & start) | (~wins & running->start);
    running->value = maximum(value, running->value);
}

INLINE Extremum argmax(const RunningMax maxima[2]) {
    const Vector both = maximum(maxima[0].value, maxima[1].value);
    float best = -INFINITY;
#pragma omp simd reduction(max : best)
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        best = both[lane] > best ? both[lane] : best;
    int index = INT32_MAX;
    for (int half = 0; half < 2; half++) {
        const RunningMax running = maxima[half];
#pragma omp simd reduction(min : index)
        for (int lane = 0; lane < VECTOR_LANES; lane++) {
            const int candidate =
                running.value[lane] == best ? running.start[lane] + lane : INT32_MAX;
            index = candidate < index ? candidate : index;
        }
    }
    return (Extremum){index, best};
}

// Two running maxima take turns, so that neither waits for its own last comparison.
#define EACH_VECTOR(count)                                                                         \
    for (int pair = 0; pair < (count); pair += 2 * VECTOR_LANES)                                   \
    _Pragma("GCC unroll 2") for (int half = 0, i = pair; half < 2; half++, i += VECTOR_LANES)

TARGET static Extremum move_and_find_riser(const ScanState *scan, float step, const float *a,
                                           const float *b) {
    const ScanState state = *scan;
    RunningMax maxima[2] = {{.value = splat(-INFINITY)}, {.value = splat(-INFINITY)}};
    EACH_VECTOR(state.count) {
        const Vector gradient = AT(state.gradient, i) + step * (AT(a, i) - AT(b, i));
        AT(state.gradient, i) = gradient;
        offer(&maxima[half], AT(state.rise_penalty, i) - gradient, i);
    }
    const Extremum best = argmax(maxima);
    return (Extremum){best.index, -best.value};
}

// 2^-63 / √x to within 6%, and exactly 0 at +∞. A division would take longer than all the rest.
INLINE Vector rough_inverse_root(Vector x) {
    return (Vector)(0x3fc00000 - ((Indices)x >> 1));
}

// The root of the gain is gap / √curvature. Its low bits give way to the index, so that one maximum
// finds both.
TARGET static int find_faller(const ScanState *scan, float threshold, const float *row,
                              float own_curvature) {
    const ScanState state = *scan;
    const int index_bits = (2 << (31 - __builtin_clz(state.count))) - 1;
    Indices indices;
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        indices[lane] = lane;
    Vector maxima[2] = {splat(0), splat(0)};
    EACH_VECTOR(state.count) {
        const Vector curvature = AT(state.fall_curvature, i) + own_curvature - AT(row, i);
        const Vector gain = (AT(state.gradient, i) - threshold) *
                            rough_inverse_root(maximum(curvature, splat(MIN_CURVATURE / 2)));
        maxima[half] = maximum((Vector)(((Indices)gain & ~index_bits) | indices), maxima[half]);
        indices += VECTOR_LANES;
    }
    const Indices both = (Indices)maximum(maxima[0], maxima[1]);
    int best = 0;
#pragma omp simd reduction(max : best)
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        best = both[lane] > best ? both[lane] : best;
    return best > index_bits ? best & index_bits : -1;
}

TARGET static void add_four_rows(int count, const double *factors, const float *const *rows,
                                 double *sum) {
    const double f0 = factors[0], f1 = factors[1], f2 = factors[2], f3 = factors[3];
    const float *r0 = rows[0], *r1 = rows[1], *r2 = rows[2], *r3 = rows[3];
#pragma omp simd
    for (int i = 0; i < count; i++)
        sum[i] += (f0 * r0[i] + f1 * r1[i]) + (f2 * r2[i] + f3 * r3[i]);
}

const Scans SCANS_NAME = {move_and_find_riser, find_faller, add_four_rows};
