#include "commands/shared/row_weights.h"

#include "comm/matrix.h"
#include "stats/moments.h"
#include "table/memory.h"
#include "table/weights_file.h"

#include <unistd.h>

// Up to this, a count can be found again from its weight.
static const double MOST_UNITS = 0x1p48;

// Hardly any survey is worth so few rows, and a table of cells mostly is.
static const double FEW_ROWS = 100, UNITS_OF_A_CELL = 5;

static const char *const WEIGHTS_FLAGS[] = {"--train-weights", "--test-weights"};
static const char *const COUNTS_FLAGS[] = {"--train-counts", "--test-counts"};

// Of this rank's rows; -1 if all are whole numbers.
static int64_t first_fraction(const Table *rows, const double *values) {
    for (int64_t i = 0; i < rows->rows.count; i++)
        if (values[i] != floor(values[i]))
            return i;
    return -1;
}

static Status refuse_fraction(int side, const Table *rows, const double *values, int64_t row) {
    return REFUSE("%s: the count of row %s of %s is %.15g, which is no whole number; shares and a "
                  "survey's weights go in %s",
                  COUNTS_FLAGS[side], table_name_row(rows, rows->rows.first + row).text, rows->path,
                  values[row], WEIGHTS_FLAGS[side]);
}

static void suggest_counts(const Job *job, int side, const Table *rows, const double *weights,
                           double sum) {
    const double effective = weights_total(rows->comm, rows->rows, weights).effective_rows;
    const bool are_cells =
        effective < FEW_ROWS && sum >= UNITS_OF_A_CELL * (double)rows->rows.total;
    (are_cells ? job_warn : job_note)(
        job,
        "%s are whole numbers, but as design weights they are worth only %s rows; if each row "
        "stands for that many units, %s in all, give %s instead",
        WEIGHTS_FLAGS[side], text_count(llrint(effective)).text, text_count(llrint(sum)).text,
        COUNTS_FLAGS[side]);
}

Status row_weights_read(const Job *job, const InputArguments *arguments, int side,
                        const Table *rows, Arena *arena, RowWeights *weights) {
    const char *design = side == 0 ? arguments->train_weights : arguments->test_weights,
               *counts = side == 0 ? arguments->train_counts : arguments->test_counts,
               *name = counts ? counts : design, *flag = row_weight_flag(arguments, side);
    if (design && counts)
        return REFUSE("%s and %s both weigh the same rows; keep one", WEIGHTS_FLAGS[side], flag);
    if (!name)
        return STATUS_OK;
    int column = table_find(rows, name);
    // A mistyped column gets the message that suggests the nearest name.
    if (column < 0 && !strpbrk(name, "./*") && !memory_table_find(name) &&
        !comm_any(rows->comm, access(name, F_OK) == 0))
        TRY(table_require(rows, name, flag, &column));
    double *values;
    TRY(column >= 0 ? table_weights_in_column(rows, flag, column, arena, &values)
                    : weights_file_read(job, flag, name, rows, arena, &values));
    const int64_t fraction = first_fraction(rows, values);
    TRY(comm_agree(rows->comm, counts && fraction >= 0
                                   ? refuse_fraction(side, rows, values, fraction)
                                   : STATUS_OK));
    bool differs_from_one = false;
    for (int64_t i = 0; i < rows->rows.count; i++)
        differs_from_one |= values[i] != 1;
    *weights = (RowWeights){.column = column >= 0 ? name : NULL};
    if (!counts && !comm_any(rows->comm, differs_from_one))
        return STATUS_OK;
    const bool leaves_rows_out_only = comm_largest(rows->comm, values, rows->rows.count) == 1;
    const double sum = weights_normalise(rows->comm, rows->rows, values);
    if (counts && sum > MOST_UNITS)
        return REFUSE("%s add up to %.3g, which is more than can be counted; give them as %s", flag,
                      sum, WEIGHTS_FLAGS[side]);
    weights->values = values;
    weights->counted_rows = counts ? (int64_t)sum : 0;
    if (!counts && !leaves_rows_out_only && sum <= MOST_UNITS &&
        !comm_any(rows->comm, fraction >= 0))
        suggest_counts(job, side, rows, values, sum);
    return STATUS_OK;
}
