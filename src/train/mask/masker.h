// Maskers choose which cells of a training row to hide, so that it looks like a test row.
#pragma once

#include "kernel/kernel.h"
#include "train/data.h"
#include "train/learner.h"
#include "train/mask/pattern.h"

typedef enum {
    MASKER_LEARNED, // a network that minimises MMD² to the test rows
    MASKER_RANDOM,  // each cell alone, at the rate that gives its column the test table's
    MASKER_SAMPLED, // the missing cells of a random test row
    MASKER_ERASE,   // a random rectangle of an image
    MASKER_PATTERN, // trees that give the test rows' patterns; see pattern.h
    MASKER_KINDS
} MaskerKind;

#define MASKER_NAMES "learned|random|sampled|erase|pattern"

enum { NO_GROUPS = -1 };

typedef struct {
    MaskerKind kind;
    int column_count; // that may be hidden; with none, there is no masker
    int *columns;
    int group_column; // sampled: the test row comes from the same level of this one

    Patterns patterns; // pattern: its columns are `columns`

    double erased_area[2]; // erase: the least and the largest share of the image

    // Learned. Its network has one output for each of `columns`, to which is added the logit of the
    // random masker's rate, kept at least min_rate from 0 and 1. So 0.5 adds nothing.
    LearnerPlan learner;
    double min_rate;
    double first_temperature, last_temperature;
    Bandwidths bandwidths;
    // It learns alone for solo_steps, and goes on beside the predictor until `steps`.
    int64_t steps, solo_steps, solo_batch, solo_test_batch;
} MaskerPlan;

typedef struct Masker Masker;

// What each kind supplies. Both are collective.
typedef struct {
    // Sets masker->state. May be NULL.
    Status (*prepare)(Masker *masker, Arena *arena);
    // Fills masker->hidden with 0 and 1. Row i takes its randomness from stream rows.first + i.
    Status (*draw)(Masker *masker, RandomKey key, const Batch *batch);
} MaskerType;

extern const MaskerType learned_masker, random_masker, sampled_masker, erasing_masker,
    pattern_masker;

struct Masker {
    Comm comm;
    const MaskerPlan *plan;
    const TrainingData *data;
    int64_t max_train, max_test; // global rows in a batch
    int64_t max_rows;            // of a batch on a rank, the same on every rank
    int64_t max_drawn;           // in a draw, at least max_rows
    float *hidden;               // [max_drawn][plan->column_count]
    void *state;
};

// Collective. The arena owns the buffers.
Status masker_create(Comm comm, Arena *arena, const MaskerPlan *plan, const TrainingData *data,
                     int64_t max_train, int64_t max_test, Masker *masker);

// Collective. The mask lasts until the masker's next call.
Status masker_draw(Masker *masker, RandomKey key, const Batch *batch, Mask *mask);

// Local. Room for a bool for each of the plan's columns in so many rows, in the file if there is
// one. Check arena_status afterwards.
Spool *masker_hidden_cells(const Masker *masker, SpoolFile *file, int64_t rows, Arena *arena);

// Collective. Masks this rank's rows of a table, and fills `hidden`. Adds to counts[c] this rank's
// rows in which the layout's column c is then missing. Either may be NULL.
Status masker_cover(Masker *masker, RandomKey key, const Examples *examples, Spool *hidden,
                    double *counts);

// Collective. Masks this rank's rows of a sample, by making cells missing in `cells`: the same
// rows, which may be the sample's own.
Status masker_blank(Masker *masker, RandomKey key, const Examples *sample, float *cells);

typedef struct {
    const char *column;
    double train, masked, test;
} MissingRate;

typedef struct {
    int count;
    MissingRate *of;     // the columns that have missing cells
    MissingRate overall; // the mean over all columns
} MissingRates;

// Collective. From masker_cover's counts, of `rows` rows over all ranks. The arena owns the list.
Status masker_missing_rates(const Masker *masker, double *counts, int64_t rows, Arena *arena,
                            MissingRates *rates);

// The rate at which to hide known cells, to take a column from one missing rate to another.
static inline double hiding_rate(double had, double wanted) {
    return wanted > had ? (wanted - had) / (1 - had) : 0;
}

static inline double masker_needed_rate(const TrainingData *data, int column) {
    return hiding_rate(data->train_missing[column], data->test_missing[column]);
}

static inline bool masker_learns(const MaskerPlan *plan) {
    return plan->column_count > 0 && plan->kind == MASKER_LEARNED;
}
