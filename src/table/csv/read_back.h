// Whether a CSV file that we write is read back as the same table, without flags.
#pragma once

#include "table/writer.h"

// Local. Notes the cells that would be taken for missing ones.
void read_back_note(TableWriter *writer, int64_t count, const Cells *cells);

// Collective, once the file is whole. Warns with the flags that are needed.
void read_back_warn(const TableWriter *writer);
