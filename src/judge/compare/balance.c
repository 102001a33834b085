#include "judge/compare/balance.h"

#include "base/isa.h"
#include "base/text.h"
#include "stats/fixed_sum.h"
#include "stats/moments.h"

enum { TILE_CELLS = MATRIX_MAX_ROWS };

// What is the same for every table: which columns need more than the moments of their cells.
typedef struct {
    const Encoder *encoder;
    int category_count, fenced_count, *categories, *fenced;
    int64_t *level_starts; // [source_count + 1]
    float *origins;        // cells within the columns' ranges, so that variances keep their digits
} Columns;

// Over one table under one set of weights.
typedef struct {
    const Columns *columns;
    const Frame *frame;
    const double *weights; // NULL for equal ones
    double unit;
    double *sums;       // [Σw·x by column, Σw·x² by column, Σw of its missing cells, Σw]
    float *range;       // [−min by column, max by column]
    MomentSums *values; // of the fenced columns, in their own units about their centres
    LevelSum *levels;
} TableSums;

static int64_t level_slots(const SourceColumn *source) {
    return source->type == COLUMN_TEXT ? known_levels(source) + 1 : 0;
}

static Status list_columns(const Encoder *encoder, Arena *arena, Columns *columns) {
    const int count = encoder->source_count;
    *columns = (Columns){.encoder = encoder,
                         .categories = ARENA_ARRAY(arena, int, count),
                         .fenced = ARENA_ARRAY(arena, int, count),
                         .level_starts = ARENA_ARRAY(arena, int64_t, count + 1),
                         .origins = ARENA_ARRAY(arena, float, count)};
    TRY(arena_status(arena));
    for (int c = 0; c < count; c++) {
        const SourceColumn *source = &encoder->sources[c];
        columns->level_starts[c + 1] = columns->level_starts[c] + level_slots(source);
        if (source->type == COLUMN_TEXT)
            columns->categories[columns->category_count++] = c;
        else if (has_fences(&source->number))
            columns->fenced[columns->fenced_count++] = c;
        else
            columns->origins[c] = cell_of_number(
                &source->number, clip(source->number.centre, source->min, source->max));
    }
    return STATUS_OK;
}

ISA_BODY void add_rows(const TableSums *table, int64_t first, int64_t end) {
    const Columns *columns = table->columns;
    const SourceColumn *sources = columns->encoder->sources;
    const int width = table->frame->cells.width;
    const double steps = fixed_scale(2, (double)table->frame->cells.rows.total);
    const float *restrict origins = columns->origins;
    const float *restrict row = matrix_rows(&table->frame->cells, first, end - first);
    double *restrict firsts = table->sums, *restrict seconds = firsts + width;
    double *restrict missing = seconds + width;
    float *restrict range = table->range;
    for (int64_t i = first; i < end; i++, row += width) {
        const double weight = table->weights ? table->weights[i] * table->unit : 1;
        if (weight == 0)
            continue;
        missing[width] += weight;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            const float cell = row[k], origin = origins[k];
            const double x = (double)(isnan(cell) ? origin : cell) - origin;
            firsts[k] += weight * x;
            seconds[k] += weight * x * x;
            range[k] = -cell > range[k] ? -cell : range[k];
            range[width + k] = cell > range[width + k] ? cell : range[width + k];
        }
        if (table->frame->has_missing) {
#pragma omp simd
            for (int k = 0; k < width; k++)
                missing[k] += isnan(row[k]) ? weight : 0;
        }
        for (int k = 0; k < columns->category_count; k++) {
            const int c = columns->categories[k], known = known_levels(&sources[c]);
            LevelSum *level = table->levels + columns->level_starts[c] +
                              (row[c] < (float)known ? (int)row[c] : known);
            level->weight += (int64_t)(weight * steps);
            level->rows++;
        }
        for (int k = 0; k < columns->fenced_count; k++) {
            const int c = columns->fenced[k];
            const NumberScale *scale = &sources[c].number;
            if (!isnan(row[c]))
                moments_add(&table->values[c], number_of_cell(scale, row[c]) - scale->centre,
                            weight);
        }
    }
}

ISA_VARIANTS(add_rows, (const TableSums *table, int64_t first, int64_t end), (table, first, end))

// All are of one table, and take each tile of it in turn while it is in the cache.
static void add_table(Comm comm, const TableSums *tables, int count) {
    void (*const add)(const TableSums *, int64_t, int64_t) = ISA_VARIANT(isa_chosen(), add_rows);
    const int64_t width = tables->frame->cells.width, rows = tables->frame->cells.rows.count;
    for (const TableSums *table = tables; table < tables + count; table++)
        for (int64_t k = 0; k < 2 * width; k++)
            table->range[k] = -INFINITY;
    for (int64_t first = 0, tile = divide_up(TILE_CELLS, width); first < rows; first += tile)
        for (const TableSums *table = tables; table < tables + count; table++)
            add(table, first, min_i64(first + tile, rows));
    for (const TableSums *table = tables; table < tables + count; table++) {
        comm_reduce_all(comm, table->sums, 3 * width + 1, MPI_DOUBLE, MPI_SUM);
        comm_reduce_all(comm, table->range, 2 * width, MPI_FLOAT, MPI_MAX);
        comm_reduce_all(comm, table->values, 3 * width, MPI_DOUBLE, MPI_SUM);
        comm_reduce_all(comm, table->levels, 2 * table->columns->level_starts[width], MPI_INT64_T,
                        MPI_SUM);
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
static double take_levels(const TableSums *table, int c, Series series, ColumnBalance *column) {
    const SourceColumn *source = &table->columns->encoder->sources[c];
    const LevelSum *levels = column->levels[series] =
        table->levels + table->columns->level_starts[c];
    const int known = known_levels(source);
    const double present = weight_of_levels(levels, 0, known),
                 missing = (double)levels[known].weight;
    for (int k = 0; k < column->count; k++)
        *of_series(&column->of[k], series) = of_share(
            weight_of_levels(levels, k, k < source->levels.count ? k + 1 : known) / present);
    return missing / (present + missing);
}

static double take_number(const TableSums *table, int c, MeanAndVariance *found) {
    const NumberScale *scale = &table->columns->encoder->sources[c].number;
    const int width = table->frame->cells.width;
    const double min = -table->range[c], max = table->range[width + c];
    const double all = table->sums[3 * width], missing = table->sums[2 * width + c];
    const MomentSums cells = {all - missing, table->sums[c], table->sums[width + c]};
    if (min > max || !(cells.weight > 0)) {
        *found = of_share(NAN);
        return 1;
    }
    // The range makes a constant's figures exact.
    const double mean = clip(table->columns->origins[c] + moments_mean(cells), min, max),
                 variance = fmin(moments_variance(cells), square(max - min));
    *found = (MeanAndVariance){number_of_cell(scale, mean), square(scale->scale) * variance, mean,
                               variance};
    if (has_fences(scale) && min < max) {
        found->mean = scale->centre + moments_mean(table->values[c]);
        found->variance = moments_variance(table->values[c]);
    }
    return missing / all;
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

static void take_column(const TableSums *tables, int c, ColumnBalance *column) {
    const SourceColumn *source = &tables->columns->encoder->sources[c];
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const double missing = source->type == COLUMN_TEXT
                                   ? take_levels(&tables[series], c, series, column)
                                   : take_number(&tables[series], c, of_series(column->of, series));
        if (column->missing)
            *of_series(column->missing, series) = of_share(missing);
    }
    for (int k = 0; k < column->count + (column->missing != NULL); k++)
        finish_balance(source, &column->of[k]);
    column->train_min = -tables[SERIES_TRAIN].range[c];
    column->train_max = tables[SERIES_TRAIN].range[tables->frame->cells.width + c];
}

Status balance_measure(Comm comm, const Frame *const frames[2], const double *fitted, Arena *arena,
                       ColumnBalance *columns) {
    const Encoder *encoder = frames[0]->encoder;
    const int64_t width = encoder->source_count;
    SCOPED_ARENA(scratch);
    Columns listed;
    TRY(comm_agree(comm, list_columns(encoder, &scratch, &listed)));
    TableSums tables[SERIES_COUNT];
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const Frame *frame = frames[series == SERIES_TEST];
        const double *weights = series == SERIES_CORRECTED ? fitted : frame->cells.weights;
        tables[series] =
            (TableSums){.columns = &listed,
                        .frame = frame,
                        .weights = weights,
                        .unit = weights_unit(comm, weights, frame->cells.rows.count),
                        .sums = ARENA_ARRAY(&scratch, double, 3 * width + 1),
                        .range = ARENA_ARRAY(&scratch, float, 2 * width),
                        .values = ARENA_ARRAY(&scratch, MomentSums, width),
                        .levels = ARENA_ARRAY(arena, LevelSum, listed.level_starts[width])};
    }
    Balance *balances = ARENA_ARRAY(arena, Balance, encoder_level_features(encoder));
    for (int c = 0; c < width && balances; c++)
        balances += name_balances(&encoder->sources[c], balances, arena, &columns[c]);
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    add_table(comm, &tables[SERIES_TRAIN], fitted ? 2 : 1);
    add_table(comm, &tables[SERIES_TEST], 1);
    if (!fitted)
        tables[SERIES_CORRECTED] = tables[SERIES_TRAIN];
    for (int c = 0; c < width; c++)
        take_column(tables, c, &columns[c]);
    return STATUS_OK;
}

double balance_bytes(const Encoder *encoder) {
    enum { NAME_BYTES = 64 };
    double bytes = (double)encoder_level_features(encoder) * (sizeof(Balance) + NAME_BYTES);
    for (int c = 0; c < encoder->source_count; c++)
        bytes += (double)level_slots(&encoder->sources[c]) * SERIES_COUNT * sizeof(LevelSum);
    return bytes;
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
