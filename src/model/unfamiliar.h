// Rows that lie outside what a model has seen.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// What a model keeps of the rows that it learned from, beside their ranges. Zeroed, nothing.
typedef struct {
    int64_t rows;
    float *missing; // [column_count] each column's share of missing cells, after masking
} SeenRows;

typedef struct {
    int64_t rows;       // that have a number beyond its training range, or a cell in a gap
    int64_t *of_column; // [column_count]
} OutsideRows;

typedef void Teller(const Job *job, const char *format, ...) PRINTF_LIKE(2);

// Collective. Tells, by job_warn or job_note, of a column that often lies outside its range. The
// arena owns the counts.
Status check_ranges(const Job *job, Teller *tell, const InputLayout *layout, SeenRows seen,
                    const char *table, const RowMatrix *cells, Arena *arena, OutsideRows *outside);

// Collective. Warns of a column of new rows that is often missing, although it seldom was.
Status check_new_holes(const Job *job, const InputLayout *layout, SeenRows seen, const char *table,
                       const Frame *frame);
