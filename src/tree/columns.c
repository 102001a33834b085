#include "tree/columns.h"

#include "base/order.h"
#include "stats/distributions.h"
#include "stats/moments.h"
#include "stats/sample.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_EDGES = BYTE_BINS - 2,
    MIN_SAMPLED = 1024,
    MAX_SAMPLED = 16384,
    SAMPLED_CELLS = 1 << 19,
    MAX_LEVEL_GROUPS = 8
};

enum { RUNS = 16, PARTS = 8 }; // of label_contrast

static const double ROUNDING = 5e-7, MIN_EVIDENCE = 3;

typedef struct {
    int width, counts[2], count;
    double unit; // of the cells: 1 if they are scaled, and otherwise 0
    const float *cells;
    float *labels; // or NULL
    int classes;
    double *sorted, *tally;
    uint8_t *bins;
} Sample;

// Cuts between values whose places differ on a scale of so many steps. A place is half rank and
// half value, so that tails get finer bins than quantiles would give them. False if there is no
// room.
static bool cut_values(const double *sorted, int count, double steps, BinMapper *mapper) {
    const double low = sorted[count / 1000], range = sorted[count - 1 - count / 1000] - low;
    *mapper = bins_without_edges(false, 0);
    double last = 0;
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && sorted[end] == sorted[first];)
            end++;
        const double along = range > 0 ? clip((sorted[first] - low) / range, 0, 1) : 0;
        const double place = floor(steps * ((first + end) / (2.0 * count) + along) / 2);
        if (first > 0 && place != last) {
            if (mapper->edge_count == MAX_EDGES)
                return false;
            const float middle = (float)((sorted[first - 1] + sorted[first]) / 2);
            bins_add_edge(mapper, middle < sorted[first] ? middle : sorted[first - 1]);
        }
        last = place;
    }
    return true;
}

// The mean of the standardised value, which keeps a formula's shape, and of the normal score, which
// tames a skewed column.
static void set_values(const double *sorted, int count, BinnedColumn *column) {
    double mean = 0, variance = 0;
    for (int i = 0; i < count; i++)
        mean += sorted[i] / count;
    for (int i = 0; i < count; i++)
        variance += square(sorted[i] - mean) / count;
    for (int bin = 0, first = 0, end = 0; first < count && variance > 0; bin++, first = end) {
        double sum = 0;
        for (; end < count && sorted[end] <= column->mapper.edges[bin]; end++)
            sum += sorted[end];
        if (end > first)
            column->values[bin] =
                (float)(clip((sum / (end - first) - mean) / sqrt(variance), -4, 4) +
                        normal_score((first + end) / (2.0 * count))) /
                2;
    }
}

static void fit_number(const Sample *sample, BinnedColumn *column) {
    int count = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        const float cell = sample->cells[i * sample->width + column->source];
        sample->sorted[count] = cell;
        count += !isnan(cell);
    }
    column->mapper = bins_without_edges(false, 0);
    if (count == 0)
        return;
    sort_values(sample->sorted, count);
    // Neighbours that differ only as a number does from its float32 are one value.
    for (double *value = sample->sorted + count - 1; value > sample->sorted; value--)
        if (value[0] - value[-1] <= ROUNDING * fmax(fabs(*value), sample->unit))
            value[-1] = value[0];
    // A bin for each value if there is room, and otherwise as fine a scale as fits.
    static const double steps[] = {1e9, 4 * MAX_EDGES, 2 * MAX_EDGES, 1.4 * MAX_EDGES, MAX_EDGES};
    for (int k = 0; k < LENGTH_OF(steps); k++)
        if (cut_values(sample->sorted, count, steps[k], &column->mapper))
            break;
    set_values(sample->sorted, count, column);
}

static void fit_category(const Sample *sample, int levels, BinnedColumn *column) {
    memset(sample->tally, 0, levels * sizeof(double));
    for (int64_t i = 0; i < sample->count; i++) {
        const float cell = sample->cells[i * sample->width + column->source];
        if (cell < (float)levels)
            sample->tally[(int)cell]++;
    }
    column->mapper = bins_of_commonest(sample->tally, levels, MAX_EDGES, 0);
}

// χ² less its expectation, over runs of a number's bins. Many classes share the few that are told
// apart.
static double label_contrast(const Sample *sample, const BinnedColumn *column) {
    const int bins = column_bins(column), parts = (int)clip(sample->classes, 1, PARTS),
              run = column->mapper.is_category ? 1 : (int)divide_up(bins, RUNS);
    double contrast = 0;
    for (int part = 0; part < parts; part++) {
        MomentSums all = {0}, of_run[BYTE_BINS + 1] = {0};
        for (int i = 0; i < sample->count; i++) {
            const float label = sample->labels[i];
            if (isnan(label))
                continue;
            const double value = sample->classes ? (int)label % parts == part : label;
            const int bin = sample->bins[i];
            moments_add(&of_run[bin == bins - 1 ? BYTE_BINS : bin / run], value, 1);
            moments_add(&all, value, 1);
        }
        for (const MomentSums *sums = of_run; sums <= of_run + BYTE_BINS; sums++)
            if (sums->weight > 0 && moments_variance(all) > 0)
                contrast += sums->weight * square(moments_mean(*sums) - moments_mean(all)) /
                                moments_variance(all) -
                            1;
    }
    return contrast;
}

// A constant column gets a contrast of −∞.
static void count_bins(const Sample *sample, BinnedColumn *column) {
    bin_cells(&column->mapper, sample->cells + column->source, sample->width, sample->count,
              sample->bins);
    double counts[BYTE_BINS][2] = {0}, contrast = 0;
    for (int i = 0; i < sample->count; i++)
        counts[sample->bins[i]][i >= sample->counts[0]]++;
    const double second = (double)sample->counts[1] / sample->count;
    int used = 0;
    for (int bin = 0; bin < column_bins(column); bin++) {
        const double rows = counts[bin][0] + counts[bin][1];
        column->shares[bin] = (float)(rows / sample->count);
        used += rows > 0;
        if (rows > 0 && second > 0)
            contrast += square(counts[bin][1] - rows * second) / (rows * second * (1 - second));
    }
    // Held-out rows are in the sample, so to favour a column for a chance gap would leak them.
    const bool is_evident =
        chi_square_evidence(contrast, used - 1) > log(sample->width) + MIN_EVIDENCE;
    column->contrast = used == 1 ? -INFINITY : is_evident ? (float)(contrast - used) : 0;
    if (used > 1 && sample->labels)
        column->contrast = (float)label_contrast(sample, column);
}

static int levels_of(const Encoder *encoder, int source) {
    return encoder && encoder->sources[source].type == COLUMN_TEXT
               ? level_count(&encoder->sources[source])
               : -1;
}

static int sampled_rows(int width) {
    return (int)clip(SAMPLED_CELLS / fmax(width, 1), MIN_SAMPLED, MAX_SAMPLED);
}

static Status draw_sample(Comm comm, const RowMatrix *const tables[2], const Encoder *encoder,
                          RandomKey key, Arena *arena, Sample *sample) {
    const int width = tables[0]->width;
    *sample = (Sample){.width = width, .unit = encoder && encoder->scaling != SCALE_NONE};
    int levels = 0;
    for (int c = 0; c < width; c++)
        levels = (int)max_i64(levels, levels_of(encoder, c));
    for (int t = 0; t < 2 && tables[t]; t++)
        sample->count += sample->counts[t] =
            (int)min_i64(tables[t]->rows.total, sampled_rows(width));
    float *cells = arena_alloc(arena, sample->count, width * sizeof(float));
    sample->cells = cells;
    sample->sorted = ARENA_ARRAY(arena, double, sample->count);
    sample->tally = ARENA_ARRAY(arena, double, levels);
    sample->bins = ARENA_ARRAY(arena, uint8_t, sample->count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int t = 0; t < 2 && tables[t]; t++)
        TRY(uniform_sample(comm, row_source_of(tables[t]), random_subkey(key, t), sample->counts[t],
                           cells + (int64_t)t * sample->counts[0] * width));
    return STATUS_OK;
}

static int most_contrast_first(const void *left, const void *right) {
    const BinnedColumn *a = left, *b = right;
    return a->contrast != b->contrast ? (a->contrast < b->contrast ? 1 : -1)
                                      : a->source - b->source;
}

// A byte tells only the commonest levels apart. The next ones get further columns of their own,
// for as long as the labels clearly differ between them.
static void add_rarer_levels(const Sample *sample, int levels, BinnedColumn column, int room,
                             BinnedColumns *columns) {
    fit_category(sample, levels, &column);
    for (int group = 1; group < MAX_LEVEL_GROUPS && columns->count < room; group++) {
        for (int k = 0; k < column.mapper.edge_count; k++)
            sample->tally[(int)column.mapper.edges[k]] = 0;
        column = (BinnedColumn){.source = column.source,
                                .mapper = bins_of_commonest(sample->tally, levels, MAX_EDGES, 0)};
        column.mapper.missing_bin = column.mapper.edge_count + 1;
        count_bins(sample, &column);
        if (!(column.contrast > 2 * column.mapper.edge_count * clip(sample->classes, 1, PARTS)))
            return;
        columns->of[columns->count++] = column;
    }
}

static Status fit_columns(Comm comm, Sample sample, const Encoder *encoder, Arena *arena,
                          BinnedColumns *columns) {
    const int width = sample.width;
    SCOPED_ARENA(scratch);
    BinnedColumn *all = ARENA_ARRAY(&scratch, BinnedColumn, width);
    int room = width;
    for (int c = 0; c < width && sample.labels; c++)
        room += levels_of(encoder, c) > MAX_EDGES ? MAX_LEVEL_GROUPS - 1 : 0;
    room = (int)min_i64(room, MAX_BINNED_COLUMNS);
    *columns = (BinnedColumns){.of = ARENA_ARRAY(arena, BinnedColumn, room)};
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    for (int c = comm.rank; c < width; c += comm.size) {
        all[c].source = c;
        if (levels_of(encoder, c) >= 0)
            fit_category(&sample, levels_of(encoder, c), &all[c]);
        else
            fit_number(&sample, &all[c]);
        all[c].mapper.missing_bin = all[c].mapper.edge_count + 1;
        count_bins(&sample, &all[c]);
    }
    comm_reduce_all(comm, all, width * (int64_t)sizeof *all, MPI_UINT8_T, MPI_BOR);
    qsort(all, width, sizeof *all, most_contrast_first);
    for (int c = 0; c < width && c < MAX_BINNED_COLUMNS && all[c].contrast > -INFINITY; c++)
        columns->of[columns->count++] = all[c];
    for (int c = 0; c < width && sample.labels; c++)
        if (all[c].contrast > -INFINITY && levels_of(encoder, all[c].source) > MAX_EDGES)
            add_rarer_levels(&sample, levels_of(encoder, all[c].source), all[c], room, columns);
    return STATUS_OK;
}

Status binned_columns_fit(Comm comm, const RowMatrix *const tables[2], const Encoder *encoder,
                          RandomKey key, Arena *arena, BinnedColumns *columns) {
    SCOPED_ARENA(scratch);
    Sample sample;
    TRY(draw_sample(comm, tables, encoder, key, &scratch, &sample));
    return fit_columns(comm, sample, encoder, arena, columns);
}

Status binned_columns_fit_to_labels(Comm comm, const RowMatrix *table, const float *labels,
                                    int classes, const Encoder *encoder, RandomKey key,
                                    Arena *arena, BinnedColumns *columns) {
    SCOPED_ARENA(scratch);
    Sample sample;
    TRY(draw_sample(comm, (const RowMatrix *[]){table, NULL}, encoder, key, &scratch, &sample));
    sample.classes = classes;
    sample.labels = ARENA_ARRAY(&scratch, float, sample.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RowSource source = {.rows = table->rows, .row_bytes = sizeof *labels, .data = labels};
    TRY(uniform_sample(comm, source, random_subkey(key, 0), sample.count, sample.labels));
    return fit_columns(comm, sample, encoder, arena, columns);
}

double binned_columns_bytes(double rows, int width) {
    return width * (sizeof(BinnedColumn) + 4 * fmin(rows, 2.0 * sampled_rows(width)));
}

bool binned_columns_are_valid(BinnedColumns columns, int width) {
    bool is_valid = columns.count >= 0 && columns.count <= MAX_BINNED_COLUMNS;
    for (const BinnedColumn *c = columns.of; is_valid && c < columns.of + columns.count; c++)
        is_valid = c->source >= 0 && c->source < width && c->mapper.edge_count <= MAX_EDGES &&
                   c->mapper.missing_bin == c->mapper.edge_count + 1;
    return is_valid;
}
