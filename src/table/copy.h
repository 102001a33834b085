// Scans for columns that are written out again, which must keep their values and, in Parquet, their
// types. `path` is that of the output.
#pragma once

#include "table/scan.h"

// Whether the format records each column's type.
bool copy_is_typed(const char *path);

// Collective. Every column, in the form that loses nothing there.
Status scan_begin_copy(const Table *table, const char *path, Scan *scan);

// Collective. The texts of one column, whatever --na says of them.
Status scan_begin_key(const Table *table, int column, const char *path, Scan *scan);

// A time's text as a count of 10^-places seconds, or of days if `places` is negative.
int64_t copy_ticks(const Column *column, const char *text, int places);

// Whether a key that we wrote is the same time, duration or boolean as another that is spelled
// otherwise.
bool copy_is_same_value(const Column *column, const char *text, const Column *other,
                        const char *other_text);
