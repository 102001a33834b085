#include "judge/compare/balance.h"

#include "base/isa.h"
#include "base/text.h"
#include "stats/fixed_sum.h"
#include "stats/moments.h"

// A tile is taken a column at a time, so that the loops vectorise however narrow the table is.
enum { TILE_ROWS = 256, CELLS_IN_LINE = 16 };

typedef struct {
    MomentSums cells;  // about the column's origin
    MomentSums values; // only with fences: in its own units, about its centre
    double missing;
} NumberSums;

// Over one table under one set of weights.
typedef struct {
    const Frame *frame;
    const double *weights; // NULL for equal ones
    double unit;
    NumberSums *numbers; // [columns]
    double (*ranges)[2]; // [columns] −min and max
    LevelSum *levels;    // the categories', one after another
    double tile_weights[TILE_ROWS];
    int64_t tile_steps[TILE_ROWS];
} TableSums;

static int64_t level_slots(const SourceColumn *source) {
    return source->type == COLUMN_TEXT ? known_levels(source) + 1 : 0;
}

static int64_t all_level_slots(const Encoder *encoder) {
    int64_t slots = 0;
    for (int c = 0; c < encoder->source_count; c++)
        slots += level_slots(&encoder->sources[c]);
    return slots;
}

// A cell within the column's range, about which its variance keeps its digits.
static double origin_of(const SourceColumn *source) {
    const NumberScale *scale = &source->number;
    return (clip(scale->centre, source->min, source->max) - scale->centre) / scale->scale;
}

ISA_BODY void add_numbers(TableSums *table, int c, const double *cells, int count) {
    const SourceColumn *source = &table->frame->encoder->sources[c];
    const double origin = origin_of(source), *weights = table->tile_weights;
    NumberSums *sums = &table->numbers[c];
    double present = 0, missing = 0, sum = 0, squares = 0;
    double min = -table->ranges[c][0], max = table->ranges[c][1];
#pragma omp simd reduction(+ : present, missing, sum, squares) reduction(min : min) reduction(max : max)
    for (int i = 0; i < count; i++) {
        const double cell = cells[i], offset = cell - origin, any_weight = weights[i];
        const double weight = isnan(cell) ? 0 : any_weight, x = isnan(cell) ? 0 : offset;
        const double low = weight > 0 ? cell : INFINITY, high = weight > 0 ? cell : -INFINITY;
        present += weight;
        missing += any_weight - weight;
        sum += weight * x;
        squares += weight * x * x;
        min = low < min ? low : min;
        max = high > max ? high : max;
    }
    table->ranges[c][0] = -min, table->ranges[c][1] = max;
    sums->cells = (MomentSums){sums->cells.weight + present, sums->cells.sum + sum,
                               sums->cells.squares + squares};
    sums->missing += missing;
    for (int i = 0; has_fences(&source->number) && i < count; i++)
        if (!isnan(cells[i]))
            moments_add(&sums->values,
                        number_of_cell(&source->number, cells[i]) - source->number.centre,
                        weights[i]);
}

ISA_VARIANTS(add_numbers, (TableSums * table, int c, const double *cells, int count),
             (table, c, cells, count))

static void add_levels(const TableSums *table, int known, const double *cells, int count,
                       LevelSum *levels) {
    for (int i = 0; i < count; i++) {
        LevelSum *level = &levels[cells[i] < known ? (int)cells[i] : known];
        level->weight += table->tile_steps[i];
        level->rows += table->tile_weights[i] > 0;
    }
}

static void add_tile(Isa isa, TableSums *tables, int table_count, int64_t first, int count) {
    const RowMatrix *matrix = &tables->frame->cells;
    const double steps = fixed_scale(2, (double)matrix->rows.total);
    for (TableSums *table = tables; table < tables + table_count; table++) {
        for (int i = 0; i < count; i++)
            table->tile_weights[i] = table->weights ? table->weights[first + i] * table->unit : 1;
        for (int i = 0; i < count && table->frame->encoder->category_count > 0; i++)
            table->tile_steps[i] = fixed_steps(table->tile_weights[i], steps);
    }
    const float *rows = matrix_rows(matrix, first, count);
    const bool has_next = !matrix->value_spool && first + 2 * TILE_ROWS <= matrix->rows.count;
    const SourceColumn *source = tables->frame->encoder->sources;
    for (int64_t c = 0, slot = 0; c < matrix->width; c++, slot += level_slots(source++)) {
        // The processor does not foresee the next tile from reads that go down columns.
        for (int i = 0; has_next && i < TILE_ROWS; i += CELLS_IN_LINE)
            __builtin_prefetch(rows + (matrix->width + c) * TILE_ROWS + i);
        double cells[TILE_ROWS];
        for (int64_t i = 0; i < count; i++)
            cells[i] = rows[i * matrix->width + c];
        for (TableSums *table = tables; table < tables + table_count; table++) {
            if (source->type == COLUMN_TEXT)
                add_levels(table, known_levels(source), cells, count, table->levels + slot);
            else
                ISA_VARIANT(isa, add_numbers)(table, (int)c, cells, count);
        }
    }
}

// All are of one frame, which is read once.
static void add_table(Comm comm, TableSums *tables, int count) {
    const int64_t width = tables->frame->cells.width, rows = tables->frame->cells.rows.count;
    for (TableSums *table = tables; table < tables + count; table++)
        for (int64_t c = 0; c < width; c++)
            table->ranges[c][0] = table->ranges[c][1] = -INFINITY;
    const Isa isa = isa_chosen();
    for (int64_t first = 0; first < rows; first += TILE_ROWS)
        add_tile(isa, tables, count, first, (int)min_i64(TILE_ROWS, rows - first));
    for (TableSums *table = tables; table < tables + count; table++) {
        comm_reduce_all(comm, table->numbers, width * sizeof(NumberSums) / sizeof(double),
                        MPI_DOUBLE, MPI_SUM);
        comm_reduce_all(comm, table->ranges, 2 * width, MPI_DOUBLE, MPI_MAX);
        comm_reduce_all(comm, table->levels, 2 * all_level_slots(table->frame->encoder),
                        MPI_INT64_T, MPI_SUM);
    }
}

static MeanAndVariance of_share(double share) {
    const double variance = share * (1 - share);
    return (MeanAndVariance){share, variance, share, variance};
}

static double weight_of_levels(const LevelSum *levels, int first, int end) {
    int64_t weight = 0;
    for (int level = first; level < end; level++)
        weight += levels[level].weight;
    return (double)weight;
}

static MeanAndVariance *of_series(Balance *balance, Series series) {
    return (MeanAndVariance *[]){&balance->train, &balance->weighted, &balance->test}[series];
}

// This and the next return the missing rate.
static double take_levels(const SourceColumn *source, const LevelSum *levels, Series series,
                          ColumnBalance *column) {
    column->levels[series] = levels;
    const int known = known_levels(source);
    const double present = weight_of_levels(levels, 0, known),
                 missing = (double)levels[known].weight;
    for (int k = 0; k < column->count; k++)
        *of_series(&column->of[k], series) = of_share(
            weight_of_levels(levels, k, k < source->levels.count ? k + 1 : known) / present);
    return missing / (present + missing);
}

static double take_number(const TableSums *table, int c, MeanAndVariance *found) {
    const SourceColumn *source = &table->frame->encoder->sources[c];
    const NumberScale *scale = &source->number;
    const NumberSums sums = table->numbers[c];
    const double min = -table->ranges[c][0], max = table->ranges[c][1];
    if (min > max) {
        *found = of_share(NAN);
        return 1;
    }
    // The range makes a constant's figures exact.
    const double mean = clip(origin_of(source) + moments_mean(sums.cells), min, max),
                 variance = fmin(moments_variance(sums.cells), square(max - min));
    *found = (MeanAndVariance){number_of_cell(scale, mean), square(scale->scale) * variance, mean,
                               variance};
    if (has_fences(scale) && min < max) {
        found->mean = scale->centre + moments_mean(sums.values);
        found->variance = moments_variance(sums.values);
    }
    return sums.missing / (sums.cells.weight + sums.missing);
}

static void finish_balance(const SourceColumn *source, Balance *balance) {
    const MeanAndVariance train = balance->train, test = balance->test;
    // One constant, which only one of the tables has stored as float32.
    if (train.variance == 0 && test.variance == 0 && (float)train.mean == (float)test.mean &&
        fabs(train.mean - test.mean) <= 0x1p-23 * fabs(train.mean))
        balance->weighted = balance->test = train;
    balance->test_before = balance->test;
    balance->is_share |= source->min == 0 && source->max == 1 &&
                         test.variance > 0.999 * test.mean * (1 - test.mean) - 1e-6;
}

// `balances` has room for the column's. Returns how many it takes.
static int name_balances(const SourceColumn *source, Balance *balances, Arena *arena,
                         ColumnBalance *column) {
    const bool is_category = source->type == COLUMN_TEXT;
    const int count = is_category ? source->levels.count + (source->rare.count > 0) : 1;
    *column = (ColumnBalance){.count = count, .of = balances};
    for (int k = 0; k < count && is_category; k++) {
        const char *level = k < source->levels.count ? source->levels.names[k] : "(rare)";
        balances[k] =
            (Balance){arena_printf(arena, "%s=%s", source->name, level), level, .is_share = true};
    }
    if (!is_category)
        balances->name = source->name;
    if (source->indicator < 0 && !source->has_missing)
        return count;
    column->missing = &balances[count];
    *column->missing =
        (Balance){arena_printf(arena, "%s (missing)", source->name), .is_share = true};
    return count + 1;
}

static void take_column(const TableSums *tables, int c, int64_t slot, ColumnBalance *column) {
    const SourceColumn *source = &tables->frame->encoder->sources[c];
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const double missing =
            source->type == COLUMN_TEXT
                ? take_levels(source, tables[series].levels + slot, series, column)
                : take_number(&tables[series], c, of_series(column->of, series));
        if (column->missing)
            *of_series(column->missing, series) = of_share(missing);
    }
    for (int k = 0; k < column->count + (column->missing != NULL); k++)
        finish_balance(source, &column->of[k]);
    column->train_min = -tables[SERIES_TRAIN].ranges[c][0];
    column->train_max = tables[SERIES_TRAIN].ranges[c][1];
}

Status balance_measure(Comm comm, const Frame *const frames[2], const double *fitted, Arena *arena,
                       ColumnBalance *columns) {
    const Encoder *encoder = frames[0]->encoder;
    const int64_t width = encoder->source_count;
    SCOPED_ARENA(scratch);
    TableSums tables[SERIES_COUNT];
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const Frame *frame = frames[series == SERIES_TEST];
        const double *weights = series == SERIES_CORRECTED ? fitted : frame->cells.weights;
        tables[series] =
            (TableSums){.frame = frame,
                        .weights = weights,
                        .unit = weights_unit(comm, weights, frame->cells.rows.count),
                        .numbers = ARENA_ARRAY(&scratch, NumberSums, width),
                        .ranges = arena_alloc(&scratch, width, sizeof *tables->ranges),
                        .levels = ARENA_ARRAY(arena, LevelSum, all_level_slots(encoder))};
    }
    Balance *balances = ARENA_ARRAY(arena, Balance, encoder_level_features(encoder));
    for (int c = 0; c < width && balances; c++)
        balances += name_balances(&encoder->sources[c], balances, arena, &columns[c]);
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    add_table(comm, &tables[SERIES_TRAIN], fitted ? 2 : 1);
    add_table(comm, &tables[SERIES_TEST], 1);
    if (!fitted)
        tables[SERIES_CORRECTED] = tables[SERIES_TRAIN];
    for (int64_t c = 0, slot = 0; c < width; slot += level_slots(&encoder->sources[c++]))
        take_column(tables, (int)c, slot, &columns[c]);
    return STATUS_OK;
}

double balance_bytes(const Encoder *encoder) {
    enum { NAME_BYTES = 64 };
    return (double)encoder_level_features(encoder) * (sizeof(Balance) + NAME_BYTES) +
           (double)all_level_slots(encoder) * SERIES_COUNT * sizeof(LevelSum) +
           (double)encoder->source_count * SERIES_COUNT * (sizeof(NumberSums) + 2 * sizeof(double));
}

double balance_deviation(const Balance *balance) {
    return sqrt((balance->train.cell_variance + balance->test_before.cell_variance) / 2);
}

double balance_shift(const Balance *balance, bool after_weighting) {
    const double difference = after_weighting
                                  ? balance->test.cell_mean - balance->weighted.cell_mean
                                  : balance->test_before.cell_mean - balance->train.cell_mean;
    return difference == 0
               ? 0
               : clip(difference / balance_deviation(balance), -LARGEST_SHIFT, LARGEST_SHIFT);
}
