#include "mmd/permutation.h"

#include "base/denormals.h"
#include "comm/memory.h"
#include "mmd/cluster_deal.h"

#include <cblas.h>
#include <math.h>

enum { PIECE_ROWS = 1024, STRIP_ROWS = 32, ROUND_SIZE = MAX_ROUND };

typedef struct {
    Relabelling relabelling;
    int columns; // its count, rounded up to whole bytes
    Kernel *kernel;
    PackedPoints panel;
    float *panel_contrasts, *own_contrasts, *tile, *products;
} Round;

static void set_panel(void *context, Piece panel) {
    Round *round = context;
    kernel_pack(round->kernel, panel.points, &round->panel);
    relabel_contrasts(&round->relabelling, panel.tags, panel.points.count, round->panel_contrasts);
}

// Few enough rows for their contrasts to stay in cache, and for their sums to be float32.
static void add_strip(const Round *round, const uint8_t *bits, const float *products, int rows,
                      double factor, double *sums) {
    const int columns = round->columns;
    float strip_sums[ROUND_SIZE] = {0};
    relabel_contrasts(&round->relabelling, bits, rows, round->own_contrasts);
    for (int start = 0; start < rows * columns; start += columns) {
#pragma omp simd
        for (int p = 0; p < columns; p++)
            strip_sums[p] += round->own_contrasts[start + p] * products[start + p];
    }
    for (int p = 0; p < columns; p++)
        sums[p] += factor * strip_sums[p];
}

// sums[p] += factor × own_contrasts[·][p]ᵀ K panel_contrasts[·][p]
static void add_pairs(void *context, Piece own, double factor, double *sums) {
    SCOPED_FLUSH_DENORMALS;
    const Round *round = context;
    const int rows = (int)own.points.count, depth = (int)round->panel.count;
    const int columns = round->columns;
    kernel_matrix_packed(round->kernel, own.points, &round->panel, round->tile, depth);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, round->tile,
                depth, round->panel_contrasts, columns, 0, round->products, columns);
    for (int64_t row = 0; row < rows; row += STRIP_ROWS)
        add_strip(round, (const uint8_t *)own.tags + row * relabel_stride(&round->relabelling),
                  round->products + row * columns, (int)min_i64(rows - row, STRIP_ROWS), factor,
                  sums);
}

static Status run_round(Job *job, Stage stage, const void *context, Relabelling relabelling,
                        double *values) {
    const TablePair *tables = context;
    const RowRange train = tables->train->rows, test = tables->test->rows;
    const int64_t bytes = relabel_stride(&relabelling),
                  columns = (int64_t)LABELS_IN_BYTE * relabel_bytes(&relabelling);
    const int width = tables->train->width, panel_rows = pairs_panel_rows(tables);
    const int piece_rows =
        pairs_rows_that_fit(width, (int)min_i64(PIECE_ROWS, train.total + test.total));
    SCOPED_ARENA(scratch);
    Round round = {.relabelling = relabelling,
                   .columns = (int)columns,
                   .kernel = kernel_create(&scratch, &tables->bandwidths, width),
                   .panel = kernel_packed_alloc(&scratch, panel_rows, width),
                   .panel_contrasts = ARENA_ARRAY(&scratch, float, (columns * panel_rows)),
                   .own_contrasts = ARENA_ARRAY(&scratch, float, (columns * STRIP_ROWS)),
                   .tile = ARENA_ARRAY(&scratch, float, ((int64_t)piece_rows * panel_rows)),
                   .products = ARENA_ARRAY(&scratch, float, (columns * piece_rows))};
    uint8_t *train_bits = ARENA_ARRAY(&scratch, uint8_t, train.count * bytes);
    uint8_t *test_bits = ARENA_ARRAY(&scratch, uint8_t, test.count * bytes);
    double *sums = ARENA_ARRAY(&scratch, double, (PAIR_KINDS * columns));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    relabel_rows(&relabelling, train.first, train.count, train_bits);
    relabel_rows(&relabelling, train.total + test.first, test.count, test_bits);
    const PairVisitor visitor = {.tag_bytes = bytes,
                                 .train_tags = train_bits,
                                 .test_tags = test_bits,
                                 .sum_count = round.columns,
                                 .max_own_rows = piece_rows,
                                 .context = &round,
                                 .set_panel = set_panel,
                                 .add = add_pairs};
    TRY(pairs_walk(job, stage, tables, &visitor, sums));
    for (int p = 0; p < relabelling.count; p++)
        values[p] = fmax(sums[PAIRS_IN_TRAIN * columns + p] + sums[PAIRS_IN_TEST * columns + p] +
                             2 * sums[PAIRS_ACROSS * columns + p],
                         0);
    return STATUS_OK;
}

Status mmd_permute(Job *job, const TablePair *tables, uint64_t seed, int64_t count,
                   double *values) {
    return permutation_run_rounds(job, (Rounds){ROUND_SIZE, tables, run_round}, tables, seed, count,
                                  values);
}

Status permutation_run_rounds(Job *job, Rounds rounds, const TablePair *tables, uint64_t seed,
                              int64_t count, double *values) {
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    SCOPED_STATE(state, job);
    int64_t done = 0;
    TRY(job_keep_cursor(job, "permutations/done", count, &done));
    TRY(job_keep(job, "permutations/values", VALUE_DOUBLE, count, values));
    while (done < count) {
        const Relabelling round = {.seed = seed,
                                   .n_train = tables->train->rows.total,
                                   .n_test = tables->test->rows.total,
                                   .first = done,
                                   .count = (int)min_i64(count - done, rounds.size),
                                   .deal = tables->deal};
        cluster_deal_begin_round(job->comm, &round);
        const Stage stage = {"permutations/round", (double)done / (double)count,
                             round.count / (double)count};
        TRY(rounds.run(job, stage, rounds.context, round, values + done));
        done += round.count;
        TRY(job_step(job, (double)done / (double)count));
    }
    return STATUS_OK;
}

double permutation_rounding(const TablePair *tables, const double *values, int64_t count) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (int64_t i = 0; i < count; i++)
        variance += square(values[i] - mean) / (double)count;
    // The largest that a permutation's expected value can be.
    const double scale = tables->bandwidths.count * (1 / (double)tables->train->rows.total +
                                                     1 / (double)tables->test->rows.total);
    // Too small a share of the values' spread to change p by more than about 0.001.
    return 1e-3 * sqrt(variance) + 2e-6 * scale;
}

double permutation_p_value(const TablePair *tables, double observed, const double *values,
                           int64_t count) {
    const double rounding = permutation_rounding(tables, values, count);
    int64_t reached = 0;
    for (int64_t i = 0; i < count; i++)
        reached += values[i] >= observed - rounding;
    return (double)(1 + reached) / (double)(1 + count);
}
