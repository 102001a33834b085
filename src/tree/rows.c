#include "tree/rows.h"

#include "stats/fixed_sum.h"
#include "stats/moments.h"

#include <string.h>

// Rows are sorted by slot a segment at a time, so that a spool is written in order.
enum { MAX_SEGMENT_ROWS = 1 << 17, SEGMENT_CELLS = 1 << 23 };

void bin_rows(BinnedColumns columns, const float *cells, int width, int count, uint8_t *bins) {
    for (int64_t c = 0; c < columns.count; c++)
        bin_cells(&columns.of[c].mapper, cells + columns.of[c].source, width, count,
                  bins + c * BINNED_TILE);
}

static uint64_t hash_of(RandomKey key, uint64_t number) {
    return mix_bits(key.bits + number * 0x9e3779b97f4a7c15U);
}

static double chance_of(const RowDraw *draw, double weight) {
    return weight * draw->rate < 1 ? weight * draw->rate : weight > 0;
}

int draw_rows(const RowDraw *draw, int64_t *next, int room, int64_t *rows, float *weights) {
    const RowRange range = draw->cells->rows;
    int count = 0;
    int64_t row = *next;
    for (; row < range.count && count < room; row++) {
        const bool lacks_label = draw->labels && isnan(draw->labels[row]);
        const double chance =
            lacks_label ? 0 : chance_of(draw, draw->weights ? draw->weights[row] : 1);
        rows[count] = row;
        count += (double)(uint32_t)hash_of(draw->key, range.first + row) < chance * 0x1p32 ? 1 : 0;
    }
    *next = row;
    for (int i = 0; i < count; i++) {
        const double weight = draw->weights ? draw->weights[rows[i]] : 1;
        weights[i] = (float)(draw->scale * weight / chance_of(draw, weight));
    }
    return count;
}

double draw_at_most(Comm comm, double rows, RowDraw *draw) {
    const RowRange range = draw->cells->rows;
    const double n = (double)range.total;
    const double mean = draw->weights ? weights_total(comm, range, draw->weights).mean : 1;
    draw->rate = rows < n ? rows / (n * mean) : INFINITY;
    double squares = 1 / chance_of(draw, 1);
    if (draw->weights) {
        ExactSum sum = {0};
        for (int64_t i = 0; i < range.count; i++)
            if (draw->weights[i] > 0)
                exact_sum_add(&sum,
                              square(draw->weights[i] / mean) / chance_of(draw, draw->weights[i]));
        comm_sum_exact(comm, &sum, 1);
        squares = exact_sum_value(&sum) / n;
    }
    const double effect = sample_design_effect(draw->cells, (int64_t)fmin(rows, n));
    const double effective = n / (squares * effect);
    draw->scale = effective / (n * mean);
    return effective;
}

static int64_t segment_tiles(int columns) {
    return (int64_t)fmin(MAX_SEGMENT_ROWS, SEGMENT_CELLS / fmax(columns, 1)) / BINNED_TILE;
}

Spool *spool_beside(const BinnedRows *rows, int64_t bytes, Arena *arena) {
    return spool_create(rows->spool_file, arena, (SpoolShape){rows->tile_count, bytes, 1});
}

// A segment's rows as they come: each array has `room` entries, and the bins so many a column.
typedef struct {
    BinnedRows *rows;
    int64_t room, count, done;
    float *labels, *weights, *offsets, *cells;
    uint16_t *slots;
    int32_t *order;
    uint8_t *bins;
} Segment;

static int slot_of(const RowDraw *draw, int64_t row, int held_out) {
    const uint64_t own = hash_of(draw->key, draw->cells->rows.first + row) >> 32;
    const uint32_t *clusters = draw->cells->clusters;
    if (draw->held_out == SOME_HELD_OUT && !clusters)
        return (int)(own % SLOT_COUNT);
    const bool is_held_out = draw->held_out == SOME_HELD_OUT
                                 ? (int)(mix_bits(clusters[row] + 1U) % SLOT_COUNT) < held_out
                                 : draw->held_out == ALL_HELD_OUT;
    return (int)(is_held_out ? own % held_out : held_out + own % (SLOT_COUNT - held_out));
}

static void add_rows(Segment *segment, const RowDraw *draw, int64_t *next) {
    const BinnedColumns columns = segment->rows->columns;
    const int64_t at = segment->count, width = draw->cells->width;
    int64_t listed[BINNED_TILE];
    const int count = draw_rows(draw, next, (int)min_i64(BINNED_TILE, segment->room - at), listed,
                                segment->weights + at);
    if (count == 0)
        return;
    const bool is_run = listed[count - 1] - listed[0] < count && !draw->hide;
    for (int i = 0; i < count; i++) {
        segment->labels[at + i] = draw->labels ? draw->labels[listed[i]] : draw->label;
        segment->slots[at + i] = (uint16_t)slot_of(draw, listed[i], segment->rows->held_out_slots);
        segment->offsets[at + i] = 0;
        if (!is_run)
            memcpy(segment->cells + i * width, matrix_rows(draw->cells, listed[i], 1),
                   width * sizeof(float));
    }
    if (draw->hide)
        draw->hide(draw->context, listed, count, segment->cells);
    const float *cells = is_run ? matrix_rows(draw->cells, listed[0], count) : segment->cells;
    for (int64_t c = 0; c < columns.count; c++)
        bin_cells(&columns.of[c].mapper, cells + columns.of[c].source, width, count,
                  segment->bins + c * segment->room + at);
    if (draw->find_offsets)
        draw->find_offsets(draw->context, listed, count, segment->offsets + at);
    segment->count += count;
}

static void store_segment(Segment *segment) {
    BinnedRows *rows = segment->rows;
    int32_t *starts = rows->starts + segment->done * (SLOT_COUNT + 1), places[SLOT_COUNT];
    for (int i = 0; i < segment->count; i++)
        starts[segment->slots[i] + 1]++;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        starts[slot + 1] += places[slot] = starts[slot];
    for (int i = 0; i < segment->count; i++)
        segment->order[places[segment->slots[i]]++] = i;
    const int64_t first_tile = segment->done * segment_tiles(rows->columns.count);
    for (int first = 0; first < segment->count; first += BINNED_TILE) {
        BinnedTile *tile = spool_edit(rows->tiles, first_tile + first / BINNED_TILE, 1);
        const int32_t *order = segment->order + first;
        const int count = (int)min_i64(BINNED_TILE, segment->count - first);
        for (int i = 0; i < count; i++) {
            tile->labels[i] = segment->labels[order[i]];
            tile->weights[i] = segment->weights[order[i]];
            tile->offsets[i] = segment->offsets[order[i]];
        }
        for (int64_t c = 0; c < rows->columns.count; c++) {
            const uint8_t *restrict from = segment->bins + c * segment->room;
            uint8_t *restrict to = tile->bins + c * BINNED_TILE;
            for (int i = 0; i < count; i++)
                to[i] = from[order[i]];
        }
    }
    segment->done++;
    segment->count = 0;
}

static Status fill_tiles(const Job *job, const RowDraw *draws, int draw_count, int64_t count,
                         BinnedRows *rows) {
    SCOPED_ARENA(scratch);
    const int64_t room = min_i64(segment_tiles(rows->columns.count) * BINNED_TILE, count + 1);
    Segment segment = {.rows = rows,
                       .room = room,
                       .labels = ARENA_ARRAY(&scratch, float, room),
                       .weights = ARENA_ARRAY(&scratch, float, room),
                       .offsets = ARENA_ARRAY(&scratch, float, room),
                       .cells =
                           arena_alloc(&scratch, BINNED_TILE, draws->cells->width * sizeof(float)),
                       .slots = ARENA_ARRAY(&scratch, uint16_t, room),
                       .order = ARENA_ARRAY(&scratch, int32_t, room),
                       .bins = arena_alloc(&scratch, rows->columns.count, room)};
    TRY(arena_status(&scratch));
    for (const RowDraw *draw = draws; draw < draws + draw_count; draw++) {
        for (int64_t next = 0; next < draw->cells->rows.count;) {
            add_rows(&segment, draw, &next);
            if (segment.count < room)
                continue;
            store_segment(&segment);
            job_progress(job, 0);
        }
    }
    if (segment.count > 0)
        store_segment(&segment);
    return STATUS_OK;
}

static double weight_of(const BinnedRows *rows, Slots slots) {
    const double scale = fixed_scale(rows->heaviest, rows->total_rows);
    int64_t steps = 0;
    for (Stretch stretch = {.rows = rows, .slots = slots}; stretch_next(&stretch);)
        for (int i = stretch.begin; i < stretch.end; i++)
            steps += (int64_t)(stretch.tile->weights[i] * scale);
    return (double)comm_sum_i64(rows->comm, steps) / scale;
}

Status binned_rows_create(const Job *job, BinnedColumns columns, const RowDraw *draws,
                          int draw_count, double held_out_share, Arena *arena, BinnedRows *rows) {
    int64_t count = 0, listed[BINNED_TILE];
    float weights[BINNED_TILE], heaviest = 0x1p-100F;
    for (const RowDraw *draw = draws; draw < draws + draw_count; draw++) {
        for (int64_t next = 0; next < draw->cells->rows.count;) {
            const int found = draw_rows(draw, &next, BINNED_TILE, listed, weights);
            for (int i = 0; i < found; i++)
                heaviest = weights[i] > heaviest ? weights[i] : heaviest;
            count += found;
        }
    }
    *rows =
        (BinnedRows){.comm = job->comm,
                     .isa = isa_chosen(),
                     .spool_file = job->spool_file,
                     .columns = columns,
                     .held_out_slots = (int)clip(held_out_share * SLOT_COUNT, 1, SLOT_COUNT - 1),
                     .total_rows = (double)comm_sum_i64(job->comm, count),
                     .heaviest = comm_max(job->comm, heaviest),
                     .tile_count = divide_up(count, BINNED_TILE)};
    rows->segment_count = divide_up(rows->tile_count, segment_tiles(columns.count));
    rows->starts = arena_alloc(arena, rows->segment_count, (SLOT_COUNT + 1) * sizeof(int32_t));
    rows->tiles = spool_beside(rows, binned_tile_bytes(columns.count), arena);
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(comm_agree(job->comm, fill_tiles(job, draws, draw_count, count, rows)));
    rows->fitted_weight = weight_of(rows, fitted_slots(rows));
    rows->held_out_weight = weight_of(rows, held_out_slots(rows));
    return job_spool_status(job);
}

BinnedRows binned_rows_of_sample(BinnedColumns columns, const uint8_t *bins, int count,
                                 Arena *arena) {
    BinnedRows rows = {.comm = comm_wrap(MPI_COMM_SELF),
                       .isa = isa_chosen(),
                       .columns = columns,
                       .total_rows = count,
                       .heaviest = 1,
                       .fitted_weight = count,
                       .tile_count = divide_up(count, BINNED_TILE),
                       .segment_count = 1,
                       .starts = ARENA_ARRAY(arena, int32_t, SLOT_COUNT + 1)};
    rows.tiles = spool_beside(&rows, binned_tile_bytes(columns.count), arena);
    if (arena_status(arena) != STATUS_OK)
        return rows;
    rows.starts[SLOT_COUNT] = count;
    for (int first = 0; first < count; first += BINNED_TILE) {
        BinnedTile *tile = spool_edit(rows.tiles, first / BINNED_TILE, 1);
        for (int i = 0; i < BINNED_TILE; i++)
            tile->weights[i] = 1;
        for (int64_t c = 0; c < columns.count; c++)
            memcpy(tile->bins + c * BINNED_TILE, bins + c * count + first,
                   min_i64(BINNED_TILE, count - first));
    }
    return rows;
}

double binned_rows_bytes(double own_rows, int columns) {
    return fmin(own_rows, (double)segment_tiles(columns) * BINNED_TILE) * (columns + 18);
}

Slots some_fitted_slots(const BinnedRows *rows, double start, double share) {
    const int count = SLOT_COUNT - rows->held_out_slots;
    const int first = rows->held_out_slots + (share < 1 ? (int)(start * count) % count : 0);
    return (Slots){first, first + (int)clip(ceil(share * count), 1, count)};
}

// A segment has two pieces of the slots: up to the last slot, and those that go on from the start.
bool stretch_next(Stretch *stretch) {
    const BinnedRows *rows = stretch->rows;
    while (stretch->next == stretch->stop) {
        if (stretch->piece == 2 * rows->segment_count)
            return false;
        const int64_t segment = stretch->piece / 2;
        const int over = (int)max_i64(stretch->slots.end - SLOT_COUNT, 0);
        const Slots slots = stretch->piece++ % 2
                                ? (Slots){rows->held_out_slots, rows->held_out_slots + over}
                                : (Slots){stretch->slots.first, stretch->slots.end - over};
        const int32_t *starts = rows->starts + segment * (SLOT_COUNT + 1);
        const int64_t base = segment * segment_tiles(rows->columns.count) * BINNED_TILE;
        stretch->next = base + starts[slots.first];
        stretch->stop = base + starts[slots.end];
    }
    stretch->index = stretch->next / BINNED_TILE;
    stretch->tile = spool_read(rows->tiles, stretch->index, 1);
    stretch->begin = (int)(stretch->next % BINNED_TILE);
    stretch->end = (int)min_i64(BINNED_TILE, stretch->begin + stretch->stop - stretch->next);
    stretch->next += stretch->end - stretch->begin;
    return true;
}
