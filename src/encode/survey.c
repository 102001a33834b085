#include "encode/survey.h"

#include "encode/column_roles.h"
#include "encode/long_integers.h"
#include "encode/respell.h"
#include "encode/rounding.h"
#include "encode/weighted_moments.h"
#include "table/origins.h"

// A round confirms the last one's fill values against the exact range of the others, and finds any
// that they hid.
enum { MAX_ROUNDS = 3 };

// A code so many ranges away leaves the other values enough of the scale. One that is further is
// fenced if it fills no more than this share of the cells; see wild_values.c.
static const double HARMLESS_REACH = 15, FENCED_SHARE = 0.18;

typedef struct {
    ColumnList numbers[2], texts[2];
} Lists;

void survey_release(Survey *survey) {
    for (int side = 0; side < 2; side++) {
        profile_release(&survey->of_texts[side]);
        profile_release(&survey->of_numbers[side]);
    }
    arena_release(&survey->arena);
}

static Status list_columns(Survey *survey, Lists *lists) {
    const Selection selection = survey->selection;
    int *columns = ARENA_ARRAY(&survey->arena, int, 4 * (int64_t)selection.count);
    survey->cleanings = ARENA_ARRAY(&survey->arena, Cleaning, selection.count);
    survey->loses_digits = ARENA_ARRAY(&survey->arena, bool, selection.count);
    survey->fills = ARENA_ARRAY(&survey->arena, FillValues *, selection.count);
    TRY(comm_agree(survey->job->comm, arena_status(&survey->arena)));
    for (int side = 0; side < 2; side++) {
        int *of_kind[] = {columns + 2 * side * selection.count,
                          columns + (2 * side + 1) * selection.count};
        int lengths[] = {0, 0};
        for (Selected *s = selection.sources; s < selection.sources + selection.count; s++) {
            const int is_text = s->type == COLUMN_TEXT;
            s->slot = lengths[is_text]++;
            of_kind[is_text][s->slot] = s->columns[side];
        }
        lists->numbers[side] = (ColumnList){lengths[0], of_kind[0]};
        lists->texts[side] = (ColumnList){lengths[1], of_kind[1]};
    }
    return STATUS_OK;
}

static Status profile_side(Survey *survey, int side, ColumnList numbers, ColumnList texts,
                           Profile *profile) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(survey->tables[side], numbers, texts, &scan));
    TRY(scan_count_from(&scan, survey->origins));
    const bool is_again = profile == &survey->of_numbers[side];
    profile_release(profile);
    TRY(profile_scan(survey->job, &scan, survey->options->purpose != ENCODE_PIXELS,
                     is_again ? survey->cleanings : NULL, profile));
    survey->numbers[side] = profile->numbers;
    survey->sketches[side] = profile->sketch;
    return STATUS_OK;
}

// The training table is read again if its integers need an origin.
static Status find_origins(Survey *survey, ColumnList numbers) {
    double *origins = ARENA_ARRAY(&survey->arena, double, numbers.count);
    TRY(comm_agree(survey->job->comm, arena_status(&survey->arena)));
    for (int slot = 0; slot < numbers.count; slot++) {
        origins[slot] = choose_origin(&survey->tables[TRAIN]->columns[numbers.columns[slot]],
                                      &survey->of_texts[TRAIN], slot);
        if (origins[slot] != 0)
            survey->origins = origins;
    }
    return survey->origins
               ? profile_side(survey, TRAIN, numbers, (ColumnList){0}, &survey->of_numbers[TRAIN])
               : STATUS_OK;
}

// Most columns need no tally.
static bool may_hold_fills(Moments train, Moments test, bool is_time) {
    const Moments all = moments_pool(train, test);
    if (all.count == 0 || !all.has_third_value)
        return false;
    const double reach = fmax(all.high - all.mean, all.mean - all.low);
    const double deviations = fmin(15, sqrt((double)all.count / 16));
    const bool has_own_zeros = all.low == 0 && train.low != test.low;
    return !isfinite(all.squares) || square(reach / deviations) * (double)all.count > all.squares ||
           may_end_in_code(all.low, is_time) || may_end_in_code(all.high, is_time) || has_own_zeros;
}

// The cells that were missing as they were read.
static double blanks_in(const Survey *survey, const Selected *source, int side) {
    return survey->tables[side] ? (double)(survey_rows(survey, side) -
                                           survey->of_texts[side].numbers[source->slot].count)
                                : 0;
}

static bool is_in_every_table(const Survey *survey, FillValue fill) {
    return fill.found.cells[TRAIN] >= FILL_REPEATED &&
           (!survey->tables[TEST] || fill.found.cells[TEST] >= FILL_REPEATED);
}

// A code may mean something of its own, as 88 for "none" does. So it stays a number where it could
// be learned from and would be mixed up with others, unless no fence could save the column's scale.
static bool must_stay_apart(const Survey *survey, const Selected *source, const FillValues *all,
                            FillValue fill) {
    double others = blanks_in(survey, source, TRAIN) + blanks_in(survey, source, TEST), coded = 0;
    for (const FillValue *other = all->of; other < all->of + all->count; other++) {
        coded += other->reach <= fill.reach ? tallied_cells(other->found) : 0;
        if (other->found.value != fill.found.value && is_in_every_table(survey, *other))
            others += tallied_cells(other->found);
    }
    const double cells = (double)(survey_rows(survey, TRAIN) + survey_rows(survey, TEST)) -
                         blanks_in(survey, source, TRAIN) - blanks_in(survey, source, TEST);
    const bool spares_scale = fill.reach <= HARMLESS_REACH || coded <= FENCED_SHARE * cells;
    return is_in_every_table(survey, fill) && spares_scale &&
           (fill.kind == FILL_STRAY ||
            (others > 0.1 * tallied_cells(fill.found) && !survey->options->needs_true_means));
}

static bool is_taken_as_missing(const Survey *survey, const Selected *source, const FillValues *all,
                                FillValue fill) {
    if (is_real_number(survey->tables[TRAIN], fill.found.value))
        return false;
    // Test rows that lie far out, and are no usual code, are a shift.
    if (fill.kind == FILL_STRAY && fill.found.cells[TRAIN] == 0)
        return false;
    if (fill.kind == FILL_SLIP || fill.kind == FILL_CODE || fill.kind == FILL_STRAY)
        return !must_stay_apart(survey, source, all, fill);
    // A doubtful code that both tables hold does no harm as a number, and might be one.
    if (!survey->tables[TEST])
        return survey->options->needs_true_means && fill.kind == FILL_LIKELY;
    if (is_named_like_period(survey_name(survey, source)))
        return false;
    return fill.found.cells[TRAIN] == 0 ||
           (fill.found.cells[TEST] == 0 && blanks_in(survey, source, TEST) > 0);
}

static bool holds(const FillValues *fills, double value) {
    for (int f = 0; f < fills->count; f++)
        if (fills->of[f].found.value == value)
            return true;
    return false;
}

// Marks the tables that may hold one of `some` that is not among the `others`.
static void mark_changes(const FillValues *some, const FillValues *others, const Moments moments[2],
                         bool is_stale[2]) {
    for (const FillValue *fill = some->of; fill < some->of + some->count; fill++) {
        const double value = fill->found.value;
        for (int side = 0; side < 2 && !holds(others, value); side++)
            is_stale[side] |= fill->found.cells[side] > 0 ||
                              (value >= moments[side].low && value <= moments[side].high);
    }
}

static void revise_fills(Survey *survey, const Selected *source, Tally *tally, bool is_stale[2]) {
    const bool is_time = source->type == COLUMN_TIME;
    const FillValues earlier =
        survey->fills[source->slot] ? *survey->fills[source->slot] : (FillValues){0};
    const Moments moments[] = {survey_moments(survey, TRAIN, source),
                               survey_moments(survey, TEST, source)};
    const Sketch sketches[] = {survey_sketch(survey, TRAIN, source),
                               survey_sketch(survey, TEST, source)};
    if (earlier.count == 0 && !may_hold_fills(moments[TRAIN], moments[TEST], is_time) &&
        !may_end_in_stray(sketches[TRAIN]))
        return;
    for (tally->count = 0; tally->count < earlier.count; tally->count++)
        tally->of[tally->count] = earlier.of[tally->count].found;
    tally_sketches(sketches, tally);
    const FillValues found = find_fill_values(tally, is_time);
    FillValues taken = {0};
    for (int f = 0; f < found.count; f++)
        if (is_taken_as_missing(survey, source, &found, found.of[f]))
            taken.of[taken.count++] = found.of[f];
    if (taken.count + earlier.count == 0)
        return;
    mark_changes(&taken, &earlier, moments, is_stale);
    mark_changes(&earlier, &taken, moments, is_stale);
    FillValues *kept = survey->fills[source->slot] = ARENA_ARRAY(&survey->arena, FillValues, 1);
    double *values = ARENA_ARRAY(&survey->arena, double, taken.count);
    if (!kept || !values)
        return;
    *kept = taken;
    for (int f = 0; f < taken.count; f++)
        values[f] = taken.of[f].found.value;
    survey->cleanings[source->slot].fill_count = taken.count;
    survey->cleanings[source->slot].fills = values;
}

// A model's readings keep their digits.
static void choose_rounding(Survey *survey, const Selected *source, bool is_stale[2]) {
    Cleaning *cleaning = &survey->cleanings[source->slot];
    const Rounding rounding = find_rounding(
        (Sketch[]){survey_sketch(survey, TRAIN, source), survey_sketch(survey, TEST, source)},
        survey->options->purpose == ENCODE_FOR_KERNEL);
    cleaning->steps = rounding.steps;
    survey->loses_digits[source->slot] = rounding.loses_digits;
    for (int side = 0; side < 2; side++)
        is_stale[side] |= cleaning->steps > 0;
}

typedef enum { SEEK_FILLS, SEEK_ROUNDING } Seek;

// Returns through `has_changed` whether the tables had to be read again.
static Status clean(Survey *survey, const Lists *lists, Seek seek, bool *has_changed) {
    SCOPED_ARENA(scratch);
    const Comm comm = survey->job->comm;
    Tally *tally = ARENA_ARRAY(&scratch, Tally, 1);
    TRY(comm_agree(comm, arena_status(&scratch)));
    bool is_stale[] = {false, false};
    const Selection selection = survey->selection;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++) {
        if (s->type == COLUMN_TEXT || s->type == COLUMN_BOOLEAN || s->is_kept)
            continue;
        if (seek == SEEK_FILLS)
            revise_fills(survey, s, tally, is_stale);
        else
            choose_rounding(survey, s, is_stale);
    }
    TRY(comm_agree(comm, arena_status(&survey->arena)));
    *has_changed = is_stale[TRAIN] || is_stale[TEST];
    for (int side = 0; side < 2; side++)
        if (is_stale[side] && survey->tables[side])
            TRY(profile_side(survey, side, lists->numbers[side], (ColumnList){0},
                             &survey->of_numbers[side]));
    return STATUS_OK;
}

static Status weigh_side(Survey *survey, int side, ColumnList numbers) {
    const RowWeights *weights = &survey->options->weights[side];
    survey->for_scaling[side] = survey->numbers[side];
    if (!weights->values || numbers.count == 0)
        return STATUS_OK;
    Moments *moments = survey->for_scaling[side] =
        ARENA_ARRAY(&survey->arena, Moments, numbers.count);
    TRY(comm_agree(survey->job->comm, arena_status(&survey->arena)));
    memcpy(moments, survey->numbers[side], numbers.count * sizeof *moments);
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(survey->tables[side], numbers, (ColumnList){0}, &scan));
    TRY(scan_count_from(&scan, survey->origins));
    return weigh_moments(survey->job, &scan, survey->cleanings, weights, moments);
}

static Status read_words(const Survey *survey, const Selected *source) {
    for (int side = 0; side < 2; side++) {
        const Column *column = &survey->tables[side]->columns[source->columns[side]];
        if (column->type == COLUMN_TEXT)
            TRY(read_words_as_booleans(survey->job, survey->tables[side], source->columns[side]));
        if (column->type == COLUMN_TEXT)
            return refuse_two_types(survey->tables, source);
    }
    return STATUS_OK;
}

static Status check_flags(const Survey *survey, const Selected *source) {
    const Moments all =
        moments_pool(survey_moments(survey, TRAIN, source), survey_moments(survey, TEST, source));
    if (all.low >= 0 && all.high <= 1 && !all.has_fraction)
        return STATUS_OK;
    return REFUSE(
        "column '%s' says yes and no in one table, but holds numbers other than 1 and 0 in "
        "the other; write both the same way, or see --na and --drop",
        survey_name(survey, source));
}

Status survey_tables(Survey *survey) {
    const Selected *const first = survey->selection.sources, *end = first + survey->selection.count;
    for (const Selected *source = first; source < end; source++)
        if (source->has_two_types)
            TRY(read_words(survey, source));
    const int sides = 1 + (survey->tables[TEST] != NULL);
    Lists lists;
    TRY(list_columns(survey, &lists));
    for (int side = 0; side < sides; side++) {
        TRY(profile_side(survey, side, lists.numbers[side], lists.texts[side],
                         &survey->of_texts[side]));
        if (side == TRAIN)
            TRY(find_origins(survey, lists.numbers[TRAIN]));
    }
    const bool may_clean = survey->options->purpose != ENCODE_PIXELS;
    bool has_changed = may_clean;
    for (int round = 0; round < MAX_ROUNDS && has_changed; round++)
        TRY(clean(survey, &lists, SEEK_FILLS, &has_changed));
    for (const Selected *source = first; source < end; source++)
        if (source->has_two_types)
            TRY(check_flags(survey, source));
    if (may_clean && sides == 2)
        TRY(clean(survey, &lists, SEEK_ROUNDING, &has_changed));
    for (int side = 0; side < sides; side++)
        TRY(weigh_side(survey, side, lists.numbers[side]));
    return STATUS_OK;
}
