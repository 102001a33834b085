// Test rows where the training table has none, which no weights can make up for.
#pragma once

#include "judge/column_shifts.h"
#include "mmd/encoded_pair.h"

// Shares of the test table.
typedef struct {
    double share_unsupported;   // by any sign
    double share_outside;       // beyond the training range of the worst column
    double share_remote;        // far from every training row but close to other test rows
    const SourceColumn *column; // the one that explains most, or NULL if remoteness does
    Sign sign;
} Support;

// Collective. Rows are remote as the kernel sees them. `is_unsupported` is as column_shifts_measure
// has filled it.
Status support_measure(Comm comm, const EncodedPair *pair, const Bandwidths *bandwidths,
                       const PairSample *sample, const ColumnShifts *columns,
                       const bool *is_unsupported, Support *support);
