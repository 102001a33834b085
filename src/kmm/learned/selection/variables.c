// The variables that are searched for terms: their quantiles, knots and bins.
#include "kmm/learned/selection/learner.h"

#include "base/order.h"
#include "stats/moments.h"

enum { QUANTILE_ROWS = 2048 };

// The outermost knots, in normal scores. Curves are flat beyond them, where a few rows would set
// large weights. A sum over many columns has no edge of its own, so its curves go further.
static const double COLUMN_LAST_KNOT = 2.3, MIX_LAST_KNOT = 3.1;

// Appends a value that is larger than all before it.
static void append_rising(float *values, int *count, double value) {
    if (*count == 0 || (float)value > values[*count - 1])
        values[(*count)++] = (float)value;
}

// Every different value where they are few, and otherwise quantiles evenly spaced in normal scores.
static void place_knots(const double *sorted, int count, Variable *variable) {
    int different = 1;
    for (int i = 1; i < count; i++)
        different += sorted[i] > sorted[i - 1];
    variable->size = 0;
    for (int i = 0; i < count && different <= MAX_KNOTS; i++)
        append_rising(variable->knots, &variable->size, sorted[i]);
    for (int k = 0; k < MAX_KNOTS && different > MAX_KNOTS; k++) {
        const double score =
            (variable->kind == VARIABLE_FEATURE ? COLUMN_LAST_KNOT : MIX_LAST_KNOT) *
            (2.0 * k / (MAX_KNOTS - 1) - 1);
        append_rising(variable->knots, &variable->size, sorted[(int)(count * normal_cdf(score))]);
    }
    for (int k = 0, below = 0, through = 0; k < variable->size; k++) {
        while (below < count && sorted[below] < variable->knots[k])
            below++;
        while (through < count && sorted[through] <= variable->knots[k])
            through++;
        variable->scores[k] = (float)normal_score((below + through) / (2.0 * count));
    }
}

// Every so many rows, with the extremes of all, so that a rare value is not missed.
static int sample_values(Learner *learner, int j, double sorted[QUANTILE_ROWS + 2],
                         Variable *variable) {
    const int64_t rows = learner->rows.count, stride = divide_up(rows, QUANTILE_ROWS);
    double sum = 0, squares = 0;
    float low = INFINITY, high = -INFINITY;
    int found = 0;
    for (int64_t first = 0, count; first < rows; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *values = tile_values(learner->tile, j);
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : sum, squares)
        for (int64_t i = 0; i < count; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
            sum += values[i];
            squares += square(values[i]);
        }
        for (int64_t row = round_up(first, stride); row < first + count; row += stride)
            sorted[found++] = values[row - first];
    }
    sorted[found++] = low;
    sorted[found++] = high;
    sort_values(sorted, found);
    const MomentSums sums = {.weight = (double)rows, .sum = sum, .squares = squares};
    const double variance = moments_variance(sums);
    variable->mean = (float)moments_mean(sums);
    variable->scale = variance > 1e-30 ? (float)(1 / sqrt(variance)) : 0;
    return found;
}

static void fill_number_bins(Learner *learner, int j, const double *sorted, int sorted_count) {
    Bins *bins = &learner->bins[j];
    *bins = (Bins){.mapper = bins_at_quantiles(sorted, sorted_count, FINE_BINS, 0)};
    bins->count = bins->mapper.edge_count;
    const FactorShape shapes[] = {SHAPE_LINEAR, SHAPE_SCORE, SHAPE_SIGMOID};
    float sums[FINE_BINS][4] = {0}, shaped[TILE_ROWS][4]; // of the shapes, and of the rows
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        uint8_t *row_bins = bins_of(learner, j) + first;
        bin_cells(&bins->mapper, tile_values(learner->tile, j), 1, count, row_bins);
        for (int s = 0; s < LENGTH_OF(shapes); s++) {
            const Term term = term_times((Term){0}, (Factor){.variable = j, .shape = shapes[s]});
            const float *values = tile_product(learner->tile, &term)->value[0];
            for (int i = 0; i < count; i++)
                shaped[i][s] = values[i];
        }
        for (int i = 0; i < count; i++)
            shaped[i][3] = 1;
        for (int i = 0; i < count; i++)
            for (int s = 0; s < 4; s++)
                sums[row_bins[i]][s] += shaped[i][s];
    }
    float *const means[] = {bins->linear, bins->score, bins->sigmoid};
    for (int s = 0; s < LENGTH_OF(shapes); s++)
        for (int b = 0; b < bins->count; b++)
            means[s][b] = sums[b][s] / fmaxf(sums[b][3], 1);
}

// The commonest levels come first, and the last bin takes any that are left over.
static void fill_category_bins(Learner *learner, int j) {
    Bins *bins = &learner->bins[j];
    *bins = (Bins){.count = (int)min_i64(learner->kernel->spec->variables[j].size, FINE_BINS),
                   .mapper = bins_without_edges(true, 0)};
    for (int level = 0; level < bins->count && level < FINE_BINS - 1; level++)
        bins_add_edge(&bins->mapper, level);
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *levels = tile_values(learner->tile, j);
        uint8_t *row_bins = bins_of(learner, j) + first;
        for (int i = 0; i < count; i++)
            row_bins[i] = (uint8_t)(levels[i] < FINE_BINS - 1 ? levels[i] : FINE_BINS - 1);
    }
}

bool fit_variable(Learner *learner, int j) {
    Variable *variable = &learner->kernel->spec->variables[j];
    if (variable->kind == VARIABLE_CATEGORY) {
        fill_category_bins(learner, j);
        return true;
    }
    double sorted[QUANTILE_ROWS + 2];
    const int count = sample_values(learner, j, sorted, variable);
    place_knots(sorted, count, variable);
    if (variable->size < 2 && sorted[count - 1] > sorted[0]) {
        const double ends[] = {sorted[0], sorted[count - 1]};
        place_knots(ends, 2, variable);
    }
    if (variable->size < 2)
        return false;
    fill_number_bins(learner, j, sorted, count);
    return true;
}

void bin_variable(Learner *learner, int j) {
    double sorted[QUANTILE_ROWS + 2];
    Variable unused;
    if (is_category(learner, j))
        fill_category_bins(learner, j);
    else
        fill_number_bins(learner, j, sorted, sample_values(learner, j, sorted, &unused));
}

Variable category_variable(const SourceColumn *source, int code_column) {
    return (Variable){
        .kind = VARIABLE_CATEGORY, .index = code_column, .size = known_levels(source) + 1};
}

static void add_variable(Learner *learner, Variable variable) {
    KernelSpec *spec = learner->kernel->spec;
    spec->variables[spec->variable_count] = variable;
    tile_forget(learner->tile, spec->variable_count);
    spec->variable_count += fit_variable(learner, spec->variable_count);
    learner->searched = spec->variable_count;
}

void choose_variables(Learner *learner, const Variable *columns) {
    KernelSpec *spec = learner->kernel->spec;
    for (int c = 0; c < learner->column_count && spec->variable_count < MAX_SCREENED; c++)
        add_variable(learner, columns[c]);
    // With the columns scaled by their ranges, as suits pixels, and by their deviations.
    spec->mix_count = 2;
    for (int mix = 0; mix < 2 && learner->column_count > 2; mix++)
        add_variable(learner, (Variable){.kind = VARIABLE_DISTANCE, .index = mix});
}
