// Gives each value of a category one spelling.
#pragma once

#include "job/job.h"
#include "table/cells/levels.h"

// Local. Rewrites the levels of a column in the training and the test table, of which the second
// may be NULL, and notes an example. Afterwards spellings_find gives a dropped spelling's level.
Status respell_levels(const Job *job, const char *column, LevelSet *train, LevelSet *test,
                      bool *has_changed);

// Collective. As table_read_categories, with one spelling for each value unless the column is kept.
Status read_respelled_categories(const Job *job, const Table *table, int column, Arena *arena,
                                 Categories *categories);

// Collective. From now on, a column of text is one of booleans if all its cells say yes or no.
Status read_words_as_booleans(const Job *job, const Table *table, int column);
