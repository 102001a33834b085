#include "train/strays.h"

#include "model/bounds.h"

// At one end of a column, more cells than these are enough to learn from. The next ones show how
// long its real tail is.
enum { MAX_STRAYS = 10, ROWS_FOR_A_STRAY = 50, TAIL_CELLS = 10, KEPT = MAX_STRAYS + TAIL_CELLS };

// The gap before a stray, in lengths of the other cells' range and of their tail. A column that
// ends in a tie, as counts do, has no tail to go by.
static const double min_gap_in_ranges = 0.2, min_gap_in_tails = 3, min_gap_after_tie = 2;

// If more of the test rows lie out there, the few training rows are all that speaks for them.
static const double max_test_share = 0.01, max_test_rows = 3;

// In a wide table of long tails, many rows have a far cell somewhere, and none is a slip.
static const double max_far_share = 0.02;

// Far rows are kept if they all have one class, and luck would give that less often.
static const double max_luck = 0.02;

// The furthest cells at one end of a column, in falling order. The low end's are negated, and a
// column's two ends lie side by side.
typedef struct {
    float cells[KEPT];
} End;

static float outward(const float *row, int end) {
    return end % 2 ? row[end / 2] : -row[end / 2];
}

static void offer(End *end, float cell) {
    if (!(cell > end->cells[KEPT - 1]))
        return;
    int at = KEPT - 1;
    for (; at > 0 && end->cells[at - 1] < cell; at--)
        end->cells[at] = end->cells[at - 1];
    end->cells[at] = cell;
}

static Status find_ends(Comm comm, const RowMatrix *train, End *ends) {
    typedef struct {
        float cell;
        int rank;
    } Head;
    const int count = 2 * train->width;
    SCOPED_ARENA(scratch);
    End *own = ARENA_ARRAY(&scratch, End, count);
    Head *heads = ARENA_ARRAY(&scratch, Head, count);
    int *taken = ARENA_ARRAY(&scratch, int, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int e = 0; e < count; e++)
        for (int k = 0; k < KEPT; k++)
            own[e].cells[k] = -INFINITY;
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = matrix_rows(train, i, 1);
        for (int e = 0; e < count; e++)
            offer(&own[e], outward(row, e));
    }
    for (int k = 0; k < KEPT; k++) {
        for (int e = 0; e < count; e++)
            heads[e] = (Head){own[e].cells[taken[e]], comm.rank};
        comm_reduce_all(comm, heads, count, MPI_FLOAT_INT, MPI_MAXLOC);
        for (int e = 0; e < count; e++) {
            ends[e].cells[k] = heads[e].cell;
            taken[e] += heads[e].rank == comm.rank;
        }
    }
    return STATUS_OK;
}

// The last cell before the innermost wide gap, or infinity if there is none.
static float find_limit(const End *end, const End *opposite, double present) {
    const int most = (int)fmin(ceil(present / ROWS_FOR_A_STRAY), MAX_STRAYS);
    for (int strays = most; strays > 0 && present >= 2 * KEPT; strays--) {
        const double last = end->cells[strays], gap = end->cells[strays - 1] - last;
        const double range = last + opposite->cells[most],
                     tail = last - end->cells[strays + TAIL_CELLS - 1];
        if (range > 0 && gap > min_gap_in_tails * tail &&
            gap > (tail > 0 ? min_gap_in_ranges : min_gap_after_tie) * range)
            return (float)last;
    }
    return INFINITY;
}

// The ends that have cells beyond a wide gap.
typedef struct {
    int count;
    int *ends;
    float *limits;
} FarEnds;

static bool test_rows_need(Comm comm, const RowMatrix *test, int end, float limit) {
    int64_t beyond = 0;
    for (int64_t i = 0; i < test->rows.count; i++)
        beyond += outward(matrix_rows(test, i, 1), end) > limit;
    return (double)comm_sum_i64(comm, beyond) >
           fmax(max_test_share * (double)test->rows.total, max_test_rows);
}

// As when only frauds have huge amounts.
static bool foretell_a_class(Comm comm, const TrainingData *data, int end, float limit) {
    const Examples *train = &data->train;
    const RowRange rows = train->matrix.rows;
    double least = INFINITY, largest = -INFINITY;
    int64_t beyond = 0, alike = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        if (outward(matrix_rows(&train->matrix, i, 1), end) > limit && !isnan(train->targets[i])) {
            least = fmin(least, train->targets[i]);
            largest = fmax(largest, train->targets[i]);
            beyond++;
        }
    }
    least = comm_min(comm, least);
    if (least != comm_max(comm, largest))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        alike += train->targets[i] == least;
    const double share = (double)comm_sum_i64(comm, alike) / (double)rows.total;
    return pow(share, (double)comm_sum_i64(comm, beyond)) < max_luck;
}

static Status find_far_ends(Comm comm, const TrainingData *data, Arena *arena, FarEnds *far) {
    const int count = 2 * data->layout.column_count;
    End *ends = ARENA_ARRAY(arena, End, count);
    *far = (FarEnds){0, ARENA_ARRAY(arena, int, count), ARENA_ARRAY(arena, float, count)};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(find_ends(comm, &data->train.matrix, ends));
    for (int e = 0; e < count; e++) {
        if (column_is_category(&data->layout.columns[e / 2]) ||
            data->layout.encoder->sources[e / 2].is_kept)
            continue;
        const double present =
            round((1 - data->train_missing[e / 2]) * (double)data->train.matrix.rows.total);
        const float limit = find_limit(&ends[e], &ends[e ^ 1], present);
        if (isinf(limit))
            continue;
        // Test rows just past the last training cell are no nearer to the far ones for that.
        int first = 0;
        while (ends[e].cells[first + 1] > limit)
            first++;
        if (test_rows_need(comm, &data->test.matrix, e, (limit + ends[e].cells[first]) / 2) ||
            (target_has_classes(&data->target) && foretell_a_class(comm, data, e, limit)))
            continue;
        far->ends[far->count] = e;
        far->limits[far->count++] = limit;
    }
    return STATUS_OK;
}

static bool has_far_cell(const FarEnds *far, const float *row) {
    for (int f = 0; f < far->count; f++)
        if (outward(row, far->ends[f]) > far->limits[f])
            return true;
    return false;
}

static bool are_few(Comm comm, const FarEnds *far, const RowMatrix *train) {
    int64_t count = 0;
    for (int64_t i = 0; i < train->rows.count; i++)
        count += has_far_cell(far, matrix_rows(train, i, 1));
    return (double)comm_sum_i64(comm, count) <= ceil(max_far_share * (double)train->rows.total);
}

// A label beyond those of all other rows shows that the far cell is real, and matters.
static int64_t unlabel_rows(Comm comm, const FarEnds *far, TrainingData *data, int *first_column) {
    const RowMatrix *train = &data->train.matrix;
    float *targets = data->train.targets;
    double least = INFINITY, largest = -INFINITY;
    for (int64_t i = 0; i < train->rows.count; i++) {
        if (has_far_cell(far, matrix_rows(train, i, 1)))
            continue;
        least = fmin(least, targets[i]);
        largest = fmax(largest, targets[i]);
    }
    least = comm_min(comm, least);
    largest = comm_max(comm, largest);
    int64_t count = 0;
    double column = INFINITY;
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = matrix_rows(train, i, 1);
        for (int f = 0; f < far->count && targets[i] >= least && targets[i] <= largest; f++) {
            if (outward(row, far->ends[f]) > far->limits[f]) {
                targets[i] = NAN;
                column = fmin(column, far->ends[f] >> 1);
                count++;
            }
        }
    }
    *first_column = (int)fmin(comm_min(comm, column), train->width - 1);
    return comm_sum_i64(comm, count);
}

static void narrow_bounds(Comm comm, const FarEnds *far, TrainingData *data) {
    const RowMatrix *train = &data->train.matrix;
    for (int f = 0; f < far->count; f++) {
        const int c = far->ends[f] / 2;
        double min = 0, max = 0;
        for (int64_t i = 0; i < train->rows.count; i++) {
            const float cell = isnan(data->train.targets[i]) ? 0 : matrix_rows(train, i, 1)[c];
            min = fmin(min, cell);
            max = fmax(max, cell);
        }
        min = comm_min(comm, min);
        bounds_set(&data->layout, c, min, comm_max(comm, max));
    }
}

Status strays_leave_out(const Job *job, TrainingData *data) {
    if (layout_is_image(&data->layout))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    FarEnds far;
    TRY(find_far_ends(job->comm, data, &scratch, &far));
    if (far.count == 0 || !are_few(job->comm, &far, &data->train.matrix))
        return STATUS_OK;
    int column;
    const int64_t rows = unlabel_rows(job->comm, &far, data, &column);
    if (rows == 0)
        return STATUS_OK;
    narrow_bounds(job->comm, &far, data);
    job_note(job,
             "training rows with a lone value far beyond the rest of its column, as in '%s', are "
             "left out of the task loss: %s of %s",
             data->layout.columns[column].name, text_count(rows).text,
             text_count(data->train.matrix.rows.total).text);
    return STATUS_OK;
}
