// The lines of a --margins file, which every rank holds whole.
#pragma once

#include "commands/shared/inputs.h"

typedef struct {
    const char *column; // as the training table names it
    const char *level;  // NULL for a mean
    double value;
    bool is_like_total; // by its label, or its lack of a level
    bool is_total;      // of its column, unless the training table has such a level
} MarginLine;

typedef struct {
    const char *path;
    int count;
    MarginLine *lines;
} MarginFile;

// Allows for the rounding of published figures.
static inline bool margins_are_close(double a, double b) {
    return fabs(a - b) <= 0.015 * fmax(a, b);
}

// Collective. Lines about a column that --columns or --drop leaves out are passed over.
Status margin_file_read(Job *job, const InputArguments *arguments, const char *path,
                        const Table *train, Arena *arena, MarginFile *file);

// From the counts, percentages or shares that a file lists for a category to a share for each of
// its levels.
typedef struct {
    const char *column;
    Names levels;       // of the training table
    const double *held; // [levels.count] the weight of the training rows that have each
    double *shares;     // [levels.count] NaN for a level that the file does not list
    double total;       // what the listed values are parts of; 0 until that is known
} CategoryMargin;

// Local. Fills the shares of every category. Those of the listed levels add up to 1, or to less
// where the training table has other levels. Refuses margins that contradict each other or the
// table.
Status margin_shares_find(const MarginFile *file, CategoryMargin *categories, int count);

// Local. The units that those margins count, or 0 if they are shares or percentages.
double margins_population(const CategoryMargin *categories, int count);
