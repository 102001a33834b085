#include "encode/screening.h"

#include "encode/bookkeeping.h"
#include "encode/column_roles.h"
#include "encode/respell.h"
#include "text/time_text.h"

#include <stdio.h>

enum { MAX_NAMED = 6 };

static const struct {
    const char *key, *text;
} OMISSIONS[] = {
    [OMIT_ID] = {"id", "an id"},
    [OMIT_TIME] = {"time", "a time that differs between the tables"},
    [OMIT_LABEL] = {"label", "a label of the tables"},
    [OMIT_NEW_LEVELS] = {"new levels", "the tables share no level"},
    [OMIT_NEW_TIMES] = {"new times", "most test rows have a time that training lacks"},
    [OMIT_EMPTY_IN_TRAIN] = {"empty in train", "empty in the training table"},
    [OMIT_EMPTY_IN_TEST] = {"empty in test", "empty in the test table"},
};

const char *omission_key(Omission omission) {
    return OMISSIONS[omission].key;
}

const char *omission_text(Omission omission) {
    return OMISSIONS[omission].text;
}

static void note_omissions(const Job *job, const Screening *screening) {
    char list[MAX_NAMED * 160] = "";
    for (int i = 0; i < screening->omitted_count && i < MAX_NAMED; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%.64s' (%s)", i ? ", " : "",
                 screening->omitted[i].name, omission_text(screening->omitted[i].why));
    if (screening->omitted_count > MAX_NAMED)
        snprintf(list + strlen(list), sizeof list - strlen(list), " and %d more",
                 screening->omitted_count - MAX_NAMED);
    if (screening->omitted_count > 0)
        job_note(job, "left out of the features: %s; name a column in --keep to use it", list);
}

// One note for the sure ones, and a warning for the first that is only likely.
static void tell_of_fills(const Survey *survey) {
    const Selection selection = survey->selection;
    char list[MAX_NAMED * 160] = "";
    int columns = 0;
    bool has_warned = false;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++) {
        const FillValues *fills = s->type == COLUMN_TEXT ? NULL : survey->fills[s->slot];
        if (!fills || fills->count == 0)
            continue;
        const FillValue *fill = fills->of;
        for (const FillValue *other = fill; other < fills->of + fills->count; other++)
            fill = tallied_cells(other->found) > tallied_cells(fill->found) ? other : fill;
        char value[TIME_TEXT_SIZE];
        if (s->type == COLUMN_TIME)
            time_format(fill->found.value, value);
        else
            snprintf(value, sizeof value, "%.10g", fill->found.value);
        const bool has_blanks = survey_cells(survey, TRAIN, s) < survey_rows(survey, TRAIN);
        const bool is_guess =
            fill->found.cells[TRAIN] == 0 &&
            (fill->kind == FILL_ZERO || (fill->kind == FILL_LIKELY && !has_blanks));
        if (is_guess && !has_warned) {
            has_warned = true;
            job_warn(
                survey->job,
                "column '%s' holds %s only in the test table, apart from its other values, so it "
                "is read as missing; name the column in --keep if it is real",
                survey_name(survey, s), value);
        } else if (columns++ < MAX_NAMED) {
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s%s in '%.64s'",
                     list[0] ? ", " : "", value, fills->count > 1 ? " and the like" : "",
                     survey_name(survey, s));
        }
    }
    if (columns > 0)
        job_note(survey->job,
                 "read as missing, since they lie apart from their columns' other values: %s%s; "
                 "name a column in --keep if they are real",
                 list, columns > MAX_NAMED ? " and others" : "");
}

static void note_rounding(const Survey *survey) {
    const Selection selection = survey->selection;
    const Selected *first = NULL;
    int count = 0;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++)
        if (s->type != COLUMN_TEXT && survey->loses_digits[s->slot] && count++ == 0)
            first = s;
    if (first)
        job_note(
            survey->job,
            "column '%s'%s has fewer decimals in one table than in the other, so both are rounded "
            "to steps of %.2g",
            survey_name(survey, first), count > 1 ? ", among others," : "",
            1 / survey->cleanings[first->slot].steps);
}

static void note_origins(const Survey *survey) {
    const Selection selection = survey->selection;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++)
        if (s->type == COLUMN_NUMBER && survey->origins && survey->origins[s->slot] != 0)
            job_note(
                survey->job,
                "column '%s' has integers too long to compute with, so it is used and shown as "
                "their differences from %.0f",
                survey_name(survey, s), survey->origins[s->slot]);
}

static void find_worst_placeholder(const Survey *survey, Arena *arena, Screening *screening) {
    const Selection selection = survey->selection;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++) {
        const double share = s->is_kept ? 0 : find_placeholder(survey, s);
        screening->placeholder_count += share > 0;
        if (share > screening->placeholder_share) {
            screening->placeholder_share = share;
            screening->placeholder = arena_printf(arena, "%s", survey_name(survey, s));
        }
    }
}

// A column that has one value in the test table may have broken, whatever else it looks like.
static bool may_be_broken(const Survey *survey, const Selected *source, Omission why) {
    if (source->type == COLUMN_TIME || is_named_like_source(survey_name(survey, source)))
        return false;
    if (why == OMIT_LABEL || source->type == COLUMN_TEXT)
        return why == OMIT_LABEL;
    const Moments test = survey_moments(survey, TEST, source);
    return why == OMIT_TIME && test.low == test.high;
}

// If nothing else is left, they all stay, and the verdict says what they do.
static Status omit_columns(Survey *survey, Arena *arena, Screening *screening) {
    Selection *selection = &survey->selection;
    SCOPED_ARENA(scratch);
    Omission *omissions = ARENA_ARRAY(&scratch, Omission, selection->count);
    TRY(arena_status(&scratch));
    int count = 0;
    for (int s = 0; s < selection->count; s++) {
        const Selected *source = &selection->sources[s];
        const Omission why =
            source->is_kept || source->is_listed ? NOT_OMITTED : find_omission(survey, source);
        const bool is_bookkeeping =
            (why == OMIT_ID || why == OMIT_TIME || why == OMIT_LABEL) &&
            !(survey->options->seeks_breaks && may_be_broken(survey, source, why));
        omissions[s] = is_bookkeeping || !survey->options->seeks_shift ? why : NOT_OMITTED;
        count += omissions[s] != NOT_OMITTED;
    }
    if (count == selection->count)
        return STATUS_OK;
    screening->omitted = ARENA_ARRAY(arena, OmittedColumn, count);
    TRY(arena_status(arena));
    int kept = 0;
    for (int s = 0; s < selection->count; s++) {
        const Selected source = selection->sources[s];
        if (omissions[s] == NOT_OMITTED)
            selection->sources[kept++] = source;
        else
            screening->omitted[screening->omitted_count++] =
                (OmittedColumn){arena_printf(arena, "%s", survey_name(survey, &source)),
                                omissions[s], .repetition = find_repetition(survey, &source)};
    }
    selection->count = kept;
    return arena_status(arena);
}

Status screen_columns(Survey *survey, Arena *arena, Screening *screening) {
    const Selection selection = survey->selection;
    if (survey->options->purpose == ENCODE_PIXELS)
        return STATUS_OK;
    for (const Selected *s = selection.sources; s < selection.sources + selection.count; s++) {
        if (s->type == COLUMN_TEXT && !s->is_kept && !levels_are_ids(survey, s))
            TRY(respell_levels(survey->job, survey_name(survey, s), survey_levels(survey, TRAIN, s),
                               survey_levels(survey, TEST, s), &screening->has_respelled));
    }
    tell_of_fills(survey);
    TRY(omit_columns(survey, arena, screening));
    note_omissions(survey->job, screening);
    note_rounding(survey);
    note_origins(survey);
    find_worst_placeholder(survey, arena, screening);
    return arena_status(arena);
}
