#include "train/survey/codes.h"

#include "comm/rows.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

enum { MAX_CODES = 100, MIN_CODE_ROWS = 10, MAX_COMPARED_CLASSES = 8 };

// The jumps' variance as a share of that between the values, which is 1 for shuffled values.
static const double min_roughness = 0.03;

// A category would take a value that training never saw as missing.
static const double max_unseen_share = 0.01;

typedef struct {
    int count;
    float values[MAX_CODES]; // ascending
} Distinct;

typedef struct {
    int rows;
    float *values, *targets; // [columns][rows] and [rows]
} Sample;

static int place_of(const Distinct *distinct, float value) {
    int at = 0;
    while (at < distinct->count && distinct->values[at] < value)
        at++;
    return at;
}

static bool holds(const Distinct *distinct, float value) {
    const int at = place_of(distinct, value);
    return at < distinct->count && distinct->values[at] == value;
}

// False unless the values are a few whole numbers.
static bool list_values(const Feature *feature, const float *values, int rows, Distinct *distinct) {
    for (int i = 0; i < rows; i++) {
        if (isnan(values[i]) || holds(distinct, values[i]))
            continue;
        const double original = feature->offset + feature->scale * values[i];
        if (distinct->count == MAX_CODES ||
            fabs(original - round(original)) > 1e-5 * feature->scale * (1 + fabsf(values[i])))
            return false;
        const int at = place_of(distinct, values[i]);
        memmove(distinct->values + at + 1, distinct->values + at,
                (distinct->count++ - at) * sizeof *values);
        distinct->values[at] = values[i];
    }
    return true;
}

// The target, or whether it is one class, over the rows that have one value.
typedef struct {
    double value, rows, mean;
} Group;

typedef struct {
    double jumps, freedom; // a chi-squared statistic
    double between;        // what shuffled values would add to it
} Roughness;

static void add_roughness(const Group *groups, int count, double mean, double variance,
                          Roughness *sums) {
    double rows = 0, between = 0;
    for (int k = 0; k < count; k++) {
        rows += groups[k].rows;
        between += groups[k].rows * square(groups[k].mean - mean);
    }
    const double within = fmax(variance - between / rows, 1e-3 * variance);
    for (const Group *group = groups + 1; group + 1 < groups + count; group++) {
        const double right = (group->value - group[-1].value) / (group[1].value - group[-1].value);
        const double jump = group->mean - (1 - right) * group[-1].mean - right * group[1].mean;
        const double noise = within * (1 / group->rows + square(1 - right) / group[-1].rows +
                                       square(right) / group[1].rows);
        sums->jumps += square(jump) / noise;
        sums->between += 1.5 * between / rows / noise;
        sums->freedom++;
    }
}

// `class` is -1 for a number.
static void measure_class(const Distinct *distinct, const float *values, const Sample *sample,
                          int class, Roughness *sums) {
    Group groups[MAX_CODES] = {0};
    MomentSums all = {0};
    for (int i = 0; i < sample->rows; i++) {
        if (isnan(values[i]) || isnan(sample->targets[i]))
            continue;
        const double target = class < 0 ? sample->targets[i] : sample->targets[i] == (float)class;
        Group *group = &groups[place_of(distinct, values[i])];
        group->rows++;
        group->mean += target;
        moments_add(&all, target, 1);
    }
    int count = 0;
    for (int k = 0; k < distinct->count; k++)
        if (groups[k].rows >= MIN_CODE_ROWS)
            groups[count++] = (Group){.value = distinct->values[k],
                                      .rows = groups[k].rows,
                                      .mean = groups[k].mean / groups[k].rows};
    const double variance = count > 0 ? moments_variance(all) : 0;
    // A rare class has too few rows in a group for its share to be near normal.
    if (count > 3 && variance > 0.02)
        add_roughness(groups, count, moments_mean(all), variance, sums);
}

static bool is_rough(const Target *target, const Distinct *distinct, const float *values,
                     const Sample *sample) {
    const int classes = (int)min_i64(target->classes.count, MAX_COMPARED_CLASSES);
    Roughness sums = {0};
    for (int class = classes == 0 ? -1 : classes == 2; class < classes; class ++)
        measure_class(distinct, values, sample, class, &sums);
    // Neighbouring jumps share their noise, which doubles the variance of the sum.
    const double excess = sums.jumps - sums.freedom;
    return excess > 4 * sqrt(4 * sums.freedom) + 12 && excess > min_roughness * sums.between;
}

static bool covers(const Distinct *distinct, const float *values, int rows) {
    int unseen = 0;
    for (int i = 0; i < rows; i++)
        unseen += !isnan(values[i]) && !holds(distinct, values[i]);
    return unseen <= max_unseen_share * rows;
}

static Status draw_sample(Comm comm, const InputLayout *layout, const Examples *table,
                          uint64_t seed, Arena *arena, Sample *sample) {
    SCOPED_ARENA(scratch);
    Examples rows;
    sample->rows = surveyed_rows(layout, table->matrix.rows.total);
    sample->targets = ARENA_ARRAY(arena, float, sample->rows);
    TRY(subset_copy(comm, &scratch, subset_of_all(table, random_key(seed, "codes")), sample->rows,
                    &rows));
    TRY(gather_values(comm, layout, &rows.matrix, sample->rows, arena, &sample->values));
    const RowSource targets = {
        .rows = rows.matrix.rows, .row_bytes = sizeof(float), .data = rows.targets};
    return table->targets ? rows_gather_range(comm, targets, 0, sample->rows, sample->targets)
                          : STATUS_OK;
}

static bool may_be_code(const SourceColumn *source) {
    return source->type == COLUMN_NUMBER && source->max - source->min >= 3 &&
           source->min == round(source->min) && source->max == round(source->max);
}

Status find_codes(Comm comm, const Encoder *encoder, const TrainingData *data, uint64_t seed,
                  bool *is_code) {
    bool has_candidate = false;
    for (int c = 0; c < encoder->source_count; c++)
        has_candidate |= may_be_code(&encoder->sources[c]);
    if (!has_candidate)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Sample train, test;
    TRY(draw_sample(comm, &data->layout, &data->train, seed, &scratch, &train));
    TRY(draw_sample(comm, &data->layout, &data->test, seed, &scratch, &test));
    for (int c = comm.rank; c < encoder->source_count; c += comm.size) {
        const SourceColumn *source = &encoder->sources[c];
        const float *values = train.values + (int64_t)c * train.rows;
        Distinct distinct = {0};
        is_code[c] =
            may_be_code(source) &&
            list_values(&encoder->features[source->first_feature], values, train.rows, &distinct) &&
            is_rough(&data->target, &distinct, values, &train) &&
            covers(&distinct, test.values + (int64_t)c * test.rows, test.rows);
    }
    comm_reduce_all(comm, is_code, encoder->source_count, MPI_UINT8_T, MPI_BOR);
    return STATUS_OK;
}
