// From encoded features to variables: their scales, which of them to search, and their quantiles.
#include "kmm/learned/selection/learner.h"

#include "base/order.h"
#include "stats/moments.h"

#include <stdlib.h>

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
    MomentSums sums = {0};
    float low = INFINITY, high = -INFINITY;
    int found = 0;
    for (int64_t first = 0, count; first < rows; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *values = tile_values(learner->tile, j);
        for (int i = 0; i < count; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
            moments_add(&sums, values[i], 1);
        }
        for (int64_t row = round_up(first, stride); row < first + count; row += stride)
            sorted[found++] = values[row - first];
    }
    sorted[found++] = low;
    sorted[found++] = high;
    sort_values(sorted, found);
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
    float *const means[] = {bins->linear, bins->score, bins->sigmoid}, rows[FINE_BINS] = {0};
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *values = tile_values(learner->tile, j);
        uint8_t *row_bins = bins_of(learner, j) + first;
        bin_cells(&bins->mapper, values, 1, count, row_bins);
        for (int i = 0; i < count; i++)
            rows[row_bins[i]]++;
        for (int s = 0; s < LENGTH_OF(shapes); s++) {
            const Term term = term_times((Term){0}, (Factor){.variable = j, .shape = shapes[s]});
            const float *shaped = tile_product(learner->tile, &term)->value[0];
            for (int i = 0; i < count; i++)
                means[s][row_bins[i]] += shaped[i];
        }
    }
    for (int s = 0; s < LENGTH_OF(shapes); s++)
        for (int b = 0; b < bins->count; b++)
            means[s][b] /= fmaxf(rows[b], 1);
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
        bin_cells(&bins->mapper, tile_values(learner->tile, j), 1, count,
                  bins_of(learner, j) + first);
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
    fill_number_bins(learner, j, sorted, sample_values(learner, j, sorted, &unused));
}

Variable category_variable(const SourceColumn *source, int code_column) {
    return (Variable){
        .kind = VARIABLE_CATEGORY, .index = code_column, .size = known_levels(source) + 1};
}

// Of one feature in the sample.
typedef struct {
    double sum, squares;
    float low, high;
    bool has_third_value;
    double gaps[2], sums[2], squares_clipped[2]; // of its plain feature and its bump
} FeatureSummary;

static void summarise_features(const Learner *learner, FeatureSummary *summaries) {
    const int64_t width = learner->kernel->width;
    const float *row = learner->rows.features;
    for (int k = 0; k < width; k++)
        summaries[k].low = summaries[k].high = row[k];
    for (int64_t i = 0; i < learner->rows.count; i++, row += width) {
        for (int k = 0; k < width; k++) {
            FeatureSummary *s = &summaries[k];
            s->has_third_value |= (s->low < s->high) & (row[k] != s->low) & (row[k] != s->high);
            s->low = row[k] < s->low ? row[k] : s->low;
            s->high = row[k] > s->high ? row[k] : s->high;
            s->sum += row[k];
            s->squares += square(row[k]);
        }
    }
}

// A number gets a deviation of 1, and a feature of two values has that when they are equally
// common.
static void set_scales(Learner *learner, const Encoder *encoder, const FeatureSummary *summaries) {
    const LearnedKernel *kernel = learner->kernel;
    const double rows = (double)learner->rows.count;
    for (int k = 0; k < kernel->width; k++) {
        const FeatureSummary *s = &summaries[k];
        const double mean = s->sum / rows, range = (double)s->high - s->low;
        const double deviation =
            s->has_third_value ? sqrt(fmax(s->squares / rows - square(mean), 0)) : range / 2;
        const SourceColumn *source =
            encoder ? &encoder->sources[encoder->features[k].source] : NULL;
        const bool is_level = source && source->type == COLUMN_TEXT;
        kernel_vector(kernel, VECTOR_MEAN)[k] = (float)mean;
        kernel_vector(kernel, VECTOR_SCALE)[k] = deviation > 1e-15 ? (float)(1 / deviation) : 1;
        // A code is no amount, so the terms on all features pass it over.
        if (is_level && source->is_coded)
            continue;
        kernel_vector(kernel, VECTOR_PLAIN_SIZE)[k] = range > 0 || !learner->has_all_training_rows;
        kernel_vector(kernel, VECTOR_BUMP_SIZE)[k] = s->has_third_value ? 4 : 0;
        kernel_vector(kernel, VECTOR_MIXES)[k] =
            range > 1e-15 && !is_level ? (float)(1 / square(range)) : 0;
        kernel_vector(kernel, VECTOR_MIXES + 1)[k] =
            s->has_third_value && deviation > 1e-15 ? (float)(1 / square(deviation)) : 0;
    }
}

static void summarise_gaps(Learner *learner, FeatureSummary *summaries) {
    const int width = learner->kernel->width;
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        for (int kind = 0; kind < 2; kind++) {
            const float *row = tile_block(learner->tile, kind ? TERM_BUMPS : TERM_PLAIN);
            for (int i = 0; i < count; i++, row += padded(width)) {
                for (int k = 0; k < width; k++) {
                    summaries[k].gaps[kind] += learner->residuals[first + i] * row[k];
                    summaries[k].sums[kind] += row[k];
                    summaries[k].squares_clipped[kind] += square(row[k]);
                }
            }
        }
    }
}

static double feature_variance(const FeatureSummary *s, int kind, double rows) {
    return fmax(s->squares_clipped[kind] / rows - square(s->sums[kind] / rows), 0);
}

typedef struct {
    Variable variable;
    double chi_square, dof;
    int position;
} Candidate;

static int most_shifted_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    const double gap =
        (b->chi_square - b->dof) / sqrt(b->dof) - (a->chi_square - a->dof) / sqrt(a->dof);
    return gap != 0 ? (gap > 0 ? 1 : -1) : a->position - b->position;
}

// As its indicators would have added up, had it any.
static Status screen_levels(const Learner *learner, const SourceColumn *source, double information,
                            Candidate *candidate) {
    const LearnedRows *rows = &learner->rows;
    SCOPED_ARENA(scratch);
    double(*sums)[2] = arena_alloc(&scratch, source->levels.count + 2, sizeof *sums);
    TRY(arena_status(&scratch));
    for (int64_t i = 0; i < rows->count; i++) {
        double *sum =
            sums[1 + (int)rows->features[i * learner->kernel->width + source->first_feature]];
        sum[0] += learner->residuals[i], sum[1]++;
    }
    for (int level = 0; level < source->levels.count + 2; level++) {
        const double share = sums[level][1] / (double)rows->count;
        candidate->chi_square +=
            square(sums[level][0]) / (information * share * (1 - share) + 1e-3);
        candidate->dof += share > 0;
    }
    return STATUS_OK;
}

// A category's features, its indicator among them, make one candidate.
static Status list_candidates(Learner *learner, const Encoder *encoder,
                              const FeatureSummary *summaries, int *of_source,
                              Candidate *candidates) {
    int count = 0;
    for (int s = 0; encoder && s < encoder->source_count; s++) {
        of_source[s] = encoder->sources[s].type == COLUMN_TEXT ? count : -1;
        if (of_source[s] >= 0)
            candidates[count++] =
                (Candidate){.variable = category_variable(&encoder->sources[s], of_source[s]),
                            .dof = 1e-9,
                            .position = of_source[s]};
    }
    double information = 0;
    for (int64_t i = 0; i < learner->rows.count; i++)
        information += learner->curvatures[i];
    for (int k = 0; k < learner->kernel->width; k++) {
        if (summaries[k].low == summaries[k].high)
            continue;
        int at = encoder ? of_source[encoder->features[k].source] : -1;
        if (encoder && encoder->features[k].kind == FEATURE_CODE) {
            TRY(screen_levels(learner, &encoder->sources[encoder->features[k].source], information,
                              &candidates[at]));
            continue;
        }
        if (at < 0) {
            at = count++;
            candidates[at] =
                (Candidate){.variable = {.kind = VARIABLE_FEATURE, .index = k}, .position = at};
        }
        for (int kind = 0; kind <= summaries[k].has_third_value; kind++, candidates[at].dof++)
            candidates[at].chi_square +=
                square(summaries[k].gaps[kind]) /
                (information * feature_variance(&summaries[k], kind, (double)learner->rows.count) +
                 1e-3);
    }
    learner->column_count = count;
    return STATUS_OK;
}

static void add_variable(Learner *learner, Variable variable) {
    KernelSpec *spec = learner->kernel->spec;
    spec->variables[spec->variable_count] = variable;
    spec->variable_count += fit_variable(learner, spec->variable_count);
    learner->searched = spec->variable_count;
}

Status choose_variables(Learner *learner, const Encoder *encoder) {
    KernelSpec *spec = learner->kernel->spec;
    const int width = learner->kernel->width;
    SCOPED_ARENA(scratch);
    FeatureSummary *summaries = ARENA_ARRAY(&scratch, FeatureSummary, width);
    Candidate *candidates = ARENA_ARRAY(&scratch, Candidate, width + learner->kernel->code_width);
    int *of_source = ARENA_ARRAY(&scratch, int, encoder ? encoder->source_count : 0);
    TRY(arena_status(&scratch));
    summarise_features(learner, summaries);
    set_scales(learner, encoder, summaries);
    summarise_gaps(learner, summaries);
    for (int k = 0; k < width; k++)
        learner->spreads[k] =
            (float)feature_variance(&summaries[k], 0, (double)learner->rows.count);
    TRY(list_candidates(learner, encoder, summaries, of_source, candidates));
    const int count = learner->column_count;
    qsort(candidates, count, sizeof *candidates, most_shifted_first);
    for (int c = 0; c < count && spec->variable_count < MAX_SCREENED; c++)
        add_variable(learner, candidates[c].variable);
    // With the columns scaled by their ranges, as suits pixels, and by their deviations.
    spec->mix_count = 2;
    for (int mix = 0; mix < 2 && count > 2; mix++)
        add_variable(learner, (Variable){.kind = VARIABLE_DISTANCE, .index = mix});
    return STATUS_OK;
}
