#include "model/unfamiliar.h"

#include "model/bounds.h"

// In lengths of a range. Less may be rounding, and changes no prediction much.
static const double slight_excess = 0.01;

// Of the rows. The second is beyond what chance gives, and the third over ten times what was seen.
static const double notable_far = 0.01, notable_outside = 0.05, notable_missing = 0.1;

enum { OUTSIDE, FAR, IN_GAP, KINDS };

typedef struct {
    int column, others;
    double share;
} Worst;

static void offer(Worst *worst, int column, double share, double notable) {
    if (share <= notable)
        return;
    worst->others += worst->share > 0;
    worst->column = share > worst->share ? column : worst->column;
    worst->share = fmax(worst->share, share);
}

static int64_t count_cells(const InputLayout *layout, const RowMatrix *cells, int64_t *counts) {
    const int64_t columns = layout->column_count;
    int64_t rows = 0;
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const float *row = matrix_rows(cells, i, 1);
        bool is_outside = false;
        for (int c = 0; c < columns; c++) {
            const double excess = beyond_range(layout, row, c);
            const bool is_in_gap = lies_in_gap(layout, row, c);
            if (excess <= slight_excess && !is_in_gap)
                continue;
            counts[IN_GAP * columns + c] += is_in_gap;
            is_outside = true;
            counts[OUTSIDE * columns + c]++;
            counts[FAR * columns + c] += excess > BOUNDS_MARGIN;
        }
        rows += is_outside;
    }
    return rows;
}

Status check_ranges(const Job *job, Teller *tell, const InputLayout *layout, SeenRows seen,
                    const char *table, const RowMatrix *cells, Arena *arena, OutsideRows *outside) {
    const int64_t columns = layout->column_count;
    int64_t *counts = ARENA_ARRAY(arena, int64_t, KINDS * columns);
    TRY(comm_agree(job->comm, arena_status(arena)));
    *outside = (OutsideRows){.of_column = counts};
    if (layout->encoder->purpose == ENCODE_PIXELS)
        return STATUS_OK;
    outside->rows = comm_sum_i64(job->comm, count_cells(layout, cells, counts));
    comm_reduce_all(job->comm, counts, KINDS * columns, MPI_INT64_T, MPI_SUM);
    const double rows = (double)cells->rows.total;
    Worst worst[KINDS] = {0};
    for (int c = 0; c < columns; c++) {
        // A new value is the largest or the least of n + 1 with the chance 2 / (n + 1).
        const double present = seen.rows > 0 ? (double)seen.rows * (1 - seen.missing[c]) : INFINITY;
        offer(&worst[FAR], c, (double)counts[FAR * columns + c] / rows, notable_far);
        const double in_gap = (double)counts[IN_GAP * columns + c] / rows,
                     notable = notable_outside + 8 / (present + 1);
        offer(&worst[OUTSIDE], c, (double)counts[OUTSIDE * columns + c] / rows - in_gap, notable);
        // A small table leaves several gaps by chance.
        offer(&worst[IN_GAP], c, in_gap, notable + 16 / (present + 1));
    }
    if (worst[IN_GAP].share > 0)
        tell(job, "%s: column '%s'%s %s in %.0f%% of the rows, where the model has to guess", table,
             layout->columns[worst[IN_GAP].column].name,
             worst[IN_GAP].others ? ", among others," : "",
             column_is_category(&layout->columns[worst[IN_GAP].column])
                 ? "has a level that no labelled training row had"
                 : "lies in a gap between its training values",
             100 * worst[IN_GAP].share);
    const bool is_far = worst[FAR].share > 0;
    const Worst range = worst[is_far ? FAR : OUTSIDE];
    if (range.share > 0)
        tell(job,
             "%s: column '%s'%s lies %soutside its training range in %.0f%% of the rows, where %s; "
             "if its readings have drifted, train with --drifted, and if it means something else "
             "there, with --drop",
             table, layout->columns[range.column].name, range.others ? ", among others," : "",
             is_far ? "far " : "", 100 * range.share,
             is_far ? "it is clipped" : "the model has to guess");
    return STATUS_OK;
}

Status check_new_holes(const Job *job, const InputLayout *layout, SeenRows seen, const char *table,
                       const Frame *frame) {
    if (seen.rows == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *rates = ARENA_ARRAY(&scratch, double, layout->column_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    layout_missing_rates(job->comm, layout, &frame->cells, rates);
    const double rows = (double)frame->cells.rows.total;
    Worst worst = {0};
    // Reading the table has told of unknown cells, and of a column that is empty.
    for (int c = 0; c < layout->column_count; c++)
        if (rates[c] < 1)
            offer(&worst, c, rates[c] - (double)frame->unknown_cells[c] / rows,
                  fmax(notable_missing, 10 * seen.missing[c]));
    if (worst.share > 0)
        job_warn(job,
                 "%s: column '%s'%s is missing in %.0f%% of the rows, but in %.1f%% of those that "
                 "the model learned from; train with rows like these as --test",
                 table, layout->columns[worst.column].name, worst.others ? ", among others," : "",
                 100 * worst.share, 100 * seen.missing[worst.column]);
    return STATUS_OK;
}
