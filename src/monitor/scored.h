// Rows with a model's scores and perhaps their labels, and the outcomes on which its metrics rest.
#pragma once

#include "comm/partition.h"

enum { MAX_SCORED_CLASSES = 100 };

// A regression's outcomes, in its unit. Classes have one for each score: whether it is the label.
enum { OUTCOME_SQUARED_ERROR, OUTCOME_ABSOLUTE_ERROR, OUTCOME_ERROR, ERROR_OUTCOMES };

typedef struct {
    int classes;      // 0 for regression
    double threshold; // of two classes, from which the score predicts the second
    double unit;      // of a regression: the size of its errors
} Scoring;

// Two classes have one score, which is that of the second.
static inline int score_count(const Scoring *scoring) {
    return scoring->classes > 2 ? scoring->classes : 1;
}

static inline int outcome_count(const Scoring *scoring) {
    return scoring->classes > 0 ? score_count(scoring) : ERROR_OUTCOMES;
}

typedef struct {
    const Scoring *scoring;
    RowMatrix cells;
    // [rows][score_count + 1] The scores, and then the number or the class. A row without scores
    // has NaN throughout.
    const double *values;
    const int *windows; // of a whole table: each row's, or -1
    bool is_reference;
} ScoredTable;

static inline const double *scores_of(const ScoredTable *table, int64_t row) {
    return table->values + row * (score_count(table->scoring) + 1);
}

static inline double label_of(const ScoredTable *table, int64_t row) {
    return scores_of(table, row)[score_count(table->scoring)];
}

// NaN without a label.
static inline double outcome_of(const ScoredTable *table, int64_t row, int outcome) {
    const Scoring *scoring = table->scoring;
    const double label = label_of(table, row);
    if (isnan(label))
        return NAN;
    if (scoring->classes > 0)
        return label == (scoring->classes == 2 ? 1 : outcome);
    const double error = clip((label - *scores_of(table, row)) / scoring->unit, -1e15, 1e15);
    return outcome == OUTCOME_SQUARED_ERROR    ? square(error)
           : outcome == OUTCOME_ABSOLUTE_ERROR ? fabs(error)
                                               : error;
}
