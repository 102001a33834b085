#include "train/detect/codes.h"

#include "base/order.h"
#include "stats/clusters/census.h"
#include "stats/moments.h"

// These constants were set on the tuning half of the benchmark of auto (docs/benchmarks/models.md).
enum { MAX_CODES = 100, MIN_CODE_ROWS = 10, MAX_COMPARED_CLASSES = 8 };

// The jumps' variance as a share of that between the values, which is 1 for shuffled values.
static const double min_roughness = 0.03;

// A category would take a value that training never saw as missing.
static const double max_unseen_share = 0.01;

// A rare class has too few rows in a group for its share to be near normal.
static const double min_class_variance = 0.02;

// What the jumps' χ² must exceed its degrees of freedom by: so many deviations, and so much more.
static const double min_evidence = 4, min_excess = 12;

// Of the sampled rows, where they are taken for copies.
static const double min_copied_share = 0.05, max_copied_share = 0.7;

// A bin for each value. False unless the values are a few whole numbers.
static bool list_values(ValueSample sample, int column, BinMapper *values) {
    const NumberScale *scale = &sample.layout->encoder->sources[column].number;
    *values = bins_without_edges(true, MAX_CODES + 1);
    double sorted[MAX_SAMPLED_ROWS];
    for (int i = 0, count = sample_sorted(sample, column, sorted); i < count; i++)
        bins_add_edge(values, sorted[i]);
    for (int k = 0; k < values->edge_count; k++) {
        const double cell = values->edges[k], value = number_of_cell(scale, cell);
        if (k == MAX_CODES || fabs(value - round(value)) > 1e-5 * scale->scale * (1 + fabs(cell)))
            return false;
    }
    return true;
}

// The target, or whether it is one class, over the rows that have one value.
typedef struct {
    double value, rows, mean;
} CodeMean;

typedef struct {
    double jumps, dof; // a chi-squared statistic
    double between;    // what shuffled values would add to it
} Roughness;

static void add_roughness(const CodeMean *groups, int count, double mean, double variance,
                          Roughness *sums) {
    double rows = 0, between = 0;
    for (int k = 0; k < count; k++) {
        rows += groups[k].rows;
        between += groups[k].rows * square(groups[k].mean - mean);
    }
    const double within = fmax(variance - between / rows, 1e-3 * variance);
    for (const CodeMean *group = groups + 1; group + 1 < groups + count; group++) {
        const double right = (group->value - group[-1].value) / (group[1].value - group[-1].value);
        const double jump = group->mean - (1 - right) * group[-1].mean - right * group[1].mean;
        const double noise = within * (1 / group->rows + square(1 - right) / group[-1].rows +
                                       square(right) / group[1].rows);
        sums->jumps += square(jump) / noise;
        sums->between += 1.5 * between / rows / noise;
        sums->dof++;
    }
}

// `class` is -1 for a number.
static void measure_class(const BinMapper *values, const uint8_t *bins, const float *targets,
                          int rows, int class, Roughness *sums) {
    MomentSums of_value[MAX_CODES] = {0}, all = {0};
    for (int i = 0; i < rows; i++) {
        if (bins[i] == values->missing_bin || isnan(targets[i]))
            continue;
        const double target = class < 0 ? targets[i] : targets[i] == (float)class;
        moments_add(&of_value[bins[i]], target, 1);
        moments_add(&all, target, 1);
    }
    CodeMean groups[MAX_CODES];
    int count = 0;
    for (int k = 0; k < values->edge_count; k++)
        if (of_value[k].weight >= MIN_CODE_ROWS)
            groups[count++] =
                (CodeMean){values->edges[k], of_value[k].weight, moments_mean(of_value[k])};
    if (count > 3 && moments_variance(all) > min_class_variance)
        add_roughness(groups, count, moments_mean(all), moments_variance(all), sums);
}

static bool is_rough(const Target *target, const BinMapper *values, ValueSample sample, int column,
                     const float *targets) {
    uint8_t bins[MAX_SAMPLED_ROWS];
    bin_cells(values, sample_cell(sample, 0, column), sample.layout->row_cells, sample.rows, bins);
    const int classes = (int)min_i64(target->classes.count, MAX_COMPARED_CLASSES);
    Roughness sums = {0};
    for (int class = classes == 0 ? -1 : classes == 2; class < classes; class ++)
        measure_class(values, bins, targets, sample.rows, class, &sums);
    // Neighbouring jumps share their noise, which doubles the variance of the sum.
    const double excess = sums.jumps - sums.dof;
    return excess > min_evidence * sqrt(4 * sums.dof) + min_excess &&
           excess > min_roughness * sums.between;
}

static bool covers(const BinMapper *values, ValueSample sample, int column) {
    int unseen = 0;
    for (int i = 0; i < sample.rows; i++)
        unseen += bin_of(values, *sample_cell(sample, i, column)) == values->edge_count;
    return unseen <= max_unseen_share * sample.rows;
}

static bool may_be_code(const SourceColumn *source) {
    return source->type == COLUMN_NUMBER && source->max - source->min >= 3 &&
           source->min == round(source->min) && source->max == round(source->max);
}

// Copies of a row would make chance jumps look real, so they lose their labels. In a table of few
// values, most rows have a twin by chance, and all count.
static bool forget_copies(ValueSample sample) {
    const int64_t width = sample.layout->row_cells;
    double keys[MAX_SAMPLED_ROWS];
    for (int i = 0; i < sample.rows; i++)
        keys[i] = (double)cells_hash(sample.cells + i * width, (int)width) * MAX_SAMPLED_ROWS + i;
    sort_values(keys, sample.rows);
    int copies[MAX_SAMPLED_ROWS], count = 0;
    for (int i = 1; i < sample.rows; i++) {
        const int64_t key = (int64_t)keys[i], last = (int64_t)keys[i - 1];
        const int row = (int)(key % MAX_SAMPLED_ROWS);
        if (key / MAX_SAMPLED_ROWS == last / MAX_SAMPLED_ROWS &&
            sample.targets[row] == sample.targets[last % MAX_SAMPLED_ROWS])
            copies[count++] = row;
    }
    if (count < min_copied_share * sample.rows || count > max_copied_share * sample.rows)
        return false;
    for (int k = 0; k < count; k++)
        sample.targets[copies[k]] = NAN;
    return true;
}

Status find_codes(Comm comm, const TrainingData *data, uint64_t seed, bool *is_code,
                  bool *has_copies) {
    const Encoder *encoder = data->layout.encoder;
    bool has_candidate = false;
    for (int c = 0; c < encoder->source_count; c++)
        has_candidate |= may_be_code(&encoder->sources[c]);
    if (!has_candidate)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    const RandomKey key = random_key(seed, "codes");
    ValueSample train, test;
    TRY(sample_values(comm, data, &data->train, key, &scratch, &train));
    TRY(sample_values(comm, data, &data->test, key, &scratch, &test));
    *has_copies = forget_copies(train);
    for (int c = comm.rank; c < encoder->source_count; c += comm.size) {
        BinMapper values;
        is_code[c] = may_be_code(&encoder->sources[c]) && list_values(train, c, &values) &&
                     is_rough(&data->target, &values, train, c, train.targets) &&
                     covers(&values, test, c);
    }
    comm_reduce_all(comm, is_code, encoder->source_count, MPI_UINT8_T, MPI_BOR);
    return STATUS_OK;
}
