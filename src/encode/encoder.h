// What is known of a table's typed columns, and how they become a method's features. It is the
// same, bit for bit, on any number of ranks. Functions that take a Table are collective.
#pragma once

#include "encode/cleaning.h"
#include "encode/number_scale.h"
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
    // indicators: a missing pixel is black.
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
    Names keep;              // taken as they are: never left out, cleaned or respelled
    Names set_aside;         // like the next two
    const char *target, *id; // never features; they may be NULL, or absent from a table
    const char *cluster;     // likewise
    RowWeights weights[2];   // of the training and the test rows, for the numbers' scaling
    bool needs_true_means;   // so that even a doubtful code is no number
    bool seeks_shift;        // a column that is empty in one table, or shares no level, stays
    bool seeks_breaks;       // so does one that has merely stuck, or gone from one value to another
    bool masks_empty_columns; // one that is empty in the test table stays, for masks to hide
} EncoderOptions;

typedef enum { FEATURE_NUMBER, FEATURE_LEVEL, FEATURE_MISSING, FEATURE_CODE } FeatureKind;

// A column of the dense rows.
typedef struct {
    FeatureKind kind;
    int source;
} Feature;

// A column of the table.
typedef struct {
    const char *name;
    ColumnType type; // COLUMN_TEXT for categories of any kind
    int first_feature, feature_count;
    int indicator;   // the feature that is 1 where it is missing, or -1
    double origin;   // subtracted from long integers as they are read, and so from all below; or 0
    double min, max; // of a number, over the tables that were fitted; NaN if unknown

    Cleaning cleaning;
    double usual[2]; // outside these, a number of a new row is missing if it looks like a code

    // A number, and what stands in its feature where it is missing. The second pair is --scale to
    // the letter, for matching plain means, and differs only where the first has fences.
    NumberScale number, literal;
    float fill, literal_fill;

    Names levels, rare; // a feature each, and those that share the last one
    // For a kernel, a category of many levels is instead one feature, its feature_level. Kernels
    // only ask whether two are equal, which gives the distance that indicators would.
    bool is_coded;

    // Found by encoder_fit, and not stored.
    bool is_kept;     // by --keep
    bool has_missing; // in a table that a kernel was fitted to
    bool may_be_key;  // its whole numbers seem to be dealt out between the tables
    int test_only_levels;
    Names unseen;          // by a model: the levels that only the test table has
    double test_only_rate; // the share of test rows that have them
    const char *test_only_example;
} SourceColumn;

static inline int known_levels(const SourceColumn *source) {
    return source->levels.count + source->rare.count;
}

// The codes that a frame's cells may hold.
static inline int level_count(const SourceColumn *source) {
    return known_levels(source) + source->unseen.count;
}

static inline const char *level_of_code(const SourceColumn *source, int code) {
    return code < source->levels.count   ? source->levels.names[code]
           : code < known_levels(source) ? source->rare.names[code - source->levels.count]
                                         : source->unseen.names[code - known_levels(source)];
}

// A cell's level as the features have it: the rare ones are one, and missing or unseen is -1.
static inline int feature_level(const SourceColumn *source, float cell) {
    return cell < (float)known_levels(source) ? (int)min_i64((int)cell, source->levels.count) : -1;
}

// Why a column is no feature, although the options make it one.
typedef enum {
    NOT_OMITTED,
    OMIT_ID,
    OMIT_TIME,
    OMIT_LABEL,
    OMIT_NEW_LEVELS, // these two may matter, so the verdict asks
    OMIT_NEW_TIMES,
    OMIT_EMPTY_IN_TRAIN,
    OMIT_EMPTY_IN_TEST,
} Omission;

const char *omission_key(Omission omission);
const char *omission_text(Omission omission);

// Within a table, as far as the survey can tell.
typedef enum { VALUES_MAY_REPEAT, VALUES_REPEAT, VALUES_DIFFER } Repetition;

typedef struct {
    const char *name;
    Omission why;
    Repetition repetition;
    bool is_rehearsed; // a model was judged on rows that have new values of it too
} OmittedColumn;

// What encoder_fit found of the columns as a whole. It is not stored.
typedef struct {
    int omitted_count;
    OmittedColumn *omitted;
    bool has_respelled;
    // Columns that have one value in all test rows, and the one in which most training rows differ.
    int placeholder_count;
    const char *placeholder;
    double placeholder_share;
} Screening;

// Declare as `SCOPED(encoder_release) Encoder encoder = {0};`.
typedef struct {
    EncoderPurpose purpose;
    Scaling scaling;
    int source_count;
    SourceColumn *sources; // in the training table's order
    int category_count;
    // The sources' values come first, in order, then the indicators, and then the coded categories.
    int feature_count, coded_count;
    Feature *features;
    Reading reading; // of the sources and the target, for opening a table of new rows
    Screening screening;
    Arena arena;
} Encoder;

// Chooses and matches the columns, reads both tables, and tells the job what it leaves out,
// cleans and pools. `test` may be NULL.
Status encoder_fit(const Job *job, const Table *train, const Table *test,
                   const EncoderOptions *options, Encoder *encoder);

// The same, with a second encoder of the same columns, for a kernel, from the one reading. The
// first is then not for pixels.
Status encoder_fit_both(const Job *job, const Table *train, const Table *test,
                        const EncoderOptions *options, Encoder *encoder, Encoder *for_kernel);

// Local. Whether the frames are other than the chosen columns under --scale, cell for cell.
bool encoder_alters_cells(const Encoder *encoder);

// Local. The features, with a coded category counted as the indicators that it stands for.
int encoder_level_features(const Encoder *encoder);

// Local. The encoder with an indicator for every level, which suits the same frames. It borrows the
// names.
Status encoder_without_codes(const Encoder *encoder, Encoder *plain);

// Local. The encoder of frames that lack one column, or with -1 none. It borrows the names.
Status encoder_without_source(const Encoder *encoder, int left_out, Encoder *rest);

// Local. NULL when memory runs out. The caller owns the result.
json_t *encoder_to_json(const Encoder *encoder);

// Local. Refuses anything that encoder_to_json could not have written, naming `path`.
Status encoder_from_json(const json_t *json, const char *path, Encoder *encoder);

void encoder_release(Encoder *encoder);
