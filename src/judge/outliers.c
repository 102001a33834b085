#include "judge/outliers.h"

#include "base/order.h"
#include "base/text.h"
#include "stats/sample.h"

enum { SAMPLE_ROWS = 256 };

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

static void tell_of(const Job *job, Extreme extreme) {
    if (has_fences(&extreme.source->number))
        job_note(
            job,
            "a few extreme values in '%.200s', such as %.10g, are drawn in towards the rest, so "
            "its plain mean counts for little. If they stand for missing cells, name them with "
            "--na",
            extreme.source->name, extreme.value);
    else
        job_note(job,
                 "a few extreme values set the scale of '%.200s', such as %.10g, so its mean and "
                 "MMD² hide a shift in its other values. The checks of its distribution do not; "
                 "for the rest, take its logarithm",
                 extreme.source->name, extreme.value);
}

Status note_extreme_values(const Job *job, const Frame *train_frame, const Frame *test_frame,
                           bool rests_on_mmd) {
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
    for (const SourceColumn *source = encoder->sources;
         source < encoder->sources + encoder->source_count; source++) {
        if (source->type == COLUMN_TEXT || (float)source->min == (float)source->max)
            continue;
        Cells cells;
        read_cells(encoder, (int)(source - encoder->sources), rows, count, &cells);
        const double ends[] = {source->min, source->max};
        const double range = central_range(&cells) / source->literal.scale;
        if (range < squashed.central_range && (rests_on_mmd || has_fences(&source->number))) {
            const double middle = select_value(cells.values, cells.count, cells.count / 2);
            squashed = (Extreme){source, ends[middle - ends[0] < ends[1] - middle], range};
        }
    }
    if (squashed.source)
        tell_of(job, squashed);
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
