// The features' scales, and how much each column differs between the tables.
#include "kmm/learned/selection/learner.h"

#include "base/isa.h"

#include <stdlib.h>

// Of one feature in the sample.
typedef struct {
    double sum, squares;
    float low, high;
    bool has_third_value;
    double gaps[2], sums[2], squares_clipped[2]; // of its plain feature and its bump
} FeatureSummary;

// Features are summarised side by side, so many at a time.
enum { LANES = 32 };

ISA_BODY void summarise_values(const float *rows, int count, int64_t stride, int lanes,
                               FeatureSummary *s) {
    float low[LANES], high[LANES];
    int has_third_value[LANES] = {0};
    double sums[LANES] = {0}, squares[LANES] = {0};
    for (int k = 0; k < lanes; k++)
        low[k] = s[k].low, high[k] = s[k].high;
    for (const float *row = rows; row < rows + count * stride; row += stride) {
#pragma omp simd simdlen(8)
        for (int k = 0; k < lanes; k++) {
            has_third_value[k] |= (low[k] < high[k]) & (row[k] != low[k]) & (row[k] != high[k]);
            low[k] = row[k] < low[k] ? row[k] : low[k];
            high[k] = row[k] > high[k] ? row[k] : high[k];
            sums[k] += row[k];
            squares[k] += square(row[k]);
        }
    }
    for (int k = 0; k < lanes; k++) {
        s[k].low = low[k], s[k].high = high[k];
        s[k].has_third_value |= has_third_value[k];
        s[k].sum += sums[k], s[k].squares += squares[k];
    }
}

ISA_VARIANTS(summarise_values,
             (const float *rows, int count, int64_t stride, int lanes, FeatureSummary *s),
             (rows, count, stride, lanes, s))

static void summarise_features(const Learner *learner, FeatureSummary *summaries) {
    const int64_t width = learner->kernel->width;
    const float *rows = learner->rows.features;
    __typeof__(summarise_values) *summarise = ISA_VARIANT(isa_chosen(), summarise_values);
    for (int k = 0; k < width; k++)
        summaries[k].low = summaries[k].high = rows[k];
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        for (int k = 0; k < width; k += LANES)
            summarise(rows + first * width + k, (int)count, width, (int)min_i64(LANES, width - k),
                      summaries + k);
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

ISA_BODY void summarise_block(const float *block, int count, int width, const double *residuals,
                              int kind, FeatureSummary *s) {
    const int64_t stride = padded(width);
    for (int first = 0; first < width; first += FLOAT_LANES) {
        double gaps[FLOAT_LANES] = {0}, sums[FLOAT_LANES] = {0}, squares[FLOAT_LANES] = {0};
        for (int i = 0; i < count; i++) {
#pragma omp simd
            for (int k = 0; k < FLOAT_LANES; k++) {
                const double value = block[i * stride + first + k];
                gaps[k] += residuals[i] * value;
                sums[k] += value;
                squares[k] += value * value;
            }
        }
        for (int k = 0; k < FLOAT_LANES && first + k < width; k++) {
            s[first + k].gaps[kind] += gaps[k];
            s[first + k].sums[kind] += sums[k];
            s[first + k].squares_clipped[kind] += squares[k];
        }
    }
}

ISA_VARIANTS(summarise_block,
             (const float *block, int count, int width, const double *residuals, int kind,
              FeatureSummary *s),
             (block, count, width, residuals, kind, s))

static void summarise_gaps(Learner *learner, FeatureSummary *summaries) {
    __typeof__(summarise_block) *summarise = ISA_VARIANT(isa_chosen(), summarise_block);
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        for (int kind = 0; kind < 2; kind++)
            summarise(tile_block(learner->tile, kind ? TERM_BUMPS : TERM_PLAIN), (int)count,
                      learner->kernel->width, learner->residuals + first, kind, summaries);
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
    const double information = learner->information;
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

Status rank_columns(Learner *learner, const Encoder *encoder, Variable **columns) {
    const int width = learner->kernel->width, most = width + learner->kernel->code_width;
    SCOPED_ARENA(scratch);
    FeatureSummary *summaries = ARENA_ARRAY(&scratch, FeatureSummary, width);
    Candidate *candidates = ARENA_ARRAY(&scratch, Candidate, most);
    int *of_source = ARENA_ARRAY(&scratch, int, encoder ? encoder->source_count : 0);
    *columns = ARENA_ARRAY(&learner->arena, Variable, most);
    TRY(arenas_status(&scratch, &learner->arena));
    summarise_features(learner, summaries);
    set_scales(learner, encoder, summaries);
    summarise_gaps(learner, summaries);
    for (int k = 0; k < width; k++)
        learner->spreads[k] =
            (float)feature_variance(&summaries[k], 0, (double)learner->rows.count);
    TRY(list_candidates(learner, encoder, summaries, of_source, candidates));
    qsort(candidates, learner->column_count, sizeof *candidates, most_shifted_first);
    for (int c = 0; c < learner->column_count; c++)
        (*columns)[c] = candidates[c].variable;
    return STATUS_OK;
}
