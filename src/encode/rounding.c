#include "encode/rounding.h"

#include "base/order.h"

// A value is a table's own if the other lacks it where it would be expected so many times.
enum { EXPECTED = 6, FIRST_PROBES = 24, PROBES = 128, TRIES = 8, MANY_VALUES = 64 };

// As shares of the spread: a move that changes nothing, and the coarsest step that is a rounding.
static const double SLIGHT = 0.02, COARSEST = 0.5;

static const double NOTABLE_SHARE = 0.05, COMMON_SHARE = 0.04;

typedef struct {
    int count[2];
    double values[2][SKETCH_MAX_SAMPLE_ROWS];
} Samples;

// What the last digits of a double add is lost in the frame anyway.
static int occurrences(const double *values, int count, double value) {
    const double slack = 1e-12 * fabs(value);
    int found = 0;
#pragma omp simd reduction(+ : found)
    for (int i = 0; i < count; i++)
        found += fabs(values[i] - value) <= slack;
    return found;
}

// The share of one table's cells that hold values of its own.
static double own_share(const Samples *s, int side, int probes) {
    const int count = s->count[side], others = s->count[!side];
    const double often = EXPECTED * fmax(1, (double)count / others);
    int own = 0;
    probes = (int)min_i64(probes, count);
    for (int i = 0; i < probes; i++) {
        const double value = s->values[side][i * count / probes];
        own += occurrences(s->values[side], count, value) >= often &&
               occurrences(s->values[!side], others, value) == 0;
    }
    return (double)own / probes;
}

static double own_shares_when_rounded(Samples s, double steps) {
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < s.count[side]; i++)
            s.values[side][i] = round_to_steps(s.values[side][i], steps);
    return own_share(&s, 0, PROBES) + own_share(&s, 1, PROBES);
}

// As a deviation, of the training table's cells or, if most are one value, of the others.
static double spread_of(const Samples *s) {
    double sorted[SKETCH_MAX_SAMPLE_ROWS];
    int count = s->count[0];
    memcpy(sorted, s->values[0], count * sizeof(double));
    sort_values(sorted, count);
    if (sorted[count / 10] == sorted[count - 1 - count / 10]) {
        int different = 1;
        for (int i = 1; i < count; i++)
            if (sorted[i] != sorted[different - 1])
                sorted[different++] = sorted[i];
        count = different;
    }
    return (sorted[count - 1 - count / 10] - sorted[count / 10]) / 2.5;
}

// The coarsest decimal step that holds a table's values, even as float32; infinite if none does.
static double decimal_steps(const double *values, int count) {
    for (int places = -3; places <= 8; places++) {
        const double steps = pow(10, places);
        int i = 0;
        while (i < count && fabs(values[i] - round_to_steps(values[i], steps)) <=
                                fmin(0x1p-23 * fabs(values[i]), 0.01 / steps))
            i++;
        if (i == count)
            return steps;
    }
    return INFINITY;
}

// A common value, such as a dose of 0, must not take in the values beside it.
static bool swallows(const Samples *s, double steps) {
    double sorted[SKETCH_MAX_SAMPLE_ROWS];
    for (int side = 0; side < 2; side++) {
        const int count = s->count[side];
        sort_values(memcpy(sorted, s->values[side], count * sizeof(double)), count);
        for (int first = 0, end; first < count; first = end) {
            const double rounded = round_to_steps(sorted[first], steps);
            int most = 0, run = 0;
            for (end = first; end < count && round_to_steps(sorted[end], steps) == rounded; end++) {
                const bool is_same = end > first && (float)sorted[end] == (float)sorted[end - 1];
                run = is_same ? run + 1 : 1;
                most = run > most ? run : most;
            }
            if (most >= fmax(COMMON_SHARE * count, EXPECTED) && end - first - most > 0.01 * count)
                return true;
        }
    }
    return false;
}

// Whether a step would join many of the values within each table. A table's own values are then
// repeated rows, and no other writing of the other table's.
static bool blurs(const Samples *s, double steps) {
    double sorted[SKETCH_MAX_SAMPLE_ROWS];
    for (int side = 0; side < 2; side++) {
        const int count = s->count[side];
        sort_values(memcpy(sorted, s->values[side], count * sizeof(double)), count);
        int values = 1, rounded = 1;
        for (int i = 1; i < count; i++) {
            values += (float)sorted[i] != (float)sorted[i - 1];
            rounded += round_to_steps(sorted[i], steps) != round_to_steps(sorted[i - 1], steps);
        }
        if (values < MANY_VALUES || rounded > 0.9 * values)
            return false;
    }
    return true;
}

static bool suits(const Samples *s, double steps, double spread, bool may_lose_digits) {
    double furthest = 0, moved = 0;
    for (int side = 0; side < 2; side++) {
        int count = 0;
        for (int i = 0; i < s->count[side]; i++) {
            const double move =
                fabs(s->values[side][i] - round_to_steps(s->values[side][i], steps));
            furthest = fmax(furthest, move);
            count += move > 0;
        }
        moved = fmax(moved, (double)count / s->count[side]);
    }
    return furthest <= SLIGHT * spread ||
           (may_lose_digits && 1 / steps <= COARSEST * spread && moved >= 0.25);
}

Rounding find_rounding(const Sketch columns[2], bool may_lose_digits) {
    Samples s;
    for (int side = 0; side < 2; side++)
        if ((s.count[side] = sketch_present(columns[side], s.values[side])) < EXPECTED)
            return (Rounding){0};
    if (own_share(&s, 0, FIRST_PROBES) + own_share(&s, 1, FIRST_PROBES) == 0)
        return (Rounding){0};
    const double own[] = {own_share(&s, 0, PROBES), own_share(&s, 1, PROBES)};
    const double spread = spread_of(&s), enough = (own[0] + own[1]) / 4;
    if (own[0] + own[1] < NOTABLE_SHARE || !(spread > 0 && spread < 1e100))
        return (Rounding){0};
    const double decimal =
        fmin(decimal_steps(s.values[0], s.count[0]), decimal_steps(s.values[1], s.count[1]));
    if (isfinite(decimal) && suits(&s, decimal, spread, may_lose_digits) &&
        !swallows(&s, decimal) && own_shares_when_rounded(s, decimal) <= enough)
        return (Rounding){decimal, !suits(&s, decimal, spread, false)};
    // Values such as thirds: any fine step serves that no edge of its own splits a pair of.
    double best = 0, least = enough;
    for (int attempt = 0; attempt < TRIES && least > 0 && own[0] > 0 && own[1] > 0; attempt++) {
        const double steps = pow(1.3, attempt) / (SLIGHT * spread);
        const double left = own_shares_when_rounded(s, steps);
        if (left < least && isfinite(steps) && !swallows(&s, steps) && !blurs(&s, steps))
            least = left, best = steps;
    }
    return (Rounding){best, false};
}
