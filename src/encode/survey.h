// What the chosen columns of two tables hold, once their numbers are cleaned.
#pragma once

#include "encode/profile.h"
#include "encode/selection.h"

enum { TRAIN, TEST };

// Declare as `SCOPED(survey_release) Survey survey = {.job = ..., .options = ..., .tables = ...};`.
typedef struct {
    const Job *job;
    const EncoderOptions *options;
    const Table *tables[2]; // the second is NULL without a test table
    Selection selection;
    Profile of_texts[2], of_numbers[2]; // the second is used only if a table was read again
    Moments *numbers[2];
    Sketch sketches[2];
    Moments *for_scaling[2]; // the numbers, under the rows' weights
    double *origins;         // for each number, or NULL if none needs one
    Cleaning *cleanings;     // for each number
    bool *loses_digits;      // for each number: its rounding is more than slight
    FillValues **fills;      // for each number, or NULL if it has none
    Arena arena;
} Survey;

// Collective. Reads each table once, and again only if its numbers need cleaning.
Status survey_tables(Survey *survey);

void survey_release(Survey *survey);

// The rest are local. Without a test table, it has no rows and no cells.

static inline int64_t survey_rows(const Survey *survey, int side) {
    return survey->tables[side] ? survey->tables[side]->rows.total : 0;
}

static inline const char *survey_name(const Survey *survey, const Selected *source) {
    return survey->tables[TRAIN]->columns[source->columns[TRAIN]].name;
}

static inline Moments survey_moments(const Survey *survey, int side, const Selected *source) {
    return survey->tables[side] ? survey->numbers[side][source->slot] : (Moments){0};
}

static inline Sketch survey_sketch(const Survey *survey, int side, const Selected *source) {
    return survey->sketches[side].width > 0 ? sketch_column(&survey->sketches[side], source->slot)
                                            : (Sketch){0};
}

// NULL without a test table.
static inline LevelSet *survey_levels(const Survey *survey, int side, const Selected *source) {
    return survey->tables[side] ? &survey->of_texts[side].texts[source->slot] : NULL;
}

// Those that are not missing.
static inline int64_t survey_cells(const Survey *survey, int side, const Selected *source) {
    return !survey->tables[side]         ? 0
           : source->type == COLUMN_TEXT ? survey->of_texts[side].text_cells[source->slot]
                                         : survey_moments(survey, side, source).count;
}
