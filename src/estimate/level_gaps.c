#include "estimate/level_gaps.h"

// Past MAX_SUMS, levels share their sums, which hides some of their effects.
enum { FEWEST_LEVELS = 64, MAX_SUMS = 1 << 18 };

static bool is_large(const SourceColumn *source) {
    return source->rare.count > 0 || source->levels.count >= FEWEST_LEVELS;
}

LevelGaps level_gaps_create(const Encoder *encoder, int outcome_count, Arena *arena) {
    LevelGaps gaps = {.outcome_count = outcome_count};
    for (int c = 0; encoder && c < encoder->source_count; c++)
        gaps.count += is_large(&encoder->sources[c]);
    gaps.code_columns = ARENA_ARRAY(arena, int, gaps.count);
    gaps.starts = ARENA_ARRAY(arena, int, gaps.count + 1);
    if (gaps.count == 0 || arena_status(arena) != STATUS_OK)
        return (LevelGaps){0};
    const int64_t room = divide_up(MAX_SUMS, (int64_t)gaps.count * outcome_count);
    for (int c = 0, code_column = -1, j = 0; c < encoder->source_count; c++) {
        const SourceColumn *source = &encoder->sources[c];
        code_column += source->type == COLUMN_TEXT;
        if (!is_large(source))
            continue;
        gaps.code_columns[j] = code_column;
        gaps.starts[j + 1] = gaps.starts[j] + (int)min_i64(known_levels(source) + 1, room);
        j++;
    }
    gaps.targets = ARENA_ARRAY(arena, double, gaps.starts[gaps.count]);
    gaps.sums = arena_alloc(arena, gaps.starts[gaps.count], outcome_count * sizeof *gaps.sums);
    return gaps;
}

// A missing cell, whose code is −1, is a level too.
static int level_of(const LevelGaps *gaps, const float *codes, int j) {
    const int code = (int)codes[gaps->code_columns[j]];
    return gaps->starts[j] + (code + 1) % (gaps->starts[j + 1] - gaps->starts[j]);
}

static ResidualSums *sums_of(const LevelGaps *gaps, int outcome) {
    return gaps->sums + (int64_t)outcome * gaps->starts[gaps->count];
}

void level_gaps_add_target(const LevelGaps *gaps, const float *codes, double share) {
    for (int j = 0; j < gaps->count; j++)
        gaps->targets[level_of(gaps, codes, j)] += share;
}

void level_gaps_add_residual(const LevelGaps *gaps, const float *codes, int outcome, double share,
                             double residual) {
    for (int j = 0; j < gaps->count; j++) {
        ResidualSums *sums = &sums_of(gaps, outcome)[level_of(gaps, codes, j)];
        sums->s += share, sums->ss += square(share);
        sums->sr += share * residual, sums->ssrr += square(share * residual);
    }
}

void level_gaps_pool(Comm comm, const LevelGaps *gaps) {
    const int64_t levels = gaps->count > 0 ? gaps->starts[gaps->count] : 0;
    const int64_t doubles = sizeof(ResidualSums) / sizeof(double);
    comm_reduce_all(comm, gaps->targets, levels, MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(comm, gaps->sums, levels * gaps->outcome_count * doubles, MPI_DOUBLE, MPI_SUM);
}

// The variance between levels is the mean product of two residuals of one level. Levels count
// alike, since the common ones have regressors of their own, which leave them no effect.
static double imbalance_of(const ResidualSums *levels, const double *targets, int count) {
    double products = 0, pairs = 0, squares = 0, singles = 0, imbalance = 0;
    for (const ResidualSums *l = levels; l < levels + count; l++) {
        if (l->ss == 0)
            continue;
        products += (square(l->sr) - l->ssrr) / square(l->s), pairs += 1 - l->ss / square(l->s);
        squares += l->ssrr / square(l->s), singles += l->ss / square(l->s);
    }
    if (pairs < 1 || products <= 0)
        return 0;
    const double between = products / pairs, within = fmax(squares / singles - between, 0);
    for (int k = 0; k < count; k++) {
        const ResidualSums l = levels[k];
        if (l.ss > 0)
            imbalance +=
                (l.s - targets[k]) * l.sr / l.s * between / (between + within * l.ss / square(l.s));
    }
    return imbalance;
}

double level_gaps_imbalance(const LevelGaps *gaps, int outcome) {
    double imbalance = 0;
    for (int j = 0; j < gaps->count; j++)
        imbalance +=
            imbalance_of(sums_of(gaps, outcome) + gaps->starts[j], gaps->targets + gaps->starts[j],
                         gaps->starts[j + 1] - gaps->starts[j]);
    return imbalance;
}
