#include "estimate/cell_means.h"

#include "estimate/response.h"
#include "stats/clusters/census.h"

// The rows that share a row's features, or its value, below which they count as unshared.
static const double LONE_CELL = 1.1, LONE_VALUE = 1.5;

// A tally of values within fewer cells may show each value once.
static const double FEW_CELLS = 4;

static bool is_whole(double value) {
    return fabs(value - rint(value)) < 1e-3;
}

typedef struct {
    double *present, *several; // 1 for a row that has the outcome, and for one of several units
    uint32_t *cells, *values;  // hashes
} Marks;

// A rate, such as a third, gives a whole number of events in every row.
static bool holds_rates(Comm comm, const Study *study, int a, const Outcome *outcome, Marks marks) {
    const RowMatrix *rows = study->arms[a].rows;
    bool has_fraction = false, has_misfit = false;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        if (marks.present[i] == 0)
            continue;
        const double value = outcome_value(outcome, outcome_cells(study, a, i));
        has_fraction |= !is_whole(value * 1000);
        has_misfit |= !is_whole(value * rint(row_units(rows, i)));
    }
    return comm_any(comm, has_fraction) && !comm_any(comm, has_misfit);
}

// An outcome that is among a table's keys splits its cells into several rows, and its values recur
// from cell to cell. The second sign is for a table that has keys which are no features.
static Status arm_holds_means(Comm comm, const Study *study, int a, const Outcome *outcome,
                              bool *holds) {
    const RowMatrix *rows = study->arms[a].rows, *frame = arm_frame(&study->arms[a]);
    const int64_t count = rows->rows.count;
    SCOPED_ARENA(scratch);
    const Marks marks = {ARENA_ARRAY(&scratch, double, count), ARENA_ARRAY(&scratch, double, count),
                         ARENA_ARRAY(&scratch, uint32_t, count),
                         ARENA_ARRAY(&scratch, uint32_t, count)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    bool has_several = false;
    for (int64_t i = 0; i < count; i++) {
        const double value = outcome_value(outcome, outcome_cells(study, a, i));
        const float parts[] = {(float)value, (float)(value - (float)value)};
        marks.present[i] = !isnan(value) && row_weight(rows, i) > 0;
        marks.several[i] = marks.present[i] > 0 && row_units(rows, i) > 1.5;
        has_several |= marks.several[i] > 0;
        marks.cells[i] = cells_hash(matrix_rows(frame, i, 1), frame->width);
        marks.values[i] = cells_hash(parts, LENGTH_OF(parts));
    }
    *holds = false;
    if (!comm_any(comm, has_several))
        return STATUS_OK;
    const RowMatrix present = {.rows = rows->rows, .weights = marks.present},
                    several = {.rows = rows->rows, .weights = marks.several};
    Census cells, large_cells, values;
    TRY(census_take(comm, &present, marks.cells, study->seed, &cells));
    TRY(census_take(comm, &several, marks.cells, study->seed, &large_cells));
    TRY(census_take(comm, &several, marks.values, study->seed, &values));
    *holds = fmax(cells.size, large_cells.size) < LONE_CELL ||
             (values.size < LONE_VALUE && cells.count >= FEW_CELLS) ||
             holds_rates(comm, study, a, outcome, marks);
    return STATUS_OK;
}

// The arms vote by their rows. A cluster is one draw whatever its rows hold.
Status outcome_holds_means(Comm comm, const Study *study, const Outcome *outcome, bool *holds) {
    int64_t votes = 0;
    for (int a = 0; a < study->arm_count && !outcome->is_share; a++) {
        const RowMatrix *rows = study->arms[a].rows;
        if (!study->arms[a].cells || rows->counted_rows == 0 || rows->clusters)
            continue;
        TRY(arm_holds_means(comm, study, a, outcome, holds));
        votes += *holds ? rows->rows.total : -rows->rows.total;
    }
    *holds = votes > 0;
    return STATUS_OK;
}
