#include "mmd/aggregate/bins.h"

#include "base/order.h"
#include "comm/memory.h"
#include "stats/bins.h"
#include "stats/sample.h"

enum { SAMPLE_ROWS = 4096, MAX_CUTS = 63 };

// At quantiles that lie closer in the tails. A cut goes just below its value, clear of copies that
// were rounded to six digits or float32, and a value that is met twice gets one just above it as
// well.
static BinMapper cut_numbers(const NumberScale *scale, double *cells, int count) {
    BinMapper mapper = bins_without_edges(false, MISSING_BIN - 1);
    sort_values(cells, count);
    for (int k = 1; k <= MAX_CUTS && count > 0; k++) {
        const double cell = cells[(int)(count * (1 - cos(M_PI * k / (MAX_CUTS + 1))) / 2)];
        const double size = fabs(number_of_cell(scale, cell)) / scale->scale;
        const double margin =
            fmin(1e-5 * size, fmax(1e-3 * (cells[count - 1] - cells[0]), 0x1p-23 * size));
        const int earlier = mapper.edge_count;
        bins_add_edge(&mapper, fmin(cell - margin, nextafterf((float)cell, -INFINITY)));
        if (mapper.edge_count == earlier)
            bins_add_edge(&mapper, cell + margin);
    }
    return mapper;
}

// `counts` has room for the source's levels.
static BinMapper cut_column(const SourceColumn *source, const float *cells, int rows,
                            int64_t stride, double *counts, ColumnBins *column) {
    double present[SAMPLE_ROWS];
    int count = 0;
    for (int i = 0; i < rows; i++)
        count += !isnan(present[count] = cells[i * stride]);
    column->is_number = source->type != COLUMN_TEXT;
    // A level that the sample lacks still gets a bin, if there is room.
    for (int level = 0; level < source->levels.count; level++)
        counts[level] = 0.5;
    for (int i = 0; i < count && !column->is_number; i++)
        counts[feature_level(source, (float)present[i])]++;
    const BinMapper mapper = column->is_number ? cut_numbers(&source->number, present, count)
                                               : bins_of_commonest(counts, source->levels.count,
                                                                   MAX_BINS - 2, MISSING_BIN - 1);
    column->count =
        1 + mapper.edge_count + (column->is_number || mapper.edge_count < known_levels(source));
    return mapper;
}

// Fills the tiles, and counts the rows in each bin of each column.
static void bin_rows(const RowMatrix sides[2], const BinMapper *mappers, Spool *tiles,
                     double *rows_in_bins) {
    const int64_t train_rows = sides[0].rows.count, own = train_rows + sides[1].rows.count;
    for (int64_t row = 0; row < own; row++) {
        const float *cells = row < train_rows ? matrix_rows(&sides[0], row, 1)
                                              : matrix_rows(&sides[1], row - train_rows, 1);
        const int64_t in_tile = row % BIN_TILE_ROWS,
                      tile_rows = min_i64(BIN_TILE_ROWS, own - (row - in_tile));
        uint8_t *tile = spool_edit(tiles, row / BIN_TILE_ROWS, 1);
        for (int64_t c = 0; c < sides->width; c++) {
            const int bin = 1 + bin_of(&mappers[c], cells[c]);
            tile[c * tile_rows + in_tile] = (uint8_t)bin;
            rows_in_bins[c * MAX_BINS + bin]++;
        }
    }
}

void middle_ranks(int bin_count, const double *rows_in_bins, double *ranks) {
    double present = 0, below = 0;
    for (int b = 1; b < bin_count; b++)
        present += rows_in_bins[b];
    ranks[MISSING_BIN] = 0.5;
    for (int b = 1; b < bin_count; below += rows_in_bins[b++])
        ranks[b] = present > 0 ? (below + rows_in_bins[b] / 2) / present : 0.5;
}

// Fills each bin's group, and its score in a product of columns.
static void group_numbers(const double *rows, ColumnBins *column, double *scores) {
    double ranks[MAX_BINS];
    middle_ranks(column->count, rows, ranks);
    for (int b = 1; b < column->count; b++) {
        column->groups[b] = (uint8_t)(1 + fmin(ranks[b] * (GROUPS - 1), GROUPS - 2));
        column->is_high[b] = ranks[b] > 0.5;
        scores[b] = ranks[b] - 0.5;
    }
}

static void group_levels(const double *rows, ColumnBins *column, double *scores) {
    for (int b = 0; b < column->count; b++) {
        int commoner = 0;
        for (int other = 0; other < column->count; other++)
            commoner += rows[other] > rows[b] || (rows[other] == rows[b] && other < b);
        column->groups[b] = (uint8_t)min_i64(commoner, GROUPS - 1);
        scores[b] = commoner == 0;
    }
}

static void group_bins(const double *rows, double total, ColumnBins *column) {
    double scores[MAX_BINS] = {0}, shares[GROUPS] = {0}, mean = 0;
    (column->is_number ? group_numbers : group_levels)(rows, column, scores);
    for (int b = 0; b < column->count; b++) {
        shares[column->groups[b]] += rows[b] / total;
        column->group_scores[column->groups[b]] += scores[b] * rows[b] / total;
        mean += scores[b] * rows[b] / total;
    }
    for (int g = 0; g < GROUPS; g++) {
        column->group_scores[g] = shares[g] > 0 ? column->group_scores[g] / shares[g] - mean : 0;
        column->entropy -= shares[g] > 0 ? shares[g] * log(shares[g]) : 0;
    }
}

Status bin_tables(const Job *job, const EncodedPair *pair, Arena *arena, BinnedTables *binned) {
    const Encoder *encoder = pair->encoder;
    const RowMatrix sides[] = {pair->frames[0]->cells, pair->frames[1]->cells};
    const int64_t own = sides[0].rows.count + sides[1].rows.count,
                  total = sides[0].rows.total + sides[1].rows.total;
    const int64_t columns = encoder->source_count;
    const int sample_rows = (int)min_i64(SAMPLE_ROWS, total);
    const SpoolShape tiles = {.rows = divide_up(own, BIN_TILE_ROWS),
                              .row_bytes = columns * min_i64(own, BIN_TILE_ROWS),
                              .max_count = 1};
    TRY(memory_check(job->comm, (double)(columns * (4 * sample_rows + (job->spool_file ? 0 : own))),
                     "--permutations"));
    SCOPED_ARENA(scratch);
    float *sample = ARENA_ARRAY(&scratch, float, (sample_rows * columns));
    double *rows = ARENA_ARRAY(&scratch, double, (columns * MAX_BINS));
    double *counts = ARENA_ARRAY(&scratch, double, encoder_level_features(encoder) + 1);
    BinMapper *mappers = ARENA_ARRAY(&scratch, BinMapper, columns);
    *binned = (BinnedTables){.train = sides[0].rows,
                             .test = sides[1].rows,
                             .column_count = (int)columns,
                             .columns = ARENA_ARRAY(arena, ColumnBins, columns),
                             .tiles = spool_create(job->spool_file, arena, tiles)};
    TRY(comm_agree(job->comm, arenas_status(&scratch, arena)));
    TRY(pooled_sample(job->comm, &sides[0], &sides[1], random_key(pair->seed, "bins"), sample_rows,
                      sample));
    for (int64_t c = 0; c < columns; c++)
        mappers[c] = cut_column(&encoder->sources[c], sample + c, sample_rows, columns, counts,
                                &binned->columns[c]);
    bin_rows(sides, mappers, binned->tiles, rows);
    comm_reduce_all(job->comm, rows, columns * MAX_BINS, MPI_DOUBLE, MPI_SUM);
    for (int64_t c = 0; c < columns; c++)
        group_bins(rows + c * MAX_BINS, (double)total, &binned->columns[c]);
    return STATUS_OK;
}
