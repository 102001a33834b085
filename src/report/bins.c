#include "report/bins.h"

#include "base/order.h"
#include "base/random.h"
#include "base/top_items.h"

#include <math.h>

enum { SAMPLE_ROWS = 2000, TABLES = 2 };

static double feature_at(const Bins *bins, const float *row, int feature) {
    return (double)row[feature] + (bins->centre ? bins->centre[feature] : 0);
}

// NaN is missing.
static double cell_value(const Bins *bins, const float *row) {
    const SourceColumn *source = bins->source;
    const int first = source->first_feature;
    if (source->feature_count == 0 ||
        (source->indicator >= 0 && feature_at(bins, row, source->indicator) > 0.5))
        return NAN;
    if (source->type != COLUMN_TEXT)
        return bins->features[first].offset +
               bins->features[first].scale * feature_at(bins, row, first);
    for (int level = 0; level < source->feature_count; level++)
        if (feature_at(bins, row, first + level) > 0.5)
            return level;
    return NAN;
}

// How far float32 may have moved a value.
static double rounding_at(const Bins *bins, double value) {
    const int first = bins->source->first_feature;
    const Feature *feature = &bins->features[first];
    const double moved = bins->centre ? feature->scale * bins->centre[first] : 0;
    return 0x1p-22 * (fabs(value - feature->offset) + fabs(moved)) + 0x1p-50 * fabs(value);
}

// The cells that are present, in order.
typedef struct {
    int count;
    double *values;
} SortedCells;

static void take_sample(Comm comm, const Bins *bins, const RowMatrix *table, RandomKey key,
                        SortedCells *sample) {
    const int rows = (int)min_i64(table->rows.total, SAMPLE_ROWS);
    const Permutation order = permutation_make(key, table->rows.total);
    for (int i = 0; i < rows; i++) {
        const int64_t row = permutation_at(&order, i);
        if (range_holds(table->rows, row))
            sample->values[i] = cell_value(bins, matrix_rows(table, row - table->rows.first, 1));
    }
    comm_reduce_all(comm, sample->values, rows, MPI_DOUBLE, MPI_SUM);
    for (int i = 0; i < rows; i++)
        if (isfinite(sample->values[i]))
            sample->values[sample->count++] = sample->values[i];
    sort_values(sample->values, sample->count);
}

// Keeps the values that are common or whose shares differ most. Returns how many there were.
static int choose_values(const SortedCells *samples, Bins *bins) {
    TopItems top = {.max = MAX_SHOWN_LEVELS};
    int next[TABLES] = {0}, different = 0;
    for (; next[0] < samples[0].count || next[1] < samples[1].count; different++) {
        const int side =
            next[0] == samples[0].count ||
            (next[1] < samples[1].count && samples[1].values[next[1]] < samples[0].values[next[0]]);
        const int item = TABLES * next[side] + side;
        const double value = samples[side].values[next[side]];
        double shares[TABLES] = {0};
        for (int t = 0; t < TABLES; t++)
            for (; next[t] < samples[t].count && samples[t].values[next[t]] == value; next[t]++)
                shares[t] += 1.0 / samples[t].count;
        top_items_offer(&top, item, fabs(shares[0] - shares[1]) + (shares[0] + shares[1]) / 4);
    }
    bins->count = top.count;
    for (int i = 0; i < top.count; i++)
        bins->values[i] = samples[top.items[i] % TABLES].values[top.items[i] / TABLES];
    sort_values(bins->values, bins->count);
    return different;
}

// The central 80% and one and a half times that on each side, which holds all of a normal sample.
static void include_bulk(Axis *range, SortedCells sample) {
    if (sample.count == 0)
        return;
    const double *values = sample.values;
    const int last = sample.count - 1;
    int tail = last / 10;
    while (tail > 0 && values[tail] == values[last - tail])
        tail /= 4;
    const double reach = 1.5 * (values[last - tail] - values[tail]);
    axis_include(range, fmax(values[0], values[tail] - reach));
    axis_include(range, fmin(values[last], values[last - tail] + reach));
}

// The round unit of which every value is a multiple, such as 1, 0.02 or a day, or else 0.
static double find_grain(const Bins *bins, const SortedCells *samples, AxisKind kind) {
    double gap = INFINITY;
    for (const SortedCells *sample = samples; sample < samples + TABLES; sample++)
        for (int i = 1; i < sample->count; i++)
            if (sample->values[i] > sample->values[i - 1])
                gap = fmin(gap, sample->values[i] - sample->values[i - 1]);
    const double grain = round_step(kind, 0.9 * gap);
    for (const SortedCells *sample = samples; sample < samples + TABLES; sample++)
        for (int i = 0; i < sample->count; i++)
            if (!(fabs(remainder(sample->values[i], grain)) <=
                  rounding_at(bins, sample->values[i])))
                return 0;
    return grain;
}

static void choose_intervals(const SortedCells *samples, int max, Bins *bins) {
    Axis range = axis_empty(bins_axis(bins).kind, NULL);
    for (int t = 0; t < TABLES; t++)
        include_bulk(&range, samples[t]);
    const double min = fmax((range.high - range.low) / (max - 2), 1e-13 * fabs(range.high));
    const double grain = find_grain(bins, samples, range.kind);
    bins->step = round_step(range.kind, fmax(min, 1e-300));
    // Bins that hold unequal numbers of possible values would make a comb.
    if (grain > 0)
        bins->step = grain * ceil(bins->step / grain * (1 - 1e-9));
    bins->low = floor(range.low / bins->step + 1e-3) * bins->step - grain / 2;
    bins->count = (int)clip(floor((range.high - bins->low) / bins->step + 1e-3) + 1, 1, max);
}

Status bins_choose(Comm comm, const EncodedPair *pair, int source, int max, Bins *bins) {
    *bins = (Bins){.source = &pair->encoder->sources[source],
                   .features = pair->encoder->features,
                   .centre = pair->centre};
    SCOPED_ARENA(scratch);
    SortedCells samples[TABLES] = {{0, ARENA_ARRAY(&scratch, double, SAMPLE_ROWS)},
                                   {0, ARENA_ARRAY(&scratch, double, SAMPLE_ROWS)}};
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(pair->seed, "report bins");
    take_sample(comm, bins, pair->train, key, &samples[0]);
    take_sample(comm, bins, pair->test, key, &samples[1]);
    bins->is_discrete =
        choose_values(samples, bins) <= MAX_SHOWN_LEVELS || bins->source->type == COLUMN_TEXT;
    if (!bins->is_discrete)
        choose_intervals(samples, max, bins);
    return STATUS_OK;
}

int bins_find(const Bins *bins, const float *row) {
    const double value = cell_value(bins, row);
    if (isnan(value))
        return BIN_MISSING;
    if (bins->is_discrete) {
        for (int bin = 0; bin < bins->count; bin++)
            if (bins->values[bin] == value)
                return bin;
        return BIN_OTHER;
    }
    // A round value on an edge stays in the upper bin, whichever way float32 moved it.
    const double place = (value - bins->low) / bins->step + 1e-3;
    return place >= 0 && place < bins->count ? (int)place : BIN_OTHER;
}

Axis bins_axis(const Bins *bins) {
    return (Axis){.kind = bins->source->type == COLUMN_TIME ? AXIS_TIME : AXIS_NUMBER,
                  .low = bins->low,
                  .high = bins->low + bins->count * bins->step};
}

const char *bins_name(const Bins *bins, int bin, ShortText *room) {
    const SourceColumn *source = bins->source;
    if (bin >= MAX_BINS)
        return bin == BIN_MISSING ? "(missing)" : "(other)";
    const double value = bins->values[bin];
    if (source->type == COLUMN_TEXT) {
        const Feature *feature = &bins->features[source->first_feature + (int)value];
        return feature->kind == FEATURE_LEVEL ? feature->level : "(rare)";
    }
    if (source->type == COLUMN_BOOLEAN)
        return value > 0.5 ? "true" : "false";
    const double rounding = fmax(rounding_at(bins, value), 1e-300);
    if (source->type == COLUMN_TIME) {
        const bool is_date = fabs(remainder(value, 86400)) <= rounding;
        const double seconds = is_date ? value - remainder(value, 86400) : value;
        *room = axis_label(&(Axis){.kind = AXIS_TIME, .low = value, .high = value}, seconds,
                           is_date ? 86400 : 1);
    } else {
        const double unit = pow(10, ceil(log10(rounding)));
        snprintf(room->text, sizeof room->text, "%.14g", round(value / unit) * unit + 0.0);
    }
    return room->text;
}
