// Parts with different delimiters come from different programs, so the cells of one cannot settle
// the decimal mark or the date order of another.
#pragma once

#include "table/cells/evidence.h"

enum { DIALECTS = 5 };

// For each delimiter, a bit for each CellKind that a column holds. Starts zeroed.
typedef struct {
    unsigned kinds[DIALECTS];
} DialectKinds;

// Local.
void dialects_add(DialectKinds *column, char delimiter, const Evidence *evidence);

// Collective, once the types are decided; check the table's arena afterwards. Gives a problem to
// each column with cells that only another delimiter's parts would settle.
void dialects_check(Table *table, DialectKinds *columns);
