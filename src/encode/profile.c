// Each block of SCAN_BLOCK_ROWS global rows is summed by one rank in row order, about its first
// value so that an offset costs no digits. The blocks are then added exactly.
#include "encode/profile.h"

#include "base/isa.h"

#include <math.h>

enum { LANES = 8 };

// The running sums of eight neighbouring columns. Flags are doubles so that they share the lanes.
typedef struct {
    double pivot[LANES], count[LANES], sum[LANES], squares[LANES], previous[LANES]; // of a block
    double low[LANES], high[LANES], rises[LANES], third[LANES], fraction[LANES];
    double chunk_low[LANES], chunk_high[LANES];
} Strip;

ISA_BODY void add_rows(Strip *strip, const double *cells, int rows, int width) {
    Strip s = *strip;
    for (int k = 0; k < LANES; k++)
        s.chunk_low[k] = INFINITY, s.chunk_high[k] = -INFINITY;
    for (int row = 0; row < rows; row++, cells += width) {
#pragma omp simd
        for (int k = 0; k < LANES; k++) {
            const double x = cells[k], size = fabs(x), low = s.low[k], high = s.high[k];
            const double pivot = isnan(s.pivot[k]) ? x : s.pivot[k];
            const double offset = isnan(x) ? 0 : x - pivot;
            s.pivot[k] = pivot;
            s.count[k] += isnan(x) ? 0.0 : 1.0;
            s.sum[k] += offset;
            s.squares[k] += offset * offset;
            s.rises[k] += x > s.previous[k] ? 1.0 : 0.0;
            s.previous[k] = x;
            s.third[k] += ((low < high) & (x != low) & (x != high) & !isnan(x)) ? 1.0 : 0.0;
            s.fraction[k] += ((size < 0x1p52) & (size + 0x1p52 - 0x1p52 != size)) ? 1.0 : 0.0;
            s.low[k] = x < low ? x : low;
            s.high[k] = x > high ? x : high;
            s.chunk_low[k] = x < s.chunk_low[k] ? x : s.chunk_low[k];
            s.chunk_high[k] = x > s.chunk_high[k] ? x : s.chunk_high[k];
        }
    }
    *strip = s;
}

ISA_VARIANTS(add_rows, (Strip * strip, const double *cells, int rows, int width),
             (strip, cells, rows, width))

typedef void AddRows(Strip *strip, const double *cells, int rows, int width);

typedef struct {
    double count, mean, squares;
} BlockMoments;

typedef struct {
    int width, strip_count;
    int64_t block_count;
    Strip *strips;
    BlockMoments *blocks; // [block_count][width]
    ExactSum *sums;       // [width]
    double *pooled;       // [3][width]
} ColumnSums;

static void start_block(ColumnSums *totals) {
    for (Strip *s = totals->strips; s < totals->strips + totals->strip_count; s++) {
        for (int k = 0; k < LANES; k++) {
            s->pivot[k] = s->previous[k] = NAN;
            s->count[k] = s->sum[k] = s->squares[k] = 0;
        }
    }
}

static ColumnSums column_sums_create(Arena *arena, int width, int64_t rows) {
    ColumnSums totals = {.width = width, .strip_count = (int)divide_up(width, LANES)};
    totals.strips = ARENA_ARRAY(arena, Strip, totals.strip_count);
    totals.blocks = ARENA_ARRAY(arena, BlockMoments, divide_up(rows, SCAN_BLOCK_ROWS) * width);
    totals.sums = ARENA_ARRAY(arena, ExactSum, width);
    totals.pooled = ARENA_ARRAY(arena, double, 3 * width);
    for (int c = 0; c < totals.strip_count * LANES && totals.strips; c++) {
        totals.strips[c / LANES].low[c % LANES] = INFINITY;
        totals.strips[c / LANES].high[c % LANES] = -INFINITY;
    }
    return totals;
}

static void end_block(ColumnSums *totals) {
    BlockMoments *block = &totals->blocks[totals->block_count++ * totals->width];
    for (int c = 0; c < totals->width; c++) {
        const Strip *s = &totals->strips[c / LANES];
        const int k = c % LANES;
        const double shift = s->sum[k] / s->count[k];
        if (s->count[k] > 0)
            block[c] = (BlockMoments){s->count[k], s->pivot[k] + shift,
                                      fmax(s->squares[k] - shift * s->sum[k], 0)};
    }
}

static void add_chunk(ColumnSums *totals, const Scan *scan, AddRows *add) {
    const int64_t end = scan->first + scan->count;
    if (scan->first % SCAN_BLOCK_ROWS == 0)
        start_block(totals);
    for (int s = 0; s < totals->strip_count; s++)
        add(&totals->strips[s], scan->numbers + s * LANES, scan->count, totals->width);
    if (end % SCAN_BLOCK_ROWS == 0 || end == scan->end)
        end_block(totals);
}

static void pool_ranges(Comm comm, const ColumnSums *totals, Moments *moments) {
    const int width = totals->width;
    double *lows = totals->pooled, *highs = lows + width, *fractions = highs + width;
    for (int c = 0; c < width; c++) {
        const Strip *s = &totals->strips[c / LANES];
        lows[c] = -s->low[c % LANES], highs[c] = s->high[c % LANES];
        fractions[c] = s->fraction[c % LANES];
    }
    comm_reduce_all(comm, totals->pooled, 3 * (int64_t)width, MPI_DOUBLE, MPI_MAX);
    // Adding zero hides which sign of zero a rank met first.
    for (int c = 0; c < width; c++)
        moments[c] = (Moments){
            .low = -lows[c] + 0.0, .high = highs[c] + 0.0, .has_fraction = fractions[c] > 0};
}

static bool is_inside(double value, const Moments *moments) {
    return value > moments->low && value < moments->high;
}

static void pool_counts(Comm comm, const ColumnSums *totals, int64_t rows, Moments *moments) {
    const int width = totals->width;
    double *counts = totals->pooled, *rises = counts + width, *thirds = rises + width;
    for (int c = 0; c < width; c++) {
        const Strip *s = &totals->strips[c / LANES];
        const int k = c % LANES;
        counts[c] = 0, rises[c] = s->rises[k];
        thirds[c] =
            s->third[k] + is_inside(s->low[k], &moments[c]) + is_inside(s->high[k], &moments[c]);
    }
    for (int64_t b = 0; b < totals->block_count; b++)
        for (int c = 0; c < width; c++)
            counts[c] += totals->blocks[b * width + c].count;
    comm_reduce_all(comm, totals->pooled, 3 * (int64_t)width, MPI_DOUBLE, MPI_SUM);
    const int64_t steps = max_i64(rows - divide_up(rows, SCAN_BLOCK_ROWS), 1);
    for (int c = 0; c < width; c++) {
        moments[c].count = (int64_t)counts[c];
        moments[c].rise_rate = rises[c] / (double)steps;
        moments[c].has_third_value = thirds[c] > 0;
    }
}

static bool overflows(const Moments *moments) {
    return moments->count > 0 && fmax(-moments->low, moments->high) > 1e140;
}

// Over all blocks of all ranks: their totals, or their squares about the column's mean.
static void sum_blocks(Comm comm, const ColumnSums *totals, const Moments *moments, bool squares) {
    memset(totals->sums, 0, totals->width * sizeof *totals->sums);
    for (int c = 0; c < totals->width; c++) {
        for (int64_t b = 0; b < totals->block_count && !overflows(&moments[c]); b++) {
            const BlockMoments block = totals->blocks[b * totals->width + c];
            exact_sum_add(&totals->sums[c],
                          squares
                              ? block.squares + block.count * square(block.mean - moments[c].mean)
                              : block.count * block.mean);
        }
    }
    comm_sum_exact(comm, totals->sums, totals->width);
}

static void pool_sums(Comm comm, const ColumnSums *totals, Moments *moments) {
    sum_blocks(comm, totals, moments, false);
    for (int c = 0; c < totals->width; c++)
        if (moments[c].count > 0)
            moments[c].mean = clip(exact_sum_value(&totals->sums[c]) / (double)moments[c].count,
                                   moments[c].low, moments[c].high);
    sum_blocks(comm, totals, moments, true);
    for (int c = 0; c < totals->width; c++)
        moments[c].squares = overflows(&moments[c]) ? INFINITY : exact_sum_value(&totals->sums[c]);
}

Moments moments_pool(Moments a, Moments b) {
    if (a.count == 0 || b.count == 0)
        return a.count > 0 ? a : b;
    Moments both = {
        .count = a.count + b.count, .low = fmin(a.low, b.low), .high = fmax(a.high, b.high)};
    const double share = (double)b.count / (double)both.count, gap = b.mean - a.mean;
    both.mean = a.mean + share * gap;
    both.squares = a.squares + b.squares + (double)a.count * share * square(gap);
    both.has_fraction = a.has_fraction || b.has_fraction;
    both.has_third_value = a.has_third_value || b.has_third_value || is_inside(a.low, &both) ||
                           is_inside(a.high, &both) || is_inside(b.low, &both) ||
                           is_inside(b.high, &both);
    return both;
}

static void count_levels(const Scan *scan, Profile *profile) {
    const int width = scan->as_texts.count;
    for (int c = 0; c < width; c++) {
        for (int row = 0; row < scan->count; row++) {
            const char *cell = scan->texts[row * width + c];
            profile->text_cells[c] += cell != NULL;
            if (cell)
                levels_add(&profile->texts[c], level_name(cell), 1);
        }
    }
}

// Few chunks have a new extreme.
static void sketch_chunk(const ColumnSums *totals, const Scan *scan, Sketch *sketch) {
    sketch_sample(sketch, scan->numbers, scan->first, scan->count);
    for (int c = 0; c < sketch->width; c++) {
        const Strip *s = &totals->strips[c / LANES];
        if (!within_bars(&sketch->extremes[c], s->chunk_low[c % LANES], s->chunk_high[c % LANES]))
            sketch_extremes(sketch, c, scan->numbers, scan->count);
    }
}

Status profile_scan(const Job *job, Scan *scan, bool wants_sketch, const Cleaning *cleanings,
                    Profile *profile) {
    const Comm comm = scan->table->comm;
    SCOPED_ARENA(scratch);
    scan_align_to_blocks(scan);
    const int64_t start = scan->first, rows = scan->end - start;
    ColumnSums totals = column_sums_create(&scratch, scan->as_numbers.count, rows);
    profile->numbers = ARENA_ARRAY(&profile->arena, Moments, scan->as_numbers.count);
    profile->texts = ARENA_ARRAY(&profile->arena, LevelSet, scan->as_texts.count);
    profile->text_cells = ARENA_ARRAY(&profile->arena, int64_t, scan->as_texts.count);
    profile->sketch =
        sketch_create(scan->table->rows.total, wants_sketch ? totals.width : 0, &profile->arena);
    TRY(comm_agree(comm, arenas_status(&scratch, &profile->arena)));
    profile->text_count = scan->as_texts.count;
    AddRows *add = ISA_VARIANT(isa_chosen(), add_rows);
    while (scan_next(scan)) {
        clean_chunk(cleanings, scan);
        add_chunk(&totals, scan, add);
        count_levels(scan, profile);
        if (wants_sketch)
            sketch_chunk(&totals, scan, &profile->sketch);
        if (scan->status == STATUS_OK)
            scan->status = job_poll(job, (double)(scan->first - start) / (double)rows);
    }
    TRY(scan_status(scan));
    sketch_pool(comm, &profile->sketch);
    pool_ranges(comm, &totals, profile->numbers);
    pool_counts(comm, &totals, scan->table->rows.total, profile->numbers);
    pool_sums(comm, &totals, profile->numbers);
    comm_reduce_all(comm, profile->text_cells, profile->text_count, MPI_INT64_T, MPI_SUM);
    return levels_pool(comm, profile->texts, profile->text_count);
}

void profile_release(Profile *profile) {
    for (int c = 0; c < profile->text_count; c++)
        levels_release(&profile->texts[c]);
    arena_release(&profile->arena);
    profile->text_count = 0;
}
