#include "judge/outliers.h"

#include "base/order.h"
#include "base/text.h"
#include "stats/sample.h"

enum { SAMPLE_ROWS = 256, MAX_CODES = 3 };

// The cells of one numeric column that are present in the sample, in its own units.
typedef struct {
    int count;
    double values[SAMPLE_ROWS];
} Cells;

static void read_cells(const Encoder *encoder, int column, const float *rows, int count,
                       Cells *cells) {
    cells->count = 0;
    for (const float *cell = rows + column; count-- > 0; cell += encoder->source_count)
        if (!isnan(*cell))
            cells->values[cells->count++] = number_of_cell(&encoder->sources[column].number, *cell);
}

// 99, -999, 9999.9, 99998 and their like.
static bool looks_like_code(double value) {
    const double size = fabs(value), power = pow(10, ceil(log10(size)));
    return size >= 97 && size < power && power - size <= 3;
}

static int count_different(double *values, int count) {
    sort_values(values, count);
    int different = count > 0;
    for (int i = 1; i < count; i++)
        different += values[i] != values[i - 1];
    return different;
}

// Whether a few repeated values at this end of the column stand far off from all its varied others.
static bool stands_off(const SourceColumn *source, Cells cells, double end) {
    double *values = cells.values, low = INFINITY, high = -INFINITY;
    int near = 0;
    for (int i = 0; i < cells.count; i++) {
        const double value = values[i];
        if (fabs(value - end) <= 0.04 * (source->max - source->min)) {
            values[i] = values[near];
            values[near++] = value;
        } else {
            low = fmin(low, value);
            high = fmax(high, value);
        }
    }
    const bool is_code = looks_like_code(end);
    const double gap = fmin(fabs(low - end), fabs(high - end));
    if (near < 2 || near == cells.count || gap < (is_code ? 0.5 : 5) * (high - low))
        return false;
    const int codes = count_different(values, near);
    return codes <= MAX_CODES && codes < near &&
           count_different(values + near, cells.count - near) >= (is_code ? 2 : 10);
}

// From the 10th to the 90th percentile; infinite for a column that is mostly one value.
static double central_range(Cells *cells) {
    double *values = cells->values;
    const int count = cells->count;
    if (count == 0 ||
        select_value(values, count, count / 4) == select_value(values, count, count * 3 / 4))
        return INFINITY;
    const double low = select_value(values, count, count / 10);
    return select_value(values, count, count - 1 - count / 10) - low;
}

typedef struct {
    const SourceColumn *source;
    double value, central_range; // the range is under --scale to the letter
} Extreme;

// The checks of whole distributions see past extreme values, so only a likely code calls for
// action.
static void tell_of(const Job *job, Extreme extreme, bool is_repeated, bool is_literal) {
    void (*const tell)(const Job *, const char *, ...) PRINTF_LIKE(2) =
        looks_like_code(extreme.value) ? job_warn : job_note;
    const char *name = extreme.source->name;
    const bool sets_scale = is_literal || !has_fences(&extreme.source->number);
    if (is_repeated)
        tell(job,
             "column '%.200s' often holds %.10g, far from all its other values. If that stands for "
             "a missing cell, give --na=%.10g; as a number, it sets the column's mean%s",
             name, extreme.value, extreme.value, sets_scale ? " and scale" : "");
    else if (sets_scale)
        tell(job,
             "a few extreme values set the scale of '%.200s', such as %.10g, so its mean and MMD² "
             "hide a shift in its other values. If they stand for missing cells, name them with "
             "--na; otherwise clip the column or take its logarithm",
             name, extreme.value);
    else
        tell(job,
             "a few extreme values in '%.200s', such as %.10g, are drawn in towards the rest, so "
             "the weights do not match its plain mean. If they stand for missing cells, name them "
             "with --na",
             name, extreme.value);
}

Status warn_about_squashed_columns(const Job *job, const Frame *train_frame,
                                   const Frame *test_frame, bool is_literal) {
    const Encoder *encoder = train_frame->encoder;
    const RowMatrix *train = &train_frame->cells, *test = &test_frame->cells;
    const int count = (int)min_i64(SAMPLE_ROWS, train->rows.total + test->rows.total);
    SCOPED_ARENA(scratch);
    float *rows = ARENA_ARRAY(&scratch, float, ((int64_t)count * train->width));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(pooled_sample(job->comm, train, test, random_key(0, "outliers"), count, rows));

    // A twenty-fifth of what a normal column has.
    Extreme squashed = {.central_range = encoder->scaling == SCALE_STANDARD ? 0.1
                                         : encoder->scaling == SCALE_MINMAX ? 0.015
                                                                            : 0};
    Extreme repeated = {0};
    for (const SourceColumn *source = encoder->sources;
         source < encoder->sources + encoder->source_count; source++) {
        if (source->type == COLUMN_TEXT || (float)source->min == (float)source->max)
            continue;
        Cells cells;
        read_cells(encoder, (int)(source - encoder->sources), rows, count, &cells);
        const double ends[] = {source->min, source->max};
        for (int i = 0; i < LENGTH_OF(ends) && source->type == COLUMN_NUMBER; i++)
            if ((!repeated.source || looks_like_code(ends[i]) > looks_like_code(repeated.value)) &&
                stands_off(source, cells, ends[i]))
                repeated = (Extreme){.source = source, .value = ends[i]};
        const double range = central_range(&cells) / source->literal.scale;
        if (range < squashed.central_range && source != repeated.source) {
            const double middle = select_value(cells.values, cells.count, cells.count / 2);
            squashed = (Extreme){source, ends[middle - ends[0] < ends[1] - middle], range};
        }
    }
    if (repeated.source)
        tell_of(job, repeated, true, is_literal);
    if (squashed.source)
        tell_of(job, squashed, false, is_literal);
    return STATUS_OK;
}

// As cells. An encoder that was stored without its ranges still implies some: at most 1% of the
// rows are 10 deviations out.
static void find_usual_range(const Encoder *encoder, const SourceColumn *source, double range[2]) {
    const double room = 0.25 * (source->max - source->min) + 0x1p-22 * fabs(source->max);
    const double implied = encoder->scaling == SCALE_STANDARD ? 10
                           : encoder->scaling == SCALE_MINMAX ? 1.25
                                                              : INFINITY;
    range[0] = isnan(room) ? -implied : cell_of_number(&source->number, source->min - room);
    range[1] = isnan(room) ? implied : cell_of_number(&source->number, source->max + room);
}

Status warn_about_new_rows(const Job *job, const Frame *frame, const char *path) {
    const Encoder *encoder = frame->encoder;
    const RowMatrix *rows = &frame->cells;
    const int count = encoder->source_count;
    const double notable = 0.02 * (double)rows->rows.total;
    SCOPED_ARENA(scratch);
    int64_t *outside = ARENA_ARRAY(&scratch, int64_t, count);
    double(*ranges)[2] = arena_alloc(&scratch, count, sizeof *ranges);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int s = 0; s < count; s++)
        if (encoder->sources[s].type != COLUMN_TEXT)
            find_usual_range(encoder, &encoder->sources[s], ranges[s]);
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const float *row = matrix_rows(rows, i, 1);
        for (int s = 0; s < count; s++)
            if (encoder->sources[s].type != COLUMN_TEXT)
                outside[s] += row[s] < ranges[s][0] || row[s] > ranges[s][1];
    }
    comm_reduce_all(job->comm, outside, count, MPI_INT64_T, MPI_SUM);
    int worst = 0, columns = 0;
    for (int s = 0; s < count; s++) {
        columns += (double)outside[s] > notable;
        worst = outside[s] > outside[worst] ? s : worst;
    }
    if (columns > 0)
        job_warn(
            job,
            "%s: column '%s'%s lies far outside the tables that the model was fitted to, in %.0f%% "
            "of the rows, so their weights mean little; check its units",
            path, encoder->sources[worst].name, columns > 1 ? ", among others," : "",
            100 * (double)outside[worst] / (double)rows->rows.total);
    return STATUS_OK;
}
