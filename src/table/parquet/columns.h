// The types of the columns that are written to Parquet, and their cells in those types.
#pragma once

#include "table/arrow/cells.h"
#include "table/parquet/module.h"
#include "table/writer.h"

// How one column's cells are converted.
typedef struct {
    ArrowType type;
    bool is_stored;              // its texts are those of CopyMode.is_typed
    int64_t multiplier, divisor; // of such integers, where Parquet lacks their unit
} CellConversion;

// Check arena_status afterwards.
ParquetColumn parquet_describe(const OutputColumn *column, int place, Arena *arena,
                               CellConversion *conversion);

// The metadata from which pandas restores its index and its own types, or NULL if there are none.
const char *parquet_pandas_metadata(const TablePlan *plan, const ParquetColumn *columns,
                                    Arena *arena);

typedef struct {
    bool is_present[SCAN_BLOCK_ROWS];
    double numbers[SCAN_BLOCK_ROWS];
    int64_t integers[SCAN_BLOCK_ROWS];
    ParquetBytes bytes[SCAN_BLOCK_ROWS];
} CellRoom;

// Up to SCAN_BLOCK_ROWS cells, in `room` and `arena`. Check arena_status afterwards.
ParquetCells parquet_convert(const OutputColumn *column, const CellConversion *conversion,
                             Cells cells, int count, CellRoom *room, Arena *arena);
