// Empty rows are left out as they are found. Once the whole table is open, those that turn out to
// be real rows with nothing measured are taken back. Functions are collective.
#pragma once

#include "table/table.h"

// Judges by the table alone.
Status table_judge_empty_rows(Table *table);

// Judges each by the other's rows without features. Columns in `no_features` do not count, and a
// name there may be NULL.
Status table_pair_empty_rows(Table *train, Table *test, Names no_features);
