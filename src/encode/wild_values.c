#include "encode/wild_values.h"

#include "base/order.h"

#include <float.h>
#include <math.h>

// Wild values are a small share of a column, and lie `gap` times as far from its median as any
// other. More than FEW_VALUES different ones are the column's tail, on which a model or an estimate
// may depend, unless they are so far out that float32 would lose the rest.
enum { FEW_VALUES = 8 };
static const struct { double gap, share; } FEW = {20, 0.2}, MANY = {1e6, 0.02};

// They matter once they multiply the deviation by this.
static const double WILD_INFLATION = 3;

// As a multiple of the distance of the farthest other value.
static const double FENCE_DISTANCE = 2;

// The values of a column that the sketches hold, with the cells that each stands for.
typedef struct {
    int count, sampled; // the sampled ones come first
    double values[MAX_TALLIED];
    int64_t cells[MAX_TALLIED];
} KnownValues;

static void add_known(KnownValues *known, double value, int64_t cells) {
    known->values[known->count] = value;
    known->cells[known->count] = cells;
    known->count += isfinite(value) != 0;
}

static void list_known(const Sketch columns[2], KnownValues *known) {
    known->count = 0;
    for (const Sketch *c = columns; c < columns + 2; c++)
        for (int i = 0; i < c->sample_rows; i++)
            add_known(known, c->sample[i], divide_up(c->rows, c->sample_rows));
    known->sampled = known->count;
    for (const Sketch *c = columns; c < columns + 2; c++) {
        for (int i = 0; i < EXTREME_COUNT && c->sample_rows < c->rows; i++) {
            add_known(known, c->extremes->highest[i], 1);
            add_known(known, -c->extremes->minus_lowest[i], 1);
        }
    }
}

// The distance of the farthest value that is not wild, or 0 if none is wild.
static double find_gap(const KnownValues *known, double median, double *distances) {
    for (int i = 0; i < known->count; i++)
        distances[i] = fabs(known->values[i] - median);
    double farthest = 0, inside = 0;
    for (int i = 0; i < known->count; i++)
        farthest = fmax(farthest, distances[i]);
    const int last = known->sampled - 1;
    const double past_few = select_value(distances, last + 1, (int)((1 - FEW.share) * last));
    // Most columns need no sort.
    if (farthest <= FEW.gap * past_few)
        return 0;
    const double past_many = select_value(distances, last + 1, (int)((1 - MANY.share) * last));
    int count = 0;
    for (int i = 0; i < known->count; i++)
        if (distances[i] > 0 && distances[i] >= past_few)
            distances[count++] = distances[i];
    sort_values(distances, count);
    for (int i = count - 1, different = 0; i > 0; i--) {
        const double gap = distances[i] / distances[i - 1];
        different += gap > 1;
        if (different <= FEW_VALUES ? gap > FEW.gap
                                    : gap > MANY.gap && distances[i - 1] >= past_many)
            inside = distances[i - 1];
    }
    return inside;
}

bool find_bulk(const Sketch columns[2], Moments all, Bulk *bulk) {
    KnownValues known;
    double scratch[MAX_TALLIED];
    if (!all.has_third_value)
        return false;
    list_known(columns, &known);
    if (known.sampled == 0)
        return false;
    memcpy(scratch, known.values, known.sampled * sizeof(double));
    const double median = select_value(scratch, known.sampled, known.sampled / 2);
    const double fence = FENCE_DISTANCE * find_gap(&known, median, scratch);
    if (fence == 0)
        return false;
    *bulk = (Bulk){.low = median - fence, .high = median + fence};
    Moments *m = &bulk->moments;
    for (int i = 0; i < known.count; i++) {
        const double value = known.values[i];
        if (value >= bulk->low && value <= bulk->high)
            *m = moments_pool(*m, (Moments){.count = known.cells[i],
                                            .low = value,
                                            .high = value,
                                            .mean = value,
                                            .has_fraction = value != floor(value)});
    }
    // One value, rounded in two ways, gives no scale.
    if (!m->has_third_value && m->high - m->low <= 0x1p-22 * fabs(median))
        return false;
    const double variance = m->squares / (double)m->count;
    return all.squares / (double)all.count > square(WILD_INFLATION) * variance &&
           variance >= DBL_MIN;
}
