// --drifted. The model scales each of these columns as the test table's readings need, so that a
// drift of any size brings their cells near the training cells. detect/align.h does the rest.
#include "commands/train/training.h"

#include "base/order.h"
#include "stats/sample.h"

// A sample of a column's cells that are not missing, in rising order.
typedef struct {
    int count;
    double cells[MAX_SAMPLED_ROWS];
} Readings;

static Status sample_readings(Comm comm, const RowMatrix *table, int column, RandomKey key,
                              Readings *readings) {
    SCOPED_ARENA(scratch);
    float *own = ARENA_ARRAY(&scratch, float, table->rows.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < table->rows.count; i++)
        own[i] = matrix_rows(table, i, 1)[column];
    const RowSource source = {.rows = table->rows, .row_bytes = sizeof *own, .data = own};
    const int rows = (int)min_i64(table->rows.total, MAX_SAMPLED_ROWS);
    float drawn[MAX_SAMPLED_ROWS];
    TRY(uniform_sample(comm, source, key, rows, drawn));
    readings->count = 0;
    for (int i = 0; i < rows; i++)
        if (!isnan(drawn[i]))
            readings->cells[readings->count++] = drawn[i];
    sort_values(readings->cells, readings->count);
    return STATUS_OK;
}

typedef struct {
    double low, high;
} CellRange;

// The range that is left without this share of the cells at each end.
static CellRange inner_range(const Readings *readings, double share) {
    const int trimmed = (int)ceil(share * readings->count);
    if (readings->count <= 2 * trimmed)
        return (CellRange){0};
    return (CellRange){readings->cells[trimmed], readings->cells[readings->count - 1 - trimmed]};
}

// Gives the test readings in `test` the cells in `train`. The source's other figures follow.
static void rescale(SourceColumn *source, CellRange train, CellRange test) {
    const NumberScale old = source->number;
    const double low = number_of_cell(&old, test.low), high = number_of_cell(&old, test.high);
    const double scale = (high - low) / (train.high - train.low), gain = scale / old.scale;
    const double centre = low - scale * train.low;
    source->number.centre = centre;
    source->number.scale = scale;
    source->literal.centre = centre + gain * (source->literal.centre - old.centre);
    source->literal.scale = scale * (source->literal.scale / old.scale);
    source->min = centre + gain * (source->min - old.centre);
    source->max = centre + gain * (source->max - old.centre);
}

static void count_readings(const Readings *readings, const NumberScale *from, const NumberScale *to,
                           const DriftedColumn *column, double *counts) {
    for (int i = 0; i < readings->count; i++)
        counts[reading_bin(column, cell_of_number(to, number_of_cell(from, readings->cells[i])))]++;
}

static Status take_column(Comm comm, const Training *training, SourceColumn *source,
                          DriftedColumn *column) {
    // The first keeps wild cells out, and the others serve a column that is nearly constant.
    static const double trimmed_shares[] = {0.02, 0.002, 0};
    const Frame *frames = training->inputs.frames;
    const RandomKey key = random_key(training->arguments.options.seed, "drifted readings");
    SCOPED_ARENA(scratch);
    Readings *readings = ARENA_ARRAY(&scratch, Readings, 2);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int t = 0; t < 2; t++)
        TRY(sample_readings(comm, &frames[t].cells, column->column, key, &readings[t]));
    CellRange train = {0}, test = {0};
    for (int i = 0; train.low == train.high || test.low == test.high; i++) {
        if (i == LENGTH_OF(trimmed_shares))
            return REFUSE("--drifted %s: that column is constant or empty in the %s table, so its "
                          "readings cannot be lined up; name it in --drop instead",
                          source->name, train.low == train.high ? "training" : "test");
        train = inner_range(&readings[0], trimmed_shares[i]);
        test = inner_range(&readings[1], trimmed_shares[i]);
    }
    const NumberScale recorded = source->number;
    rescale(source, train, test);
    // Uneven margins keep the bins' edges off readings that repeat, which rounding would divide.
    column->low = train.low - 0.0137 * (train.high - train.low);
    column->high = train.high + 0.0291 * (train.high - train.low);
    count_readings(&readings[0], &recorded, &source->number, column, column->train);
    count_readings(&readings[1], &recorded, &source->number, column, column->test);
    return STATUS_OK;
}

static Status mark_columns(const Training *training, bool *is_drifted) {
    const Names names = training->arguments.drifted;
    for (int i = 0; i < names.count; i++) {
        int column;
        TRY(inputs_find_feature(&training->inputs, "--drifted", names.names[i], &column));
        if (training->inputs.encoder.sources[column].type == COLUMN_TEXT)
            return REFUSE("--drifted %s holds categories, which have no order to line up; give its "
                          "levels the same names in both tables, or name it in --drop instead",
                          names.names[i]);
        is_drifted[column] = true;
    }
    return STATUS_OK;
}

Status training_take_drifted(const Job *job, Training *training) {
    const int named = training->arguments.drifted.count;
    if (named == 0)
        return STATUS_OK;
    const Encoder *recorded = &training->inputs.encoder;
    TrainingData *data = &training->data;
    Arena *arena = &training->inputs.arena;
    Encoder *encoder = ARENA_ARRAY(arena, Encoder, 1);
    SourceColumn *sources = ARENA_ARRAY(arena, SourceColumn, recorded->source_count);
    bool *is_drifted = ARENA_ARRAY(arena, bool, recorded->source_count);
    DriftedColumn *columns = ARENA_ARRAY(arena, DriftedColumn, named);
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(mark_columns(training, is_drifted));
    *encoder = *recorded;
    encoder->sources = memcpy(sources, recorded->sources, recorded->source_count * sizeof *sources);
    int count = 0;
    for (int c = 0; c < encoder->source_count; c++) {
        if (!is_drifted[c])
            continue;
        columns[count].column = c;
        TRY(take_column(job->comm, training, &sources[c], &columns[count++]));
    }
    // Reading the table again gives the very cells that predict will.
    Frame test;
    TRY(frame_read(job, encoder, &training->inputs.test, arena, &test));
    data->layout.encoder = encoder;
    data->test.matrix = test.cells;
    data->is_drifted = is_drifted;
    data->drifted = (DriftedColumns){count, columns};
    return STATUS_OK;
}
