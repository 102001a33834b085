// A double cannot tell 2^62 from 2^62 + 100. So a scan may give such a column's differences from an
// origin, which it finds from the cells' text, since every format gives that with all its digits.
#pragma once

#include "table/scan.h"

// Collective, for a scan that has just begun. `origins` has a whole number for each of its numbers,
// and 0 for those to leave as they are; it may be NULL. No such column may be among its texts.
Status scan_count_from(Scan *scan, const double *origins);

// Local, before and after a chunk is read: the reader is asked for those columns' texts too.
void origins_trade(Scan *scan);

// Local, once the chunk is read and traded back.
void origins_subtract(Scan *scan);
