// From a table's columns to a float32 matrix. The result is the same, bit for bit, on any number
// of ranks. Functions that take a Table are collective.
#pragma once

#include "job/job.h"
#include "table/reading.h"

enum { ENCODER_DEFAULT_LEVELS = 100, ENCODER_MAX_FEATURES = 1000000 };

typedef enum {
    // Statistics and levels of both tables pooled. A missing number becomes the mean, and only a
    // column with missing cells has an indicator. Numbers are centred under every scaling.
    ENCODE_FOR_KERNEL,
    // Statistics and levels of the training table. A missing cell or unseen level gives zeros,
    // and every column has an indicator.
    ENCODE_FOR_MODEL,
    // One offset and scale for all columns, taking the training values into [0, 1]. There are no
    // indicators: a missing pixel stays NaN.
    ENCODE_PIXELS,
} EncoderPurpose;

typedef enum { SCALE_STANDARD, SCALE_MINMAX, SCALE_NONE } Scaling;

// The weights of one table's rows. Zeroed, they are equal.
typedef struct {
    const char *column;   // never a feature, in either table; NULL if they came from elsewhere
    const double *values; // these two as in RowMatrix
    int64_t counted_rows;
} RowWeights;

// Zeroed, every column but an index is a feature.
typedef struct {
    EncoderPurpose purpose;
    Scaling scaling;
    int max_levels; // features of one column; 0 is ENCODER_DEFAULT_LEVELS
    Names columns, drop, categorical;
    Names set_aside;         // like the next two
    const char *target, *id; // never features; they may be NULL, or absent from a table
    RowWeights weights[2];   // of the training and the test rows, for the numbers' scaling
} EncoderOptions;

typedef enum { FEATURE_NUMBER, FEATURE_LEVEL, FEATURE_RARE_LEVELS, FEATURE_MISSING } FeatureKind;

// A column of the matrix: original = offset + scale × encoded.
typedef struct {
    const char *name; // "age", "city=Oslo", "city=(rare)", "age (missing)"
    FeatureKind kind;
    int source;
    const char *level; // for FEATURE_LEVEL
    double offset, scale;
    float fill; // what a missing cell is encoded as
} Feature;

// A column of the table.
typedef struct {
    const char *name;
    ColumnType type; // COLUMN_TEXT for categories of any kind
    int first_feature, feature_count;
    int indicator;      // the feature that is 1 where it is missing, or -1
    double min, max;    // of a number, over the tables that were fitted; NaN if unknown
    Names levels, rare; // a feature each, and those that share the last one

    // Found by encoder_fit, and not stored.
    int test_only_levels;
    double test_only_rate; // the share of test rows that have them
    const char *test_only_example;
} SourceColumn;

// Declare as `SCOPED(encoder_release) Encoder encoder = {0};`.
typedef struct {
    EncoderPurpose purpose;
    Scaling scaling;
    int source_count;
    SourceColumn *sources; // in the training table's order
    // Features [0, value_count) are the sources' values, in order; the indicators follow, in order.
    int feature_count, value_count;
    Feature *features;
    Reading reading; // of the sources and the target, for opening a table of new rows
    Arena arena;
} Encoder;

// Chooses and matches the columns, reads both tables once, and warns through the job about ids,
// pooled levels and test-only levels. `test` may be NULL.
Status encoder_fit(const Job *job, const Table *train, const Table *test,
                   const EncoderOptions *options, Encoder *encoder);

// Local. The rows and widths of a table's matrix, without its arrays.
RowMatrix encoder_shape(const Encoder *encoder, const Table *table);

// Finds the sources by name, ignoring other columns. The matrix is allocated in `arena`, and in the
// job's spool file if it has one.
Status encoder_apply(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                     RowMatrix *matrix);

// The same for a table that encoder_fit never saw. Warns about unseen levels and empty columns.
Status encoder_apply_to_new_rows(const Job *job, const Encoder *encoder, const Table *table,
                                 Arena *arena, RowMatrix *matrix);

// Local. NULL when memory runs out. The caller owns the result.
json_t *encoder_to_json(const Encoder *encoder);

// Local. Refuses anything that encoder_to_json could not have written, naming `path`.
Status encoder_from_json(const json_t *json, const char *path, Encoder *encoder);

void encoder_release(Encoder *encoder);

const char *scaling_name(Scaling scaling);
