#include "encode/encoder_layout.h"

#include "base/text.h"
#include "encode/bookkeeping.h"
#include "encode/screening.h"
#include "table/cells/cell.h"
#include "text/unicode.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// For a kernel, categories of few levels have indicators, and so do others while there is room.
enum { FEW_LEVELS = 8, MANY_LEVELS = 64, ROOM_FOR_INDICATORS = 384 };

static bool may_fence(const EncoderOptions *options) {
    return options->purpose != ENCODE_PIXELS && options->scaling != SCALE_NONE;
}

static void choose_indicator(const Survey *survey, int64_t present, SourceColumn *source) {
    const EncoderPurpose purpose = survey->options->purpose;
    source->has_missing = purpose == ENCODE_FOR_KERNEL &&
                          present < survey_rows(survey, TRAIN) + survey_rows(survey, TEST);
    source->indicator = purpose == ENCODE_FOR_MODEL || source->has_missing ? 0 : -1;
}

static void fit_number(const Survey *survey, const Selected *selected, Arena *arena,
                       SourceColumn *source) {
    const Moments both = moments_pool(survey_moments(survey, TRAIN, selected),
                                      survey_moments(survey, TEST, selected));
    source->origin = survey->origins ? survey->origins[selected->slot] : 0;
    source->min = both.count > 0 ? both.low : NAN;
    source->max = both.count > 0 ? both.high : NAN;
    choose_indicator(survey, both.count, source);
    const bool finds_codes =
        both.count > 0 && !selected->is_kept && survey->options->purpose != ENCODE_PIXELS;
    source->may_be_key = finds_codes && numbers_are_dealt_out(survey, selected);
    const double room = finds_codes ? code_distance(both.low, both.high) : INFINITY;
    source->usual[0] = both.low - room, source->usual[1] = both.high + room;
    Cleaning *cleaning = &source->cleaning;
    *cleaning = survey->cleanings[selected->slot];
    double *fills =
        cleaning->fill_count > 0 ? ARENA_ARRAY(arena, double, cleaning->fill_count) : NULL;
    cleaning->fills =
        fills ? memcpy(fills, cleaning->fills, cleaning->fill_count * sizeof *fills) : NULL;
}

static int compare_frequency(const void *a, const void *b, void *levels) {
    const int first = *(const int *)a, second = *(const int *)b;
    const int64_t x = ((const Level *)levels)[first].count,
                  y = ((const Level *)levels)[second].count;
    return x != y ? (x < y) - (x > y) : first - second;
}

// Past the cap, the commonest levels keep a feature each, unless they occur only once.
static Status choose_levels(const Survey *survey, const LevelSet *set, Arena *arena,
                            SourceColumn *source) {
    SCOPED_ARENA(scratch);
    int *order = ARENA_ARRAY(&scratch, int, set->count);
    bool *is_rare = ARENA_ARRAY(&scratch, bool, set->count);
    source->levels.names = ARENA_ARRAY(arena, const char *, set->count);
    source->rare.names = ARENA_ARRAY(arena, const char *, set->count);
    TRY(arenas_status(&scratch, arena));
    const int max =
        survey->options->max_levels ? survey->options->max_levels : ENCODER_DEFAULT_LEVELS;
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
    if (source->rare.count > 0)
        job_note(survey->job,
                 "column '%s' has %s levels; the %s rarest, %.1f%% of its cells, share one feature "
                 "(see --max-levels)%s",
                 source->name, text_count(set->count).text, text_count(source->rare.count).text,
                 100 * (double)rare_cells / (double)cells,
                 survey->options->purpose == ENCODE_FOR_KERNEL ? ", except in kmm's learned kernel"
                                                               : "");
    return arena_status(arena);
}

static void find_test_only(const Survey *survey, const LevelSet *train, const LevelSet *test,
                           Arena *arena, SourceColumn *source) {
    const Level *commonest = NULL;
    int64_t rows = 0;
    Names *unseen = &source->unseen;
    if (survey->options->purpose == ENCODE_FOR_MODEL)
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
    source->test_only_rate = rows > 0 ? (double)rows / (double)survey_rows(survey, TEST) : 0;
    if (commonest)
        source->test_only_example = arena_printf(arena, "%s", excerpt_of(commonest->name).text);
}

static Status fit_category(const Survey *survey, const Selected *selected, Arena *arena,
                           SourceColumn *source) {
    const LevelSet none = {0};
    LevelSet *set = survey_levels(survey, TRAIN, selected);
    const LevelSet *test = survey->tables[TEST] ? survey_levels(survey, TEST, selected) : &none;
    if (test->is_full)
        return levels_check_limit(test, survey->tables[TEST]->path, source->name);
    int64_t present = 0;
    for (int i = 0; i < set->count; i++)
        present += set->levels[i].count;
    const int train_levels = set->count;
    const bool pools = survey->options->purpose == ENCODE_FOR_KERNEL;
    find_test_only(survey, set, test, arena, source);
    for (int i = 0; i < test->count; i++) {
        present += test->levels[i].count;
        if (pools)
            levels_add(set, test->levels[i].name, test->levels[i].count);
    }
    if (set->is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", source->name);
    TRY(levels_check_limit(set, survey->tables[TRAIN]->path, source->name));
    if (set->count > train_levels)
        levels_sort(set);
    choose_indicator(survey, present, source);
    return choose_levels(survey, set, arena, source);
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

static void fence_wild_values(const Survey *survey, const Selected *selected, bool pools,
                              Moments all, SourceColumn *source) {
    Bulk bulk;
    const Sketch columns[] = {survey_sketch(survey, TRAIN, selected),
                              pools ? survey_sketch(survey, TEST, selected) : (Sketch){0}};
    if (!find_bulk(columns, all, &bulk))
        return;
    source->number = scale_of(bulk.moments, survey->options);
    source->fill = fill_of(bulk.moments, source->number, survey->options->purpose);
    number_scale_fence(&source->number, &bulk);
}

static Status scale_numbers(const Survey *survey, Encoder *encoder) {
    const bool pools = encoder->purpose == ENCODE_FOR_KERNEL && survey->tables[TEST];
    double darkest = 0, brightest = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        SourceColumn *source = &encoder->sources[s];
        if (source->type == COLUMN_TEXT)
            continue;
        const Selected *selected = &survey->selection.sources[s];
        const Moments train = survey->for_scaling[TRAIN][selected->slot],
                      test = pools ? survey->for_scaling[TEST][selected->slot] : (Moments){0};
        const Moments m = moments_pool(train, test);
        if (!isfinite(m.squares))
            return REFUSE("column '%s' reaches %g, which is too large to compute with; list that "
                          "value in --na if it means missing, or rescale the column",
                          source->name, -m.low > m.high ? m.low : m.high);
        source->literal = scale_of(m, survey->options);
        source->literal_fill = fill_of(m, source->literal, encoder->purpose);
        if (differ_by_rounding(train, test))
            source->literal.scale = fabs(m.mean), source->literal_fill = 0;
        source->number = source->literal, source->fill = source->literal_fill;
        if (may_fence(survey->options))
            fence_wild_values(survey, selected, pools, m, source);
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

static Status record_reading(const Survey *survey, Encoder *encoder) {
    SCOPED_ARENA(scratch);
    const Table *train = survey->tables[TRAIN];
    const char *target = survey->options->target, *id = survey->options->id;
    int *columns = ARENA_ARRAY(&scratch, int, encoder->source_count + 1), count = 0;
    TRY(arena_status(&scratch));
    for (; count < encoder->source_count; count++)
        columns[count] = survey->selection.sources[count].columns[TRAIN];
    if (target && (columns[count] = table_find(train, target)) >= 0)
        count++;
    TRY(reading_record(train, columns, count, &encoder->arena, &encoder->reading));
    const int id_column = id ? table_find(train, id) : -1;
    if (id_column >= 0)
        encoder->reading.id = arena_printf(&encoder->arena, "%s", train->columns[id_column].name);
    keep_levels_real(encoder);
    return arena_status(&encoder->arena);
}

static Status build(const Survey *survey, Encoder *encoder) {
    encoder->purpose = survey->options->purpose;
    encoder->scaling = survey->options->scaling;
    encoder->source_count = survey->selection.count;
    Arena *arena = &encoder->arena;
    encoder->sources = ARENA_ARRAY(arena, SourceColumn, encoder->source_count);
    TRY(arena_status(arena));
    for (int s = 0; s < encoder->source_count; s++) {
        const Selected selected = survey->selection.sources[s];
        SourceColumn *source = &encoder->sources[s];
        source->name =
            arena_printf(arena, "%s", survey->tables[TRAIN]->columns[selected.columns[TRAIN]].name);
        source->type = selected.type;
        source->is_kept = selected.is_kept;
        TRY(arena_status(arena));
        if (selected.type == COLUMN_TEXT)
            TRY(fit_category(survey, &selected, arena, source));
        else
            fit_number(survey, &selected, arena, source);
    }
    if (encoder->purpose == ENCODE_FOR_KERNEL)
        choose_coded(encoder);
    TRY(record_reading(survey, encoder));
    warn_of_test_only_levels(survey->job, encoder);
    TRY(scale_numbers(survey, encoder));
    return encoder_lay_out(encoder);
}

Status encoder_fit(const Job *job, const Table *train, const Table *test,
                   const EncoderOptions *options, Encoder *encoder) {
    return encoder_fit_both(job, train, test, options, encoder, NULL);
}

Status encoder_fit_both(const Job *job, const Table *train, const Table *test,
                        const EncoderOptions *options, Encoder *encoder, Encoder *for_kernel) {
    SCOPED(survey_release)
    Survey survey = {.job = job, .options = options, .tables = {train, test}};
    TRY(comm_agree(job->comm,
                   select_columns(job, train, test, options, &survey.arena, &survey.selection)));
    TRY(survey_tables(&survey));
    *encoder = (Encoder){0};
    TRY(comm_agree(job->comm, screen_columns(&survey, &encoder->arena, &encoder->screening)));
    TRY(comm_agree(job->comm, build(&survey, encoder)));
    if (!for_kernel)
        return STATUS_OK;
    *for_kernel = (Encoder){0};
    EncoderOptions of_kernel = *options;
    of_kernel.purpose = ENCODE_FOR_KERNEL;
    survey.options = &of_kernel;
    return comm_agree(job->comm, build(&survey, for_kernel));
}
