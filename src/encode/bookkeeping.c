#include "encode/bookkeeping.h"

#include "base/order.h"
#include "encode/column_roles.h"

enum { FEWEST_ROWS = 5, FEWEST_IDS = 20, FEWEST_REPEATED_IDS = 200, MANY_IDS = 2000 };

// Of the test rows.
static const double PARTLY_APART = 0.2, WHOLLY_APART = 0.9;

// A table's sampled cells of one column.
typedef struct {
    int count, different;
    bool is_in_order; // in the table, they rise or they fall
    double sorted[SKETCH_MAX_SAMPLE_ROWS];
} Cells;

// A table may be several runs, as of one station after another.
static bool is_in_order(Sketch sketch, Moments moments) {
    int rises = 0, falls = 0;
    for (int i = 1; i < sketch.sample_rows; i++) {
        rises += sketch.sample[i] > sketch.sample[i - 1];
        falls += sketch.sample[i] < sketch.sample[i - 1];
    }
    return (rises + falls >= FEWEST_ROWS && 10 * fmin(rises, falls) <= rises + falls) ||
           (moments.rise_rate > 0.98 && moments.count >= FEWEST_IDS);
}

static void read_cells(Sketch sketch, Moments moments, Cells *cells) {
    cells->is_in_order = is_in_order(sketch, moments);
    cells->count = sketch_present(sketch, cells->sorted);
    sort_values(cells->sorted, cells->count);
    cells->different = cells->count > 0;
    for (int i = 1; i < cells->count; i++)
        cells->different += cells->sorted[i] != cells->sorted[i - 1];
}

// The largest gap between their distribution and the uniform one.
static double unevenness(const Cells *cells) {
    const double low = cells->sorted[0], range = cells->sorted[cells->count - 1] - low;
    double gap = 0;
    for (int i = 0; i < cells->count; i++)
        gap = fmax(gap, fabs((cells->sorted[i] - low) / range - (double)i / (cells->count - 1)));
    return gap;
}

// Each whole number of a range once, in any order.
static bool fills_its_range(Moments m) {
    const double count = (double)m.count;
    return !m.has_fraction && m.high - m.low + 1 == count &&
           fabs(12 * m.squares / (count * (count * count - 1)) - 1) < 1e-9;
}

// Equal steps, as of a clock.
static bool is_evenly_spaced(Moments m) {
    const double count = (double)m.count;
    return fabs(12 * m.squares * (count - 1) / (square(m.high - m.low) * count * (count + 1)) - 1) <
           1e-6;
}

// 1, 2, 3 and so on, but for a few.
static bool counts_rows(Moments m, const Cells *cells) {
    const double span = m.high - m.low + 1, count = (double)m.count;
    return m.count >= FEWEST_IDS && cells->is_in_order && !m.has_fraction &&
           cells->different == cells->count && span >= count && span <= 1.1 * count;
}

// The same with gaps or repeats. A table that is sorted by a measurement rises too, but crowds
// where the values are common.
static bool runs_evenly(Moments m, const Cells *cells) {
    const bool is_varied =
        cells->different == cells->count || cells->different >= FEWEST_REPEATED_IDS;
    return m.count >= FEWEST_IDS && cells->is_in_order && !m.has_fraction && is_varied &&
           unevenness(cells) <= 0.03 + 0.5 / sqrt((double)m.count);
}

// The share of the test cells in long stretches of values that hold no training cell.
static double share_apart(const Cells *train, const Cells *test) {
    const double long_stretch = fmax(0.05, fmin(12.0 / train->count, 0.9)) * test->count;
    int apart = 0;
    for (int i = 0, t = 0; t < test->count;) {
        while (i < train->count && train->sorted[i] < test->sorted[t])
            i++;
        const double next = i < train->count ? train->sorted[i] : INFINITY;
        const int first = t;
        while (t < test->count && test->sorted[t] < next)
            t++;
        apart += t - first >= long_stretch ? t - first : 0;
        while (t < test->count && test->sorted[t] == next)
            t++;
    }
    return (double)apart / test->count;
}

static bool is_day_of_a_year(double value) {
    const double month = fmod(floor(value / 100), 100), day = fmod(value, 100);
    return month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

// Seconds since 1970 or a finer unit, or 20240131 with or without a time, over under 20 years.
static bool looks_like_stamps(Moments m) {
    for (int step = 0; step <= 3; step++) {
        const double second = pow(1000, step), day = pow(100, step);
        if (m.low >= 9e8 * second && m.high <= 2.2e9 * second && m.high - m.low < 6e8 * second)
            return true;
        if (!m.has_fraction && m.low >= 1990e4 * day && m.high < 2100e4 * day &&
            is_day_of_a_year(floor(m.low / day)) && is_day_of_a_year(floor(m.high / day)))
            return true;
    }
    return false;
}

static bool is_time_of_day(Moments m) {
    return m.low >= 0 && m.high <= 86400;
}

// One may be the other as float32.
static bool are_same_value(double low, double high) {
    return low == high || (high - low <= 0x1p-23 * fabs(high) && high - low < 1);
}

// A column of numbers in both tables.
typedef struct {
    const char *name;
    ColumnType type;
    Moments of[2], all;
    Cells cells[2];
    double apart; // see share_apart
    bool are_in_order;
} Numbers;

// Each table counts for itself, in the same steps.
static bool restarts(const Numbers *n) {
    return n->are_in_order && n->of[TRAIN].low == n->of[TEST].low &&
           min_i64(n->of[TRAIN].count, n->of[TEST].count) >= FEWEST_IDS &&
           is_evenly_spaced(n->of[TRAIN]) && is_evenly_spaced(n->of[TEST]);
}

// An amount may be as large as a stamp, but is seldom in order or evenly spread.
static bool is_time(const Numbers *n) {
    const Cells *train = &n->cells[TRAIN];
    if (n->type == COLUMN_TIME)
        return !is_time_of_day(n->all);
    if (is_named_like_period(n->name))
        return !n->all.has_fraction || looks_like_stamps(n->all);
    return looks_like_stamps(n->all) && (train->is_in_order || n->all.high < 9e8 ||
                                         (train->count > 1 && unevenness(train) < 0.1));
}

// A time that the training table covers is a feature like any other.
static Omission omission_of_time(const Numbers *n) {
    if (n->apart >= WHOLLY_APART || restarts(n))
        return OMIT_TIME;
    if (n->apart < (n->are_in_order ? PARTLY_APART : 0.5))
        return NOT_OMITTED;
    return n->are_in_order || n->of[TRAIN].low == n->of[TRAIN].high ? OMIT_TIME : OMIT_NEW_TIMES;
}

// Without the name of one, an id that the tables share evenly stays. It does little harm, and may
// be a rank.
static bool is_id(const Numbers *n) {
    const Cells *train = &n->cells[TRAIN];
    const bool is_varied = train->count >= FEWEST_IDS && train->different >= 0.8 * train->count;
    if (n->all.has_fraction)
        return false;
    if (is_named_like_id(n->name) && (is_varied || n->apart >= 0.5))
        return true;
    if (n->of[TEST].count < FEWEST_IDS)
        return counts_rows(n->of[TRAIN], train);
    bool count = true, run = true;
    for (int side = 0; side < 2; side++) {
        count &= counts_rows(n->of[side], &n->cells[side]) || fills_its_range(n->of[side]);
        run &= runs_evenly(n->of[side], &n->cells[side]);
    }
    return n->of[TRAIN].count >= FEWEST_IDS &&
           (count || restarts(n) || (run && n->apart >= WHOLLY_APART));
}

static Omission omission_of_numbers(const Survey *survey, const Selected *source) {
    Numbers n; // its cells are read only if they are needed
    n.name = survey_name(survey, source), n.type = source->type;
    const Moments train = n.of[TRAIN] = survey_moments(survey, TRAIN, source),
                  test = n.of[TEST] = survey_moments(survey, TEST, source);
    n.all = moments_pool(train, test);
    const bool has_test = test.count >= FEWEST_ROWS;
    if (has_test && train.low == train.high && test.low == test.high)
        return are_same_value(n.all.low, n.all.high) ? NOT_OMITTED : OMIT_LABEL;
    if (n.type != COLUMN_TIME && !is_named_like_period(n.name) && !is_named_like_id(n.name) &&
        !looks_like_stamps(n.all) && !fills_its_range(train) &&
        !is_in_order(survey_sketch(survey, TRAIN, source), train))
        return NOT_OMITTED;
    for (int side = 0; side < 2; side++)
        read_cells(survey_sketch(survey, side, source), n.of[side], &n.cells[side]);
    const bool can_compare = has_test && n.cells[TRAIN].count > 0 && n.cells[TEST].count > 0;
    n.apart = can_compare ? share_apart(&n.cells[TRAIN], &n.cells[TEST]) : 0;
    n.are_in_order =
        n.cells[TRAIN].is_in_order && (n.cells[TEST].is_in_order || n.cells[TEST].different == 1);
    if (is_time(&n))
        return omission_of_time(&n);
    if (n.type != COLUMN_NUMBER)
        return NOT_OMITTED;
    if (is_id(&n))
        return OMIT_ID;
    const bool is_ticking = n.are_in_order && train.count >= FEWEST_IDS &&
                            test.count >= FEWEST_ROWS && is_evenly_spaced(train) &&
                            is_evenly_spaced(test);
    return is_ticking && n.apart >= 0.5 ? OMIT_TIME : NOT_OMITTED;
}

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

static const char *skip_digits(const char *text) {
    return text + strspn(text, "0123456789");
}

// Whether all differ from `example` in their digits alone, as batch_7 and 2024-W05 do.
static bool are_numbered(const LevelSet *set, const char *example) {
    for (const Level *level = set->levels; level < set->levels + set->count; level++) {
        const char *a = skip_digits(level->name.text), *b = skip_digits(example);
        while (*a && *a == *b)
            a = skip_digits(a + 1), b = skip_digits(b + 1);
        if (*a || *b)
            return false;
    }
    return true;
}

bool levels_are_ids(const Survey *survey, const Selected *source) {
    const LevelSet *train = survey_levels(survey, TRAIN, source),
                   *test = survey_levels(survey, TEST, source);
    const double cells = (double)survey_cells(survey, TRAIN, source);
    const char *name = survey_name(survey, source);
    const bool is_named = is_named_like_id(name) || text_ends_with(name, "num");
    return train->is_full || (test && test->is_full) ||
           (is_named && train->count >= clip(cells / 5, FEWEST_REPEATED_IDS, MANY_IDS)) ||
           (cells >= FEWEST_IDS && train->count >= 0.95 * cells);
}

static Omission omission_of_levels(const Survey *survey, const Selected *source) {
    const LevelSet *train = survey_levels(survey, TRAIN, source),
                   *test = survey_levels(survey, TEST, source);
    if (levels_are_ids(survey, source))
        return OMIT_ID;
    const int64_t test_cells = survey_cells(survey, TEST, source);
    if (!test || test_cells < FEWEST_ROWS)
        return NOT_OMITTED;
    int64_t shared = 0;
    for (const Level *level = test->levels; level < test->levels + test->count; level++)
        shared += levels_find(train, level->name) >= 0 ? level->count : 0;
    // A customer or a day may straddle the cut.
    const bool is_numbered = are_numbered(train, train->levels[0].name.text) &&
                             are_numbered(test, train->levels[0].name.text);
    const char *name = survey_name(survey, source);
    const bool is_named = is_named_like_id(name) || is_named_like_period(name);
    if ((double)shared > (is_named && is_numbered ? 0.5 : 0.01) * (double)test_cells)
        return NOT_OMITTED;
    if ((train->count == 1 && test->count == 1) || is_named_like_source(name))
        return OMIT_LABEL;
    if (is_named || (is_numbered && strpbrk(train->levels[0].name.text, LETTERS)))
        return is_named_like_period(name) ? OMIT_TIME : OMIT_ID;
    return OMIT_NEW_LEVELS;
}

Omission find_omission(const Survey *survey, const Selected *source) {
    const int64_t train = survey_cells(survey, TRAIN, source),
                  test = survey_cells(survey, TEST, source);
    if (train == 0)
        return test > 0 ? OMIT_EMPTY_IN_TRAIN : NOT_OMITTED;
    if (test == 0 && survey->tables[TEST] && !survey->options->masks_empty_columns)
        return OMIT_EMPTY_IN_TEST;
    if (train < FEWEST_ROWS || is_named_like_trait(survey_name(survey, source)))
        return NOT_OMITTED;
    return source->type == COLUMN_TEXT ? omission_of_levels(survey, source)
                                       : omission_of_numbers(survey, source);
}

static Repetition repetition_in(const Survey *survey, int side, const Selected *source) {
    const double cells = (double)survey_cells(survey, side, source), notable = 1.1;
    if (cells == 0)
        return VALUES_DIFFER;
    if (source->type == COLUMN_TEXT) {
        const LevelSet *set = survey_levels(survey, side, source);
        return set->is_full                   ? VALUES_MAY_REPEAT
               : cells > notable * set->count ? VALUES_REPEAT
                                              : VALUES_DIFFER;
    }
    const Moments m = survey_moments(survey, side, source);
    if (fills_its_range(m))
        return VALUES_DIFFER;
    return cells > notable * (m.high - m.low + 1) ? VALUES_REPEAT : VALUES_MAY_REPEAT;
}

Repetition find_repetition(const Survey *survey, const Selected *source) {
    const Repetition train = repetition_in(survey, TRAIN, source),
                     test = repetition_in(survey, TEST, source);
    return train == VALUES_DIFFER || test == VALUES_REPEAT ? test : train;
}

bool numbers_are_dealt_out(const Survey *survey, const Selected *source) {
    Cells cells[2];
    for (int side = 0; side < 2; side++) {
        const Moments m = survey_moments(survey, side, source);
        if (m.count == 0 || m.has_fraction || m.high - m.low < FEWEST_IDS)
            return false;
        read_cells(survey_sketch(survey, side, source), m, &cells[side]);
        if (cells[side].different < FEWEST_IDS)
            return false;
    }
    const Cells *train = &cells[TRAIN], *test = &cells[TEST];
    int shared = 0;
    for (int i = 0, t = 0; t < test->count; t++) {
        while (i < train->count - 1 && train->sorted[i] < test->sorted[t])
            i++;
        shared += train->sorted[i] == test->sorted[t];
    }
    return shared <= 0.01 * test->count && share_apart(train, test) < PARTLY_APART;
}

static double share_of_other_numbers(const Survey *survey, const Selected *source) {
    const Moments test = survey_moments(survey, TEST, source);
    double values[SKETCH_MAX_SAMPLE_ROWS];
    if (test.low != test.high)
        return 0;
    const int count = sketch_present(survey_sketch(survey, TRAIN, source), values);
    int others = 0;
    for (int i = 0; i < count; i++)
        others += (float)values[i] != (float)test.low;
    return (double)others / fmax(count, 1);
}

static double share_of_other_levels(const Survey *survey, const Selected *source) {
    const LevelSet *train = survey_levels(survey, TRAIN, source),
                   *test = survey_levels(survey, TEST, source);
    const int same = test->count == 1 ? levels_find(train, test->levels[0].name) : -1;
    return same < 0 ? 0
                    : 1 - (double)train->levels[same].count /
                              (double)survey_cells(survey, TRAIN, source);
}

double find_placeholder(const Survey *survey, const Selected *source) {
    const double notable = 0.05, beyond_chance = 10;
    const double cells = (double)survey_cells(survey, TEST, source);
    if (cells < beyond_chance)
        return 0;
    const double share = source->type == COLUMN_TEXT ? share_of_other_levels(survey, source)
                                                     : share_of_other_numbers(survey, source);
    return share >= notable && share * cells >= beyond_chance ? share : 0;
}
