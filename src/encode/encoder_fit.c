#include "encode/encoder_layout.h"

#include "base/text.h"
#include "encode/long_integers.h"
#include "encode/profile.h"
#include "encode/row_ids.h"
#include "encode/selection.h"
#include "encode/weighted_moments.h"
#include "table/cells/cell.h"
#include "table/origins.h"
#include "text/unicode.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TRAIN, TEST, MAX_LEVELS_COMPARED = 10000 };

// For a kernel, categories of few levels have indicators, and so do others while there is room.
enum { FEW_LEVELS = 8, MANY_LEVELS = 64, ROOM_FOR_INDICATORS = 384 };

typedef struct {
    const Job *job;
    const EncoderOptions *options;
    const Table *tables[2]; // the second is NULL without a test table
    Selection selection;
    int *slots;      // each source's place among the profiles' numbers or texts
    double *origins; // by slot; NULL unless a number needs one
    Profile profiles[2];
    Moments *for_scaling[2]; // the profiles' numbers, under the rows' weights
    Arena arena;
} Fit;

static void fit_release(Fit *fit) {
    profile_release(&fit->profiles[TRAIN]);
    profile_release(&fit->profiles[TEST]);
    arena_release(&fit->arena);
}

static Status weigh_side(Fit *fit, int side, ColumnList numbers) {
    fit->for_scaling[side] = fit->profiles[side].numbers;
    if (!fit->options->weights[side].values || numbers.count == 0)
        return STATUS_OK;
    Moments *moments = fit->for_scaling[side] = ARENA_ARRAY(&fit->arena, Moments, numbers.count);
    TRY(comm_agree(fit->job->comm, arena_status(&fit->arena)));
    memcpy(moments, fit->profiles[side].numbers, numbers.count * sizeof *moments);
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(fit->tables[side], numbers, (ColumnList){0}, &scan));
    TRY(scan_count_from(&scan, fit->origins));
    return weigh_moments(fit->job, &scan, &fit->options->weights[side], moments);
}

static bool may_fence(const EncoderOptions *options) {
    return options->purpose != ENCODE_PIXELS && options->scaling != SCALE_NONE;
}

static Status profile_side(Fit *fit, int side) {
    const int count = fit->selection.count;
    int *lists[] = {ARENA_ARRAY(&fit->arena, int, count), ARENA_ARRAY(&fit->arena, int, count)};
    int lengths[] = {0, 0};
    fit->slots = ARENA_ARRAY(&fit->arena, int, count);
    TRY(comm_agree(fit->job->comm, arena_status(&fit->arena)));
    for (int s = 0; s < count; s++) {
        const int is_text = fit->selection.sources[s].type == COLUMN_TEXT;
        fit->slots[s] = lengths[is_text]++;
        lists[is_text][fit->slots[s]] = fit->selection.sources[s].columns[side];
    }
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(fit->tables[side], (ColumnList){lengths[0], lists[0]},
                   (ColumnList){lengths[1], lists[1]}, &scan));
    TRY(scan_count_from(&scan, fit->origins));
    TRY(profile_scan(fit->job, &scan, may_fence(fit->options), &fit->profiles[side]));
    return weigh_side(fit, side, (ColumnList){lengths[0], lists[0]});
}

// The training table is read again if its integers need an origin.
static Status find_origins(Fit *fit) {
    double *origins = ARENA_ARRAY(&fit->arena, double, fit->selection.count);
    TRY(comm_agree(fit->job->comm, arena_status(&fit->arena)));
    for (int s = 0; s < fit->selection.count; s++) {
        const Selected source = fit->selection.sources[s];
        const Column *column = &fit->tables[TRAIN]->columns[source.columns[TRAIN]];
        const double origin = source.type == COLUMN_NUMBER
                                  ? choose_origin(column, &fit->profiles[TRAIN], fit->slots[s])
                                  : 0;
        if (origin == 0)
            continue;
        fit->origins = origins;
        origins[fit->slots[s]] = origin;
        job_note(fit->job,
                 "column '%s' has integers too long to compute with, so it is used and shown as "
                 "their differences from %.0f",
                 column->name, origin);
    }
    if (!fit->origins)
        return STATUS_OK;
    profile_release(&fit->profiles[TRAIN]);
    fit->profiles[TRAIN] = (Profile){0};
    return profile_side(fit, TRAIN);
}

static int64_t rows_of(const Fit *fit, int side) {
    return fit->tables[side] ? fit->tables[side]->rows.total : 0;
}

static Moments moments_of(const Fit *fit, int side, int s) {
    return fit->tables[side] ? fit->profiles[side].numbers[fit->slots[s]] : (Moments){0};
}

static void choose_indicator(const Fit *fit, int64_t present, SourceColumn *source) {
    const EncoderPurpose purpose = fit->options->purpose;
    source->has_missing =
        purpose == ENCODE_FOR_KERNEL && present < rows_of(fit, TRAIN) + rows_of(fit, TEST);
    source->indicator = purpose == ENCODE_FOR_MODEL || source->has_missing ? 0 : -1;
}

static void warn_of_id(const Job *job, const char *name) {
    job_warn(job,
             "column '%s' looks like a row id, which alone can tell the tables apart; if it is "
             "one, name it in --id or --drop",
             name);
}

static void fit_number(const Fit *fit, int s, SourceColumn *source) {
    const Moments train = moments_of(fit, TRAIN, s), test = moments_of(fit, TEST, s);
    const Moments both = moments_pool(train, test);
    source->origin = fit->origins ? fit->origins[fit->slots[s]] : 0;
    source->min = both.count > 0 ? both.low : NAN;
    source->max = both.count > 0 ? both.high : NAN;
    choose_indicator(fit, both.count, source);
    if (source->type == COLUMN_NUMBER && fit->options->purpose != ENCODE_PIXELS &&
        (numbers_look_like_ids(train, source->name) || numbers_look_like_ids(both, source->name)))
        warn_of_id(fit->job, source->name);
    if (source->type == COLUMN_TIME && train.count > 0 && test.count > 0 &&
        (train.high < test.low || test.high < train.low))
        job_warn(fit->job,
                 "the dates in column '%s' do not overlap, so they alone tell the tables apart; "
                 "consider --drop",
                 source->name);
}

static int compare_frequency(const void *a, const void *b, void *levels) {
    const int first = *(const int *)a, second = *(const int *)b;
    const int64_t x = ((const Level *)levels)[first].count,
                  y = ((const Level *)levels)[second].count;
    return x != y ? (x < y) - (x > y) : first - second;
}

// Past the cap, the commonest levels keep a feature each, unless they occur only once.
static Status choose_levels(const Fit *fit, const LevelSet *set, Arena *arena,
                            SourceColumn *source) {
    SCOPED_ARENA(scratch);
    int *order = ARENA_ARRAY(&scratch, int, set->count);
    bool *is_rare = ARENA_ARRAY(&scratch, bool, set->count);
    source->levels.names = ARENA_ARRAY(arena, const char *, set->count);
    source->rare.names = ARENA_ARRAY(arena, const char *, set->count);
    TRY(arenas_status(&scratch, arena));
    const int max = fit->options->max_levels ? fit->options->max_levels : ENCODER_DEFAULT_LEVELS;
    for (int i = 0; i < set->count; i++)
        order[i] = i;
    qsort_r(order, set->count, sizeof *order, compare_frequency, set->levels);
    for (int i = 0; i < set->count && set->count > max; i++)
        is_rare[order[i]] = i >= max - 1 || set->levels[order[i]].count == 1;
    int64_t cells = 0, rare_cells = 0;
    for (int i = 0; i < set->count; i++) {
        Names *names = is_rare[i] ? &source->rare : &source->levels;
        names->names[names->count++] = arena_printf(arena, "%s", set->levels[i].name.text);
        cells += set->levels[i].count;
        rare_cells += is_rare[i] ? set->levels[i].count : 0;
    }
    if (levels_look_like_ids(set->count, cells))
        warn_of_id(fit->job, source->name);
    else if (source->rare.count > 0)
        job_note(fit->job,
                 "column '%s' has %s levels; the %s rarest, %.1f%% of its cells, share one feature "
                 "(see --max-levels)%s",
                 source->name, text_count(set->count).text, text_count(source->rare.count).text,
                 100 * (double)rare_cells / (double)cells,
                 fit->options->purpose == ENCODE_FOR_KERNEL ? ", except in kmm's learned kernel"
                                                            : "");
    return arena_status(arena);
}

// Oslo and OSLO may really differ, so they are kept apart, but not silently.
static void warn_of_lookalikes(const Fit *fit, const LevelSet *set, const char *column) {
    SCOPED(levels_release) LevelSet looks = {0};
    for (int i = 0; i < set->count && set->count <= MAX_LEVELS_COMPARED; i++) {
        const uint64_t look = utf8_appearance(set->levels[i].name.text);
        // Until the first repeat, both sets have the same positions.
        const int earlier = levels_add(&looks, (Span){(const char *)&look, sizeof look}, 1);
        if (earlier >= 0 && earlier < i)
            job_warn(
                fit->job,
                "column '%s' has the levels '%s' and '%s', which differ only in case, accents, "
                "punctuation or encoding; if they are one level, write them the same way",
                column, excerpt_of(set->levels[earlier].name).text,
                excerpt_of(set->levels[i].name).text);
        if (earlier != i)
            return;
    }
}

static void find_test_only(const Fit *fit, const LevelSet *train, const LevelSet *test,
                           Arena *arena, SourceColumn *source) {
    const Level *commonest = NULL;
    int64_t rows = 0;
    Names *unseen = &source->unseen;
    if (fit->options->purpose == ENCODE_FOR_MODEL)
        unseen->names = ARENA_ARRAY(arena, const char *, test->count);
    for (int i = 0; i < test->count; i++) {
        const Level *level = &test->levels[i];
        if (levels_find(train, level->name) >= 0)
            continue;
        source->test_only_levels++;
        if (unseen->names)
            unseen->names[unseen->count++] = arena_printf(arena, "%s", level->name.text);
        rows += level->count;
        commonest = !commonest || level->count > commonest->count ? level : commonest;
    }
    source->test_only_rate = rows > 0 ? (double)rows / (double)rows_of(fit, TEST) : 0;
    if (commonest)
        source->test_only_example = arena_printf(arena, "%s", excerpt_of(commonest->name).text);
}

static Status fit_category(const Fit *fit, int s, Arena *arena, SourceColumn *source) {
    const LevelSet none = {0};
    LevelSet *set = &fit->profiles[TRAIN].texts[fit->slots[s]];
    const LevelSet *test = fit->tables[TEST] ? &fit->profiles[TEST].texts[fit->slots[s]] : &none;
    if (test->is_full)
        return levels_check_limit(test, fit->tables[TEST]->path, source->name);
    int64_t present = 0;
    for (int i = 0; i < set->count; i++)
        present += set->levels[i].count;
    const int train_levels = set->count;
    const bool pools = fit->options->purpose == ENCODE_FOR_KERNEL;
    find_test_only(fit, set, test, arena, source);
    for (int i = 0; i < test->count; i++) {
        present += test->levels[i].count;
        if (pools)
            levels_add(set, test->levels[i].name, test->levels[i].count);
    }
    if (set->is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", source->name);
    TRY(levels_check_limit(set, fit->tables[TRAIN]->path, source->name));
    if (set->count > train_levels)
        levels_sort(set);
    warn_of_lookalikes(fit, set, source->name);
    choose_indicator(fit, present, source);
    return choose_levels(fit, set, arena, source);
}

static void choose_coded(Encoder *encoder) {
    int indicators[MANY_LEVELS] = {0}, most = FEW_LEVELS;
    SourceColumn *const end = encoder->sources + encoder->source_count;
    for (const SourceColumn *source = encoder->sources; source < end; source++)
        if (source->levels.count < MANY_LEVELS && source->rare.count == 0)
            indicators[source->levels.count] += source->levels.count;
    for (int levels = 1, used = 0; levels < MANY_LEVELS; levels++)
        if ((used += indicators[levels]) <= ROOM_FOR_INDICATORS && levels > most)
            most = levels;
    for (SourceColumn *source = encoder->sources; source < end; source++)
        source->is_coded = source->levels.count > most || source->rare.count > 0;
}

// Zero where the mean is near it; otherwise the mean with few digits, so that subtracting it
// leaves whole numbers whole.
static double round_centre(Moments m, double deviation) {
    if (fabs(m.mean) <= deviation)
        return 0;
    const double step = m.has_fraction ? fmin(exp2(floor(log2(deviation))), 1) : 1;
    return round(m.mean / step) * step;
}

static NumberScale scale_of(Moments m, const EncoderOptions *options) {
    if (m.count == 0)
        return number_scale_plain(0, 1);
    const bool for_kernel = options->purpose == ENCODE_FOR_KERNEL;
    const double range = m.high - m.low, variance = m.squares / (double)m.count;
    const double deviation = variance > 0 ? sqrt(variance) : range;
    if (options->scaling == SCALE_NONE)
        return number_scale_plain(!for_kernel ? 0
                                  : range > 0 ? round_centre(m, deviation)
                                              : m.low,
                                  1);
    const bool is_standard = m.has_third_value && options->scaling == SCALE_STANDARD;
    const double scale = is_standard ? deviation : range;
    return number_scale_plain(is_standard || (m.has_third_value && for_kernel) ? m.mean : m.low,
                              scale >= DBL_MIN ? scale : 1);
}

static float fill_of(Moments m, NumberScale scale, EncoderPurpose purpose) {
    return purpose == ENCODE_FOR_KERNEL ? (float)((m.mean - scale.centre) / scale.scale) : 0;
}

// Each table holds a constant, and one is the other as float32, or as float32's nine digits.
// Scaling by the range would turn that into a shift of every row.
static bool differ_by_rounding(Moments a, Moments b) {
    if (a.count == 0 || b.count == 0 || a.low != a.high || b.low != b.high || a.low == b.low ||
        fabs(a.low) > FLT_MAX || fabs(b.low) > FLT_MAX)
        return false;
    const double narrow = (float)a.low;
    return narrow == (float)b.low &&
           fmin(fabs(a.low - narrow), fabs(b.low - narrow)) <= 5e-9 * fabs(narrow);
}

static void fence_wild_values(const Fit *fit, int sides, int slot, Moments all,
                              SourceColumn *source) {
    Bulk bulk;
    if (!find_bulk(fit->profiles, sides, slot, all, &bulk))
        return;
    source->number = scale_of(bulk.moments, fit->options);
    source->fill = fill_of(bulk.moments, source->number, fit->options->purpose);
    number_scale_fence(&source->number, &bulk);
}

static Status scale_numbers(const Fit *fit, Encoder *encoder) {
    const bool pools = encoder->purpose == ENCODE_FOR_KERNEL && fit->tables[TEST];
    double darkest = 0, brightest = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        SourceColumn *source = &encoder->sources[s];
        if (source->type == COLUMN_TEXT)
            continue;
        const Moments train = fit->for_scaling[TRAIN][fit->slots[s]],
                      test = pools ? fit->for_scaling[TEST][fit->slots[s]] : (Moments){0};
        const Moments m = moments_pool(train, test);
        if (!isfinite(m.squares))
            return REFUSE("column '%s' reaches %g, which is too large to compute with; list that "
                          "value in --na if it means missing, or rescale the column",
                          source->name, -m.low > m.high ? m.low : m.high);
        source->literal = scale_of(m, fit->options);
        source->literal_fill = fill_of(m, source->literal, encoder->purpose);
        if (differ_by_rounding(train, test))
            source->literal.scale = fabs(m.mean), source->literal_fill = 0;
        source->number = source->literal, source->fill = source->literal_fill;
        if (may_fence(fit->options))
            fence_wild_values(fit, 1 + pools, fit->slots[s], m, source);
        darkest = fmin(darkest, m.low), brightest = fmax(brightest, m.high);
    }
    const bool rescales = encoder->scaling != SCALE_NONE && brightest - darkest >= DBL_MIN;
    for (int s = 0; s < encoder->source_count && encoder->purpose == ENCODE_PIXELS; s++) {
        SourceColumn *pixel = &encoder->sources[s];
        pixel->number = pixel->literal =
            rescales ? number_scale_plain(darkest, brightest - darkest) : number_scale_plain(0, 1);
    }
    return STATUS_OK;
}

// One warning for all columns, about the one that touches most rows.
static void warn_of_test_only_levels(const Job *job, const Encoder *encoder) {
    const SourceColumn *worst = encoder->sources;
    int columns = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        columns += source->test_only_levels > 0;
        worst = source->test_only_rate > worst->test_only_rate ? source : worst;
    }
    char others[64] = "";
    if (columns > 1)
        snprintf(others, sizeof others, ", as %s %d more column%s", columns > 2 ? "do" : "does",
                 columns - 1, columns > 2 ? "s" : "");
    if (columns > 0)
        job_note(job,
                 "column '%s' has %s level%s found only in the test table ('%s'%s; %.3g%% of its "
                 "rows)%s; %s",
                 worst->name, text_count(worst->test_only_levels).text,
                 worst->test_only_levels > 1 ? "s" : "", worst->test_only_example,
                 worst->test_only_levels > 1 ? ", ..." : "", 100 * worst->test_only_rate, others,
                 encoder->purpose == ENCODE_FOR_KERNEL
                     ? "such levels count as shift, which weights cannot correct"
                     : "the model takes such cells as missing");
}

// A table that we wrote keeps a level such as NA without being told to. The model must be told.
static void keep_levels_real(Encoder *encoder) {
    enum { USUAL_WORDS = 32 }; // more than there are
    const Names given = encoder->reading.real_words;
    Names words = {.names = ARENA_ARRAY(&encoder->arena, const char *, given.count + USUAL_WORDS)};
    if (!words.names)
        return;
    for (; words.count < given.count; words.count++)
        words.names[words.count] = given.names[words.count];
    for (int s = 0; s < encoder->source_count; s++) {
        const Names levels = encoder->sources[s].levels;
        const KnownColumn *known =
            reading_find(&encoder->reading, span_of(encoder->sources[s].name));
        for (int i = 0; i < levels.count && !(known && known->real_words); i++)
            if (usual_missing_word(span_of(levels.names[i])) >= 0 &&
                !is_listed(words, span_of(levels.names[i])))
                words.names[words.count++] = levels.names[i];
    }
    encoder->reading.real_words = words;
}

static Status record_reading(const Fit *fit, Encoder *encoder) {
    SCOPED_ARENA(scratch);
    const Table *train = fit->tables[TRAIN];
    const char *target = fit->options->target, *id = fit->options->id;
    int *columns = ARENA_ARRAY(&scratch, int, encoder->source_count + 1), count = 0;
    TRY(arena_status(&scratch));
    for (; count < encoder->source_count; count++)
        columns[count] = fit->selection.sources[count].columns[TRAIN];
    if (target && (columns[count] = table_find(train, target)) >= 0)
        count++;
    TRY(reading_record(train, columns, count, &encoder->arena, &encoder->reading));
    const int id_column = id ? table_find(train, id) : -1;
    if (id_column >= 0)
        encoder->reading.id = arena_printf(&encoder->arena, "%s", train->columns[id_column].name);
    keep_levels_real(encoder);
    return arena_status(&encoder->arena);
}

static Status build(const Fit *fit, Encoder *encoder) {
    *encoder = (Encoder){.purpose = fit->options->purpose,
                         .scaling = fit->options->scaling,
                         .source_count = fit->selection.count};
    Arena *arena = &encoder->arena;
    encoder->sources = ARENA_ARRAY(arena, SourceColumn, encoder->source_count);
    TRY(arena_status(arena));
    for (int s = 0; s < encoder->source_count; s++) {
        const Selected selected = fit->selection.sources[s];
        SourceColumn *source = &encoder->sources[s];
        source->name =
            arena_printf(arena, "%s", fit->tables[TRAIN]->columns[selected.columns[TRAIN]].name);
        source->type = selected.type;
        TRY(arena_status(arena));
        if (selected.type == COLUMN_TEXT)
            TRY(fit_category(fit, s, arena, source));
        else
            fit_number(fit, s, source);
    }
    if (encoder->purpose == ENCODE_FOR_KERNEL)
        choose_coded(encoder);
    TRY(record_reading(fit, encoder));
    warn_of_test_only_levels(fit->job, encoder);
    TRY(scale_numbers(fit, encoder));
    return encoder_lay_out(encoder);
}

Status encoder_fit(const Job *job, const Table *train, const Table *test,
                   const EncoderOptions *options, Encoder *encoder) {
    return encoder_fit_both(job, train, test, options, encoder, NULL);
}

Status encoder_fit_both(const Job *job, const Table *train, const Table *test,
                        const EncoderOptions *options, Encoder *encoder, Encoder *for_kernel) {
    SCOPED(fit_release) Fit fit = {.job = job, .options = options, .tables = {train, test}};
    TRY(comm_agree(job->comm,
                   select_columns(job, train, test, options, &fit.arena, &fit.selection)));
    TRY(profile_side(&fit, TRAIN));
    TRY(find_origins(&fit));
    if (test)
        TRY(profile_side(&fit, TEST));
    TRY(comm_agree(job->comm, build(&fit, encoder)));
    if (!for_kernel)
        return STATUS_OK;
    EncoderOptions of_kernel = *options;
    of_kernel.purpose = ENCODE_FOR_KERNEL;
    fit.options = &of_kernel;
    return comm_agree(job->comm, build(&fit, for_kernel));
}
