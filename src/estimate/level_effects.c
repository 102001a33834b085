#include "estimate/level_effects.h"

// Past MAX_LEVELS, levels share their sums, which hides some of their effects.
enum { FEWEST_LEVELS = 64, MAX_LEVELS = 1 << 16 };

// Residuals and shares are summed in whole steps.
static const double RESIDUAL_STEPS = 0x1p20, SHARE_STEPS = 0x1p56;

// In standard errors, of the variance between levels.
static const double MIN_EVIDENCE = 2;

typedef struct {
    int64_t sums[MAX_FOLDS], counts[MAX_FOLDS];
    int64_t gap; // its share of the target, less that of the weights
} LevelSums;

typedef struct {
    const ArmFit *fit;
    int source, count;
    LevelSums *levels;
} Category;

// A missing cell is a level too.
static LevelSums *level_of(const Category *category, int arm, int64_t row) {
    const float cell = matrix_rows(category->fit->study->arms[arm].frame, row, 1)[category->source];
    return &category->levels[isnan(cell) ? 0 : ((int)cell + 1) % category->count];
}

static void sum_levels(const Category *category) {
    const ArmFit *fit = category->fit;
    for (int a = 0; a < fit->study->arm_count; a++) {
        const Arm *arm = &fit->study->arms[a];
        for (int64_t i = 0; is_predicted(fit, a) && i < arm->rows->rows.count; i++) {
            LevelSums *level = level_of(category, a, i);
            level->gap += llrint(target_share_of(arm, i) * SHARE_STEPS);
            const double residual = a == fit->arm ? own_residual(fit, i) : NAN;
            if (isnan(residual))
                continue;
            const int fold = row_fold(fit->sample, a, i);
            level->sums[fold] += llrint(residual * RESIDUAL_STEPS), level->counts[fold]++;
            level->gap -= llrint(own_share(fit, i) * SHARE_STEPS);
        }
    }
    comm_reduce_all(fit->job->comm, category->levels,
                    category->count * (int64_t)(sizeof(LevelSums) / sizeof(int64_t)), MPI_INT64_T,
                    MPI_SUM);
}

// Without a fold, or with all for -1.
static void total_level(const LevelSums *level, int without, double *sum, double *count) {
    *sum = *count = 0;
    for (int fold = 0; fold < MAX_FOLDS; fold++)
        if (fold != without)
            *sum += (double)level->sums[fold] / RESIDUAL_STEPS,
                *count += (double)level->counts[fold];
}

// The variance between levels is the mean product of two residuals of one level in different folds,
// which a cluster's rows never are. Levels count alike, since the common ones have terms of their
// own. Returns it, or 0 if chance could give it.
static double find_variances(const Category *category, double *within) {
    double products = 0, pairs = 0, noise = 0, squares = 0, twins = 0, singles = 0;
    for (const LevelSums *l = category->levels; l < category->levels + category->count; l++) {
        double sum, count, own = 0, own_pairs = 0;
        total_level(l, -1, &sum, &count);
        if (count == 0)
            continue;
        for (int fold = 0; fold < MAX_FOLDS; fold++) {
            own += square((double)l->sums[fold] / RESIDUAL_STEPS / count);
            own_pairs += square((double)l->counts[fold] / count);
        }
        const double product = square(sum / count) - own;
        products += product, noise += square(product), pairs += 1 - own_pairs;
        squares += own, twins += own_pairs, singles += 1 / count;
    }
    if (!(products > MIN_EVIDENCE * sqrt(noise)))
        return 0;
    *within = fmax((squares - products / pairs * twins) / singles, 1e-3 * products / pairs);
    return products / pairs;
}

static Status add_effects(const ArmFit *fit, int source, int count) {
    SCOPED_ARENA(scratch);
    const Category category = {fit, source, count, ARENA_ARRAY(&scratch, LevelSums, count)};
    TRY(comm_agree(fit->job->comm, arena_status(&scratch)));
    sum_levels(&category);
    double within = 0, sum, rows;
    const double between = find_variances(&category, &within);
    if (between == 0)
        return STATUS_OK;
    const double ridge = within / between;
    for (const LevelSums *level = category.levels; level < category.levels + count; level++) {
        total_level(level, -1, &sum, &rows);
        fit->doubts->variance += square((double)level->gap / SHARE_STEPS) * within / (rows + ridge);
    }
    for (int a = 0; a < fit->study->arm_count; a++) {
        for (int64_t i = 0; is_predicted(fit, a) && i < fit->study->arms[a].rows->rows.count; i++) {
            total_level(level_of(&category, a, i), a == fit->arm ? row_fold(fit->sample, a, i) : -1,
                        &sum, &rows);
            fit->fits[a][i] += (float)(sum / (rows + ridge));
        }
    }
    return STATUS_OK;
}

Status add_level_effects(const ArmFit *fit) {
    const Encoder *encoder = fit->study->encoder;
    for (int c = 0; encoder && fit->sample->fold_count > 1 && c < encoder->source_count; c++) {
        const SourceColumn *source = &encoder->sources[c];
        if (source->type == COLUMN_TEXT && level_count(source) >= FEWEST_LEVELS)
            TRY(add_effects(fit, c, (int)min_i64(level_count(source) + 1, MAX_LEVELS)));
    }
    return STATUS_OK;
}
