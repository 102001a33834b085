#include "judge/figures/distributions.h"

#include "stats/fixed_sum.h"

// A histogram of a large table needs only some rows: a share's standard error is then under 0.2
// points. Fewer still choose a number's bins.
enum { COUNTED_ROWS = 1 << 17, BINNING_ROWS = 2000 };

typedef struct {
    int count, of[2 * MAX_SHOWN_COLUMNS];
} ColumnSet;

static int place_in_set(ColumnSet *set, int column) {
    int at = 0;
    while (at < set->count && set->of[at] != column)
        at++;
    if (at == set->count)
        set->of[set->count++] = column;
    return at;
}

static ColumnSet choose_columns(Comm comm, const Encoder *encoder, const ColumnShifts *columns,
                                const LearnedTerms *terms, Distributions *all) {
    ColumnSet set = {0}, leading = {0};
    for (int c = 0; c < columns->count && c < MAX_SHOWN_COLUMNS; c++)
        place_in_set(&set, (int)(columns->of[c].source - encoder->sources));
    // Rank 0's list is the one on the page.
    comm_broadcast(comm, &set, sizeof set, 0);
    for (int t = 0; terms && t < terms->count; t++)
        for (int c = 0; c < terms->terms[t].column_count && leading.count < MAX_SHOWN_COLUMNS; c++)
            place_in_set(&leading, terms->terms[t].columns[c]);
    *all = (Distributions){.shifted_count = set.count, .leading_count = leading.count};
    for (int c = 0; c < leading.count; c++)
        all->leading[c] = place_in_set(&set, leading.of[c]);
    all->count = set.count;
    return set;
}

static Status choose_bins(const SourceColumn *source, const PairSample *wide,
                          const PairSample *narrow, const float *cells, ShownBins *bins) {
    const bool is_category = source->type == COLUMN_TEXT;
    const int levels = known_levels(source), n = wide->train.count;
    SCOPED_ARENA(scratch);
    double *room = ARENA_ARRAY(&scratch, double, is_category ? 2 * levels : pair_rows(narrow));
    TRY(arena_status(&scratch));
    if (is_category) {
        for (int i = 0; i < pair_rows(wide); i++)
            if (!isnan(cells[i]))
                room[(i < n ? 0 : levels) + (int)cells[i]] +=
                    i < n ? wide->train.plain[i] : wide->test.plain[i - n];
        *bins = bins_of_category(source, room, room + levels);
        return STATUS_OK;
    }
    int counts[2] = {0};
    for (int i = 0; i < pair_rows(narrow); i++)
        counts[i >= narrow->train.count] +=
            !isnan(room[counts[0] + counts[1]] = cells[wide_place(wide, narrow, i)]);
    *bins = bins_of_number(source, room, counts);
    return STATUS_OK;
}

static void count_shares(const PairSample *sample, const float *cells, Distribution *found) {
    for (int i = 0; i < sample->train.count; i++) {
        const int bin = shown_bin(&found->bins, *cells++);
        found->shares[SERIES_TRAIN][bin] += sample->train.plain[i];
        found->shares[SERIES_CORRECTED][bin] += sample->train.weighted[i];
    }
    for (int i = 0; i < sample->test.count; i++)
        found->shares[SERIES_TEST][shown_bin(&found->bins, *cells++)] += sample->test.plain[i];
}

Status distributions_count(Comm comm, const Frame *const frames[2], const double *fitted,
                           const ColumnShifts *columns, const LearnedTerms *terms, uint64_t seed,
                           Distributions *distributions) {
    const Encoder *encoder = frames[0]->encoder;
    const ColumnSet set = choose_columns(comm, encoder, columns, terms, distributions);
    SCOPED_ARENA(scratch);
    const RandomKey key = random_key(seed, "report bins");
    PairSample wide, narrow;
    TRY(priority_sample(comm, &frames[0]->cells, fitted, key, COUNTED_ROWS, &scratch, &wide.train));
    TRY(priority_sample(comm, &frames[1]->cells, NULL, key, COUNTED_ROWS, &scratch, &wide.test));
    const int64_t rows = pair_rows(&wide);
    float *cells = ARENA_ARRAY(&scratch, float, (set.count * rows));
    TRY(pair_narrow(comm, &wide, BINNING_ROWS, &scratch, &narrow));
    pair_gather_cells(comm, frames, &wide, set.of, set.count, cells);
    for (int c = 0; c < set.count; c++, cells += rows) {
        Distribution *found = &distributions->of[c];
        TRY(comm_agree(
            comm, choose_bins(&encoder->sources[set.of[c]], &wide, &narrow, cells, &found->bins)));
        count_shares(&wide, cells, found);
    }
    return STATUS_OK;
}

static void share_out(Comm comm, int64_t *counts, int bins, double *shares) {
    comm_reduce_all(comm, counts, bins, MPI_INT64_T, MPI_SUM);
    double total = 0;
    for (int bin = 0; bin < bins; bin++)
        total += (double)counts[bin];
    for (int bin = 0; bin < bins; bin++)
        shares[bin] = (double)counts[bin] / fmax(total, 1);
}

void distributions_take_masked(Comm comm, const Encoder *encoder, const RowMatrix *masked,
                               const float *weights, Distributions *distributions) {
    double largest = 1;
    for (int64_t i = 0; weights && i < masked->rows.count; i++)
        largest = fmax(largest, weights[i]);
    const double scale = fixed_scale(comm_max(comm, largest), (double)masked->rows.total);
    for (int c = 0; c < distributions->count; c++) {
        Distribution *found = &distributions->of[c];
        const int64_t column = found->bins.source - encoder->sources;
        int64_t counts[BIN_SLOTS] = {0};
        for (int64_t i = 0; i < masked->rows.count; i++)
            counts[shown_bin(&found->bins, matrix_rows(masked, i, 1)[column])] +=
                fixed_steps(weights ? weights[i] : 1, scale);
        share_out(comm, counts, BIN_SLOTS, found->shares[SERIES_CORRECTED]);
    }
}

WeightHistogram weights_count(Comm comm, const double *weights, int64_t count) {
    const double largest = comm_largest(comm, weights, count);
    double min = INFINITY;
    for (int64_t i = 0; i < count; i++)
        min = weights[i] < min ? weights[i] : min;
    const double low = clip(comm_min(comm, min), 0.01, 0.5),
                 high = round_step(false, fmax(largest, 2));
    BinMapper mapper = bins_without_edges(false, 0);
    for (int k = 1; k < WEIGHT_BINS; k++)
        bins_add_edge(&mapper, low * pow(high / low, (double)k / WEIGHT_BINS));
    const double scale = fixed_scale(largest, (double)comm_sum_i64(comm, count));
    int64_t rows[WEIGHT_BINS] = {0}, sums[WEIGHT_BINS] = {0};
    for (int64_t i = 0; i < count; i++) {
        const int bin = bin_of(&mapper, (float)weights[i]);
        rows[bin]++;
        sums[bin] += fixed_steps(weights[i], scale);
    }
    WeightHistogram histogram = {.low = low, .high = high};
    share_out(comm, rows, WEIGHT_BINS, histogram.of_rows);
    share_out(comm, sums, WEIGHT_BINS, histogram.of_weight);
    return histogram;
}
