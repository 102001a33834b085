#include "monitor/forecast.h"

#include "stats/fixed_sum.h"

// A bin is rare with fewer rows than the first, or than one in the second.
enum { MIN_BIN_ROWS = 3, RARE_ODDS = 4000, MIN_MOOD_WINDOWS = 12, MIN_MOOD_ROWS = 30 };

// Of a mean loss: what no row's expected loss falls below.
static const double least_loss = 0.02;

// In log odds, or in the logarithm of a loss: how far suspect cells may move a mean.
static const double max_overturn = 1;

static bool is_loss(const Scoring *scoring, int outcome) {
    return scoring->classes == 0 && outcome != OUTCOME_ERROR;
}

static Status find_rare_bins(Comm comm, const CalibrationPlan *plan, Forecaster *forecaster) {
    const ScoredTable *table = plan->table;
    const int64_t width = table->cells.width;
    SCOPED_ARENA(scratch);
    int64_t *counts = ARENA_ARRAY(&scratch, int64_t, width * PROFILE_BINS);
    ProfileTile tile = profile_tile_create(plan->profiler, true, &scratch);
    TRY(comm_agree(comm, arena_status(&scratch)));
    while (profile_tile_next(plan->profiler, &table->cells, &tile))
        for (int i = 0; i < tile.count; i++)
            for (int64_t c = 0; c < width && !isnan(label_of(table, tile.first + i)); c++)
                counts[c * PROFILE_BINS + tile_column(tile.bins, (int)c)[i]]++;
    comm_reduce_all(comm, counts, width * PROFILE_BINS, MPI_INT64_T, MPI_SUM);
    const double least = fmax(MIN_BIN_ROWS, forecaster->reference.rows / RARE_ODDS);
    for (int64_t at = 0; at < width * PROFILE_BINS; at++)
        forecaster->is_rare[at] = (double)counts[at] < least;
    return STATUS_OK;
}

typedef struct {
    float *means; // [rows][outcome_count]
    double leverage, strange;
} RowForecasts;

static int mark_strange(const Forecaster *forecaster, const ProfileTile *tile, bool is_broken,
                        bool *is_strange) {
    memset(is_strange, is_broken, tile->count);
    for (int c = 0; c < forecaster->profiler->encoder->source_count; c++)
        for (int i = 0; i < tile->count; i++)
            is_strange[i] |=
                forecaster->is_rare[(int64_t)c * PROFILE_BINS + tile_column(tile->bins, c)[i]];
    int count = 0;
    for (int i = 0; i < tile->count; i++)
        count += is_strange[i];
    return count;
}

static void normalise(const Scoring *scoring, float *means) {
    float sum = 0;
    for (int k = 0; k < scoring->classes && scoring->classes > 2; k++)
        sum += means[k];
    for (int k = 0; k < scoring->classes && sum > 0; k++)
        means[k] /= sum;
}

static void forecast_tile(const Forecaster *forecaster, const CalibratedTile *rows, float *means,
                          int64_t *sums) {
    const Scoring *scoring = forecaster->scoring;
    const int64_t outcomes = outcome_count(scoring);
    for (int64_t k = 0; k < outcomes; k++) {
        float scores[BINNED_TILE];
        calibration_apply(&forecaster->calibrations[k], rows, scores, sums + k * MAX_LINEAR_TERMS);
        for (int i = 0; i < rows->tile->count; i++)
            means[i * outcomes + k] =
                (float)(scoring->classes > 0 ? logistic(scores[i])
                                             : clip(scores[i], forecaster->floors[k], INFINITY));
    }
    for (int i = 0; i < rows->tile->count; i++)
        normalise(scoring, means + i * outcomes);
}

static Status forecast_rows(Comm comm, const Forecaster *forecaster, CalibratedTile rows,
                            bool is_broken, Arena *arena, RowForecasts *found) {
    const RowMatrix *cells = &rows.table->cells;
    const int64_t outcomes = outcome_count(forecaster->scoring);
    *found = (RowForecasts){.means = ARENA_ARRAY(arena, float, (cells->rows.count * outcomes))};
    SCOPED_ARENA(scratch);
    ProfileTile tile =
        profile_tile_create(forecaster->profiler, rows.table->is_reference, &scratch);
    int64_t *sums = ARENA_ARRAY(&scratch, int64_t, outcomes * MAX_LINEAR_TERMS), strange = 0;
    bool is_strange[BINNED_TILE];
    rows.tile = &tile, rows.is_strange = is_strange;
    rows.tree_bins = arena_alloc(&scratch, cells->width, BINNED_TILE);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    while (profile_tile_next(forecaster->profiler, cells, &tile)) {
        strange += mark_strange(forecaster, &tile, is_broken, is_strange);
        forecast_tile(forecaster, &rows, found->means + tile.first * outcomes, sums);
    }
    comm_reduce_all(comm, sums, outcomes * MAX_LINEAR_TERMS, MPI_INT64_T, MPI_SUM);
    for (int64_t k = 0; k < outcomes; k++)
        found->leverage +=
            calibration_leverage(&forecaster->calibrations[k], sums + k * MAX_LINEAR_TERMS) /
            (double)outcomes;
    found->strange = (double)comm_sum_i64(comm, strange) / (double)cells->rows.total;
    return STATUS_OK;
}

// Of one outcome in one window, in fixed steps. The last three are of the labelled rows.
typedef struct {
    int64_t rows, means, labelled, labelled_means, outcomes, curvatures;
} MoodSums;

static const double mood_steps = 0x1p20, largest_mood_term = 0x1p12;

static int64_t in_steps(double term) {
    return fixed_steps(clip(term, -largest_mood_term, largest_mood_term), mood_steps);
}

static void add_to_mood(double mean, double outcome, MoodSums *sums) {
    if (isnan(mean))
        return;
    sums->rows++;
    sums->means += in_steps(mean);
    if (isnan(outcome))
        return;
    sums->labelled++;
    sums->labelled_means += in_steps(mean);
    sums->outcomes += in_steps(outcome);
    sums->curvatures += in_steps(mean * (1 - mean));
}

// In log odds or in logarithms: the window's mean forecast, and how far its outcomes lie from it.
static double level_of(const Scoring *scoring, MoodSums sums) {
    const double mean = (double)sums.means / mood_steps / (double)sums.rows;
    return log(scoring->classes > 0 ? mean / (1 - mean) : mean);
}

static double excess_of(const Scoring *scoring, MoodSums sums) {
    return scoring->classes > 0
               ? (double)(sums.outcomes - sums.labelled_means) / (double)sums.curvatures
               : log((double)sums.outcomes / (double)sums.labelled_means);
}

// Least squares over the windows, shrunk by the slope's own noise.
static Mood fit_mood(const Scoring *scoring, const MoodSums *sums, int windows) {
    Mood mood = {.low = INFINITY, .high = -INFINITY};
    double n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (int w = 0; w < windows; w++) {
        const double level = level_of(scoring, sums[w]), excess = excess_of(scoring, sums[w]);
        if (sums[w].labelled < MIN_MOOD_ROWS || !isfinite(level + excess))
            continue;
        n++, x += level, y += excess;
        xx += square(level), xy += level * excess, yy += square(excess);
        mood.low = fmin(mood.low, level), mood.high = fmax(mood.high, level);
    }
    if (n < MIN_MOOD_WINDOWS)
        return (Mood){0};
    xx -= x * x / n, xy -= x * y / n, yy -= y * y / n;
    const double slope = xy / xx, noise = (yy - slope * xy) / (n - 2) / xx;
    mood.centre = x / n;
    mood.slope =
        xx > 1e-9 && square(slope) > 4 * noise ? slope * (1 - 2 * noise / square(slope)) : 0;
    return mood;
}

static Status fit_moods(Comm comm, const ScoredTable *table, const float *means, int windows,
                        Forecaster *forecaster) {
    const Scoring *scoring = table->scoring;
    const int64_t outcomes = outcome_count(scoring);
    SCOPED_ARENA(scratch);
    MoodSums *sums = ARENA_ARRAY(&scratch, MoodSums, windows);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int k = 0; k < outcomes && windows >= MIN_MOOD_WINDOWS; k++) {
        if (scoring->classes == 0 && !is_loss(scoring, k))
            continue;
        memset(sums, 0, windows * sizeof *sums);
        for (int64_t i = 0; i < table->cells.rows.count; i++)
            if (table->windows[i] >= 0)
                add_to_mood(means[i * outcomes + k], outcome_of(table, i, k),
                            &sums[table->windows[i]]);
        comm_reduce_all(comm, sums, windows * (int64_t)(sizeof *sums / 8), MPI_INT64_T, MPI_SUM);
        forecaster->moods[k] = fit_mood(scoring, sums, windows);
    }
    return STATUS_OK;
}

static void apply_moods(Comm comm, const Forecaster *forecaster, int64_t rows, float *means) {
    const Scoring *scoring = forecaster->scoring;
    const int64_t outcomes = outcome_count(scoring);
    for (int k = 0; k < outcomes; k++) {
        const Mood mood = forecaster->moods[k];
        if (mood.slope == 0)
            continue;
        MoodSums sums = {0};
        for (int64_t i = 0; i < rows; i++)
            add_to_mood(means[i * outcomes + k], NAN, &sums);
        comm_reduce_all(comm, &sums, sizeof sums / 8, MPI_INT64_T, MPI_SUM);
        const double level = clip(level_of(scoring, sums), mood.low, mood.high),
                     factor = exp(mood.slope * (level - mood.centre));
        for (float *mean = means + k; mean < means + rows * outcomes; mean += outcomes)
            *mean = (float)(factor * *mean / (scoring->classes > 0 ? 1 + (factor - 1) * *mean : 1));
    }
    for (int64_t i = 0; i < rows; i++)
        normalise(scoring, means + i * outcomes);
}

static void find_dispersions(Comm comm, const ScoredTable *table, const float *means,
                             double *dispersions) {
    ExactSum sums[2 * ERROR_OUTCOMES] = {0};
    for (int64_t i = 0; i < table->cells.rows.count; i++, means += ERROR_OUTCOMES) {
        for (int k = 0; k < ERROR_OUTCOMES && !isnan(label_of(table, i)); k++) {
            exact_sum_add(&sums[k], square(outcome_of(table, i, k) - means[k]));
            exact_sum_add(&sums[ERROR_OUTCOMES + k],
                          k == OUTCOME_ERROR ? means[OUTCOME_SQUARED_ERROR] : square(means[k]));
        }
    }
    comm_sum_exact(comm, sums, LENGTH_OF(sums));
    for (int k = 0; k < ERROR_OUTCOMES; k++)
        dispersions[k] =
            exact_sum_value(&sums[k]) / fmax(exact_sum_value(&sums[ERROR_OUTCOMES + k]), 1e-300);
}

// The reference's rows are forecast by the trees that did not see them.
static Status learn_from_forecasts(Comm comm, const CalibrationPlan *plan, int windows,
                                   Forecaster *forecaster) {
    const ScoredTable *table = plan->table;
    SCOPED_ARENA(scratch);
    RowForecasts found;
    const CalibratedTile rows = {table, .fold = plan->fold};
    TRY(forecast_rows(comm, forecaster, rows, false, &scratch, &found));
    forecaster->usual_strange = found.strange;
    if (table->scoring->classes == 0)
        find_dispersions(comm, table, found.means, forecaster->dispersions);
    return fit_moods(comm, table, found.means, windows, forecaster);
}

Status forecaster_fit(Job *job, const CalibrationPlan *plan, int windows, Arena *arena,
                      Forecaster *forecaster) {
    const Scoring *scoring = plan->table->scoring;
    const int outcomes = outcome_count(scoring);
    *forecaster = (Forecaster){
        .scoring = scoring,
        .profiler = plan->profiler,
        .calibrations = ARENA_ARRAY(arena, Calibration, outcomes),
        .moods = ARENA_ARRAY(arena, Mood, outcomes),
        .is_rare = ARENA_ARRAY(arena, bool, (int64_t)plan->table->cells.width *PROFILE_BINS)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(metrics_realised(job->comm, plan->table, &forecaster->reference));
    forecaster->floors[OUTCOME_SQUARED_ERROR] =
        square(least_loss) * forecaster->reference.of[WATCHED_RMSE];
    forecaster->floors[OUTCOME_ABSOLUTE_ERROR] = least_loss * forecaster->reference.of[WATCHED_MAE];
    forecaster->floors[OUTCOME_ERROR] = -INFINITY;
    TRY(find_rare_bins(job->comm, plan, forecaster));
    for (int k = 0; k < outcomes; k++)
        TRY(calibration_fit(job, plan, k, arena, &forecaster->calibrations[k]));
    return learn_from_forecasts(job->comm, plan, windows, forecaster);
}

static bool is_overturned(Comm comm, const ScoredTable *window, const float *by_cells,
                          const float *by_scores) {
    const Scoring *scoring = window->scoring;
    const int64_t outcomes = outcome_count(scoring);
    bool found = false;
    for (int k = 0; k < (scoring->classes > 0 ? outcomes : OUTCOME_ERROR); k++) {
        MoodSums sums[2] = {0};
        for (int64_t at = k; at < window->cells.rows.count * outcomes; at += outcomes) {
            add_to_mood(by_cells[at], NAN, &sums[0]);
            add_to_mood(by_scores[at], NAN, &sums[1]);
        }
        comm_reduce_all(comm, sums, sizeof sums / 8, MPI_INT64_T, MPI_SUM);
        found |= fabs(level_of(scoring, sums[0]) - level_of(scoring, sums[1])) > max_overturn;
    }
    return found;
}

Status forecaster_look(Comm comm, const Forecaster *forecaster, const ScoredTable *window, int fold,
                       CellTrust trust, WindowOutlook *outlook) {
    SCOPED_ARENA(scratch);
    const CalibratedTile rows = {window, .fold = fold};
    RowForecasts found, by_scores;
    TRY(forecast_rows(comm, forecaster, rows, trust == CELLS_BROKEN, &scratch, &found));
    if (trust == CELLS_SUSPECT) {
        TRY(forecast_rows(comm, forecaster, rows, true, &scratch, &by_scores));
        found = is_overturned(comm, window, found.means, by_scores.means) ? by_scores : found;
    }
    apply_moods(comm, forecaster, window->cells.rows.count, found.means);
    const double usual = fmin(2 * forecaster->usual_strange + 0.01, 0.9);
    outlook->leverage = found.leverage;
    outlook->strange = fmax(found.strange - usual, 0) / (1 - usual);
    ExpectedOutcomes expected = {found.means, false, forecaster->dispersions};
    TRY(metrics_expected(comm, window, expected, &outlook->all));
    TRY(metrics_realised(comm, window, &outlook->realised));
    outlook->labelled = outlook->all;
    expected.only_labelled = true;
    return outlook->realised.rows < outlook->all.rows
               ? metrics_expected(comm, window, expected, &outlook->labelled)
               : STATUS_OK;
}
