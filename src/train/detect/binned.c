#include "train/detect/binned.h"

#include "base/order.h"
#include "stats/cross_table.h"
#include "stats/sample.h"

enum { MAX_EDGES = BIN_COUNT - 2, EDGE_ROWS = 1024, MIN_ROWS = 256, MAX_FEATURES = 1 << 22 };

static void keep_labelled(ValueSample *sample) {
    enum { MIN_LABELLED = 30 };
    const int64_t width = sample->layout->row_cells;
    int count = 0;
    for (int i = 0; i < sample->rows; i++)
        count += !isnan(sample->targets[i]);
    if (count < MIN_LABELLED)
        return;
    for (int64_t i = 0, kept = 0; i < sample->rows; i++) {
        if (isnan(sample->targets[i]))
            continue;
        memmove(sample->cells + kept * width, sample->cells + i * width, width * sizeof(float));
        sample->targets[kept++] = sample->targets[i];
    }
    sample->rows = count;
}

Status sample_values(Comm comm, const TrainingData *data, const Examples *table, RandomKey key,
                     Arena *arena, ValueSample *sample) {
    const InputLayout *layout = &data->layout;
    const double wanted = clip((double)MAX_FEATURES / layout->width, MIN_ROWS, MAX_SAMPLED_ROWS);
    const int rows = (int)min_i64(table->matrix.rows.total, (int64_t)wanted);
    *sample =
        (ValueSample){layout, rows, ARENA_ARRAY(arena, float, (int64_t)rows * layout->row_cells),
                      table->targets ? ARENA_ARRAY(arena, float, rows) : NULL};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(uniform_sample(comm, row_source_of(&table->matrix), key, rows, sample->cells));
    if (table->targets) {
        TRY(uniform_sample(comm,
                           (RowSource){table->matrix.rows, sizeof(float), table->targets, NULL},
                           key, rows, sample->targets));
        keep_labelled(sample);
    }
    for (int64_t i = 0; i < sample->rows; i++) {
        const float *row = sample->cells + i * layout->row_cells;
        // To a network, a column that training never filled is always missing.
        for (int c = 0; c < layout->column_count; c++)
            *sample_cell(*sample, i, c) =
                data->train_missing[c] < 1 ? layout_value(layout, row, c) : NAN;
    }
    return STATUS_OK;
}

int sample_sorted(ValueSample sample, int column, double *sorted) {
    int count = 0;
    for (int i = 0; i < sample.rows; i++) {
        sorted[count] = *sample_cell(sample, i, column);
        count += !isnan(sorted[count]);
    }
    sort_values(sorted, count);
    return count;
}

// `counts` is room for the levels of any column.
static BinMapper choose_bins(ValueSample sample, int c, double *counts) {
    const InputColumn *column = &sample.layout->columns[c];
    double sorted[EDGE_ROWS];
    sample.rows = (int)min_i64(sample.rows, EDGE_ROWS);
    const int count = sample_sorted(sample, c, sorted);
    if (!column_is_category(column) || column->feature_count < 2)
        return bins_at_quantiles(sorted, count, MAX_EDGES, MISSING_BIN);
    memset(counts, 0, column->feature_count * sizeof *counts);
    for (int i = 0; i < count; i++)
        counts[(int)sorted[i]]++;
    return bins_of_commonest(counts, column->feature_count, MAX_EDGES, MISSING_BIN);
}

Status binned_pair_values(Comm comm, const TrainingData *data, bool is_test, uint64_t seed,
                          Arena *arena, ValueSample *sample) {
    return sample_values(comm, data, is_test ? &data->test : &data->train,
                         random_subkey(random_key(seed, "survey"), is_test), arena, sample);
}

Status binned_pair_draw(Comm comm, const TrainingData *data, uint64_t seed, Arena *arena,
                        BinnedPair *pair) {
    const int columns = data->layout.column_count;
    const RowRange own = range_of_rank(comm, columns);
    *pair =
        (BinnedPair){.column_count = columns, .mappers = ARENA_ARRAY(arena, BinMapper, columns)};
    for (int is_test = 0; is_test < 2; is_test++) {
        SCOPED_ARENA(scratch);
        ValueSample sample;
        TRY(binned_pair_values(comm, data, is_test, seed, &scratch, &sample));
        const int64_t cells = (int64_t)columns * sample.rows;
        BinnedSample *binned = is_test ? &pair->test : &pair->train;
        *binned = (BinnedSample){sample.rows, ARENA_ARRAY(arena, uint8_t, cells)};
        double *counts = ARENA_ARRAY(&scratch, double, data->layout.width);
        TRY(comm_agree(comm, arenas_status(arena, &scratch)));
        for (int c = 0; c < columns && !is_test; c++)
            pair->mappers[c] = choose_bins(sample, c, counts);
        for (int c = (int)own.first; c < own.first + own.count; c++)
            bin_cells(&pair->mappers[c], sample_cell(sample, 0, c), data->layout.row_cells,
                      sample.rows, binned_column(*binned, c));
        comm_reduce_all(comm, binned->bins, cells, MPI_UINT8_T, MPI_BOR);
    }
    return STATUS_OK;
}

double all_rows(const BinCounts *counts) {
    double rows = 0;
    for (int bin = 0; bin < BIN_COUNT; bin++)
        rows += counts->of[bin];
    return rows;
}

void count_pairs(BinnedSample rows, const uint8_t *groups, int column, BinCounts *table) {
    cross_tabulate((CrossedRows){groups, binned_column(rows, column), rows.rows, NULL}, BIN_COUNT,
                   1, (double *)table);
}

BinCounts binned_counts(BinnedSample rows, int column) {
    const uint8_t *bins = binned_column(rows, column);
    int whole[BIN_COUNT] = {0};
    for (int i = 0; i < rows.rows; i++)
        whole[bins[i]]++;
    BinCounts counts;
    for (int bin = 0; bin < BIN_COUNT; bin++)
        counts.of[bin] = whole[bin];
    return counts;
}

double bins_distance(const BinCounts *a, const BinCounts *b) {
    const double in_a = all_rows(a) - a->of[MISSING_BIN], in_b = all_rows(b) - b->of[MISSING_BIN];
    double chi2 = 0, dof = -1, squared = 0;
    for (int bin = 0; bin < MISSING_BIN && in_a > 0 && in_b > 0; bin++) {
        const double p = a->of[bin] / in_a, q = b->of[bin] / in_b;
        if (p + q == 0)
            continue;
        chi2 += square(p - q) * in_a * in_b / (a->of[bin] + b->of[bin]);
        squared += 2 * square(p - q) / (p + q);
        dof++;
    }
    // Chance passes this in under one column of a thousand.
    const bool is_real = dof > 0 && chi2 > dof + 3.5 * sqrt(2 * dof) + 7;
    return is_real ? sqrt(squared * (1 - dof / chi2)) : 0;
}

double column_distance(const BinnedPair *pair, int column) {
    const BinCounts train = binned_counts(pair->train, column);
    const BinCounts test = binned_counts(pair->test, column);
    return bins_distance(&train, &test);
}
