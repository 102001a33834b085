#include "mmd/aggregate/bins.h"

#include "base/order.h"
#include "comm/matrix.h"
#include "comm/memory.h"

enum { SAMPLE_ROWS = 4096, MAX_CUTS = 63 };

// An encoder that rounds each number to float32 and keeps missing ones NaN. Scaling by a power of
// two brings any number into range without changing its digits.
static Encoder unscaled(const Encoder *encoder, Feature *features) {
    const int headroom = encoder->scaling == SCALE_NONE ? 0 : 20;
    for (int f = 0; f < encoder->feature_count; f++) {
        Feature *feature = &features[f];
        *feature = encoder->features[f];
        if (feature->kind != FEATURE_NUMBER)
            continue;
        feature->scale =
            exp2(fmax(logb(fmax(fabs(feature->offset), feature->scale)) - headroom, -1000));
        feature->offset = 0;
        feature->fill = NAN;
    }
    Encoder copy = *encoder;
    copy.features = features;
    return copy;
}

// At quantiles that lie closer in the tails. A cut goes just below its value, clear of copies that
// were rounded to six digits, and a value that is met twice gets one just above it as well.
static int choose_cuts(double *values, int count, double cuts[MAX_CUTS]) {
    sort_values(values, count);
    int found = 0;
    for (int k = 1; k <= MAX_CUTS && count > 0; k++) {
        const double value = values[(int)(count * (1 - cos(M_PI * k / (MAX_CUTS + 1))) / 2)];
        const double margin = fmin(1e-5 * fabs(value), 1e-3 * (values[count - 1] - values[0]));
        const double last = found > 0 ? cuts[found - 1] : -INFINITY;
        const double cut =
            value - margin > last ? value - margin : nextafter(value + margin, INFINITY);
        if (cut > last)
            cuts[found++] = cut;
    }
    return found;
}

static uint8_t bin_of_number(float value, const double cuts[MAX_CUTS]) {
    int below = 0;
    for (int step = (MAX_CUTS + 1) / 2; step > 0; step /= 2)
        below += cuts[below + step - 1] <= value ? step : 0;
    return isnan(value) ? MISSING_BIN : (uint8_t)(1 + below);
}

// Levels past the last bin share those from the first on.
static uint8_t bin_of_level(const float *features, int count) {
    for (int f = 0; f < count; f++)
        if (features[f] != 0)
            return (uint8_t)(1 + f % (MAX_BINS - 1));
    return MISSING_BIN;
}

static void cut_column(const SourceColumn *source, const float *sample, int sample_rows,
                       int64_t width, ColumnBins *column, double cuts[MAX_CUTS]) {
    double values[SAMPLE_ROWS];
    column->is_number = source->type != COLUMN_TEXT;
    int present = 0;
    for (int i = 0; i < sample_rows && column->is_number; i++) {
        values[present] = sample[i * width + source->first_feature];
        present += !isnan(values[present]);
    }
    for (int k = 0; k < MAX_CUTS; k++)
        cuts[k] = INFINITY;
    column->count = column->is_number ? 2 + choose_cuts(values, present, cuts)
                                      : (int)min_i64(1 + source->feature_count, MAX_BINS);
}

// Fills the tiles, and counts the rows in each bin of each column.
static void bin_rows(const Encoder *encoder, const RowMatrix sides[2], const double *cuts,
                     Spool *tiles, double *rows_in_bins) {
    const int64_t train_rows = sides[0].rows.count, own = train_rows + sides[1].rows.count;
    for (int64_t row = 0; row < own; row++) {
        const float *values = row < train_rows ? matrix_rows(&sides[0], row, 1)
                                               : matrix_rows(&sides[1], row - train_rows, 1);
        const int64_t in_tile = row % BIN_TILE_ROWS,
                      tile_rows = min_i64(BIN_TILE_ROWS, own - (row - in_tile));
        uint8_t *tile = spool_edit(tiles, row / BIN_TILE_ROWS, 1);
        for (int64_t c = 0; c < encoder->source_count; c++) {
            const SourceColumn *source = &encoder->sources[c];
            const float *features = values + source->first_feature;
            const uint8_t bin = source->type != COLUMN_TEXT
                                    ? bin_of_number(*features, cuts + c * MAX_CUTS)
                                    : bin_of_level(features, source->feature_count);
            tile[c * tile_rows + in_tile] = bin;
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

Status bin_tables(const Job *job, const Encoder *encoder, const Table *train, const Table *test,
                  uint64_t seed, Arena *arena, BinnedTables *binned) {
    const int64_t own = train->rows.count + test->rows.count,
                  total = train->rows.total + test->rows.total;
    const int64_t columns = encoder->source_count, width = encoder->feature_count;
    const int sample_rows = (int)min_i64(SAMPLE_ROWS, total);
    const int64_t held_rows = sample_rows + (job->spool_file ? 0 : own);
    const SpoolShape tiles = {.rows = divide_up(own, BIN_TILE_ROWS),
                              .row_bytes = columns * min_i64(own, BIN_TILE_ROWS),
                              .max_count = 1};
    TRY(memory_check(job->comm, (double)held_rows * (double)(4 * width + columns),
                     "--permutations"));
    SCOPED_ARENA(scratch);
    Feature *features = ARENA_ARRAY(&scratch, Feature, width);
    float *sample = ARENA_ARRAY(&scratch, float, (sample_rows * width));
    double *rows = ARENA_ARRAY(&scratch, double, (columns * MAX_BINS));
    double *cuts = ARENA_ARRAY(&scratch, double, (columns * MAX_CUTS));
    *binned = (BinnedTables){.train = train->rows,
                             .test = test->rows,
                             .column_count = (int)columns,
                             .columns = ARENA_ARRAY(arena, ColumnBins, columns),
                             .tiles = spool_create(job->spool_file, arena, tiles)};
    TRY(comm_agree(job->comm, arenas_status(&scratch, arena)));
    const Encoder plain = unscaled(encoder, features);
    RowMatrix sides[2];
    TRY(encoder_apply(job, &plain, train, &scratch, &sides[0]));
    TRY(encoder_apply(job, &plain, test, &scratch, &sides[1]));
    TRY(pooled_sample(job->comm, &sides[0], &sides[1], random_key(seed, "bins"), sample_rows,
                      sample));
    for (int64_t c = 0; c < columns; c++)
        cut_column(&encoder->sources[c], sample, sample_rows, width, &binned->columns[c],
                   cuts + c * MAX_CUTS);
    bin_rows(encoder, sides, cuts, binned->tiles, rows);
    comm_reduce_all(job->comm, rows, columns * MAX_BINS, MPI_DOUBLE, MPI_SUM);
    for (int64_t c = 0; c < columns; c++)
        group_bins(rows + c * MAX_BINS, (double)total, &binned->columns[c]);
    return STATUS_OK;
}
