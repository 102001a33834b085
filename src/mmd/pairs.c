#include "mmd/pairs.h"

#include "comm/panels.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PIECE_FLOATS = 1 << 21, PANEL_MULTIPLE = 64, LONGEST_HALF_PANEL = 1024 };

typedef struct {
    RowSource values, tags;
} Source;

typedef struct {
    float *values;
    char *tags;
} Buffer;

typedef struct {
    Comm comm;
    const PairVisitor *visitor;
    int width, panel_rows;
    Source own[PAIR_KINDS], sent[PAIR_KINDS];
    Buffer panel, half_panel, own_rows;
    PanelGather *gather;
    int64_t *listed; // [panel_rows]
} Walk;

int pairs_rows_that_fit(int width, int wanted) {
    return (int)min_i64(wanted, round_up(MAX_PIECE_FLOATS / width + 1, PANEL_MULTIPLE));
}

int pairs_panel_rows(const TablePair *tables) {
    // A long panel repays fetching each row, but meets itself without symmetry. Checkpoints count
    // panels, so a change here needs new names for them.
    const double rows = (double)(tables->train->rows.total + tables->test->rows.total);
    const int64_t wanted =
        min_i64(round_up((int64_t)(3 * sqrt(rows)), PANEL_MULTIPLE), LONGEST_HALF_PANEL);
    return pairs_rows_that_fit(tables->train->width, (int)wanted);
}

static Buffer buffer_alloc(Arena *arena, const Walk *walk, int64_t rows) {
    return (Buffer){ARENA_ARRAY(arena, float, rows * walk->width),
                    ARENA_ARRAY(arena, char, (rows * (int64_t)walk->visitor->tag_bytes))};
}

// `count` rows from a global one on, `step` apart. They are copied only if they are not adjacent.
static Piece take(const Source *source, int64_t row, int64_t count, int step, Buffer buffer) {
    const size_t row_bytes = source->values.row_bytes, tag_bytes = source->tags.row_bytes;
    const int64_t start = row - source->values.rows.first;
    const char *tags = (const char *)source->tags.data + start * tag_bytes;
    if (step == 1 && source->values.data)
        return (Piece){{source_row(source->values, start), count}, tags};
    for (int64_t i = 0; i < count; i++) {
        source_copy_row(source->values, start + i * step, (char *)buffer.values + i * row_bytes);
        memcpy(buffer.tags + i * tag_bytes, tags + i * step * tag_bytes, tag_bytes);
    }
    return (Piece){{buffer.values, count}, buffer.tags};
}

static void add_rows(const Walk *walk, const Source *source, int64_t first, int64_t end, int step,
                     double factor, double *sums) {
    const PairVisitor *visitor = walk->visitor;
    for (int64_t row = first; row < end; row += (int64_t)step * visitor->max_own_rows) {
        const int64_t count = min_i64(divide_up(end - row, step), visitor->max_own_rows);
        visitor->add(visitor->context, take(source, row, count, step, walk->own_rows), factor,
                     sums);
        panel_gather_advance(walk->gather);
    }
}

static int64_t next_with_parity(int64_t row, int parity) {
    return row + ((row ^ parity) & 1);
}

static void meet_half(const Walk *walk, PairKind kind, const Source *panel, int parity,
                      double *sums) {
    const Source *own = &walk->own[kind];
    const RowRange held = own->values.rows, sent = panel->values.rows;
    const int64_t held_end = held.first + held.count, sent_end = sent.first + sent.count;
    const int64_t count = (sent.count + 1 - parity) / 2;
    if (count == 0)
        return;
    walk->visitor->set_panel(walk->visitor->context,
                             take(panel, sent.first + parity, count, 2, walk->half_panel));
    if (kind == PAIRS_ACROSS) {
        add_rows(walk, own, held.first, held_end, 1, 1, sums);
        return;
    }
    add_rows(walk, own, next_with_parity(held.first, parity), min_i64(held_end, sent.first), 2, 2,
             sums);
    add_rows(walk, own, next_with_parity(max_i64(held.first, sent_end), !parity), held_end, 2, 2,
             sums);
    // Every rank has the panel, so all share its pairs with itself.
    const RowRange part = range_of_rank(walk->comm, sent.count);
    add_rows(walk, panel, sent.first + part.first, sent.first + part.first + part.count, 1, 1,
             sums);
}

static RowRange rows_of_panel(const Walk *walk, PairKind kind, int64_t index) {
    const int64_t total = walk->sent[kind].values.rows.total, first = index * walk->panel_rows;
    return (RowRange){
        .total = total, .first = first, .count = min_i64(total - first, walk->panel_rows)};
}

static void send_panel(const Walk *walk, const RowFetch arrays[2], RowRange rows) {
    for (int64_t i = 0; i < rows.count; i++)
        walk->listed[i] = rows.first + i;
    panel_gather_begin(walk->gather, arrays, 2, walk->listed, (int)rows.count);
}

static void meet_panels(const Walk *walk, PairKind kind, int64_t first, int64_t end, double *sums) {
    Source panel = walk->sent[kind];
    const RowFetch arrays[2] = {{.source = panel.values, .out = walk->panel.values},
                                {.source = panel.tags, .out = walk->panel.tags}};
    panel.values.data = walk->panel.values;
    panel.values.spool = NULL;
    panel.tags.data = walk->panel.tags;
    send_panel(walk, arrays, rows_of_panel(walk, kind, first));
    for (int64_t index = first; index < end; index++) {
        panel_gather_end(walk->gather, arrays, 2);
        if (index + 1 < end)
            send_panel(walk, arrays, rows_of_panel(walk, kind, index + 1));
        panel.values.rows = panel.tags.rows = rows_of_panel(walk, kind, index);
        for (int parity = 0; parity < 2; parity++)
            meet_half(walk, kind, &panel, parity, sums);
    }
}

static Walk walk_make(Comm comm, Arena *arena, const TablePair *tables,
                      const PairVisitor *visitor) {
    const Source train = {row_source_of(tables->train),
                          {.rows = tables->train->rows,
                           .row_bytes = visitor->tag_bytes,
                           .data = visitor->train_tags}};
    const Source test = {
        row_source_of(tables->test),
        {.rows = tables->test->rows, .row_bytes = visitor->tag_bytes, .data = visitor->test_tags}};
    // Across the tables, the smaller one travels.
    const bool train_travels = tables->train->rows.total < tables->test->rows.total;
    Walk walk = {.comm = comm,
                 .visitor = visitor,
                 .width = tables->train->width,
                 .panel_rows = 2 * pairs_panel_rows(tables),
                 .own = {train, test, train_travels ? test : train},
                 .sent = {train, test, train_travels ? train : test}};
    walk.panel = buffer_alloc(arena, &walk, walk.panel_rows);
    walk.half_panel = buffer_alloc(arena, &walk, walk.panel_rows / 2);
    walk.own_rows = buffer_alloc(arena, &walk, visitor->max_own_rows);
    walk.gather = panel_gather_create(comm, walk.panel_rows,
                                      train.values.row_bytes + visitor->tag_bytes, arena);
    walk.listed = ARENA_ARRAY(arena, int64_t, walk.panel_rows);
    return walk;
}

static int64_t panel_count(const Walk *walk, PairKind kind) {
    const int64_t rows = walk->sent[kind].values.rows.total;
    return walk->visitor->skips[kind] ? 0 : divide_up(rows, walk->panel_rows);
}

static int64_t end_of_step(const Walk *walk, PairKind kind, int64_t done) {
    const int64_t panels = panel_count(walk, kind);
    const double own_rows = (double)walk->own[kind].values.rows.total / walk->comm.size;
    return min_i64(panels,
                   done + panels_in_step((double)panels, own_rows * walk->panel_rows, walk->width));
}

// The share of the work that is done after so many panels of each kind.
static double share_done(const Walk *walk, const int64_t done[PAIR_KINDS]) {
    double work = 0, all = 0;
    for (PairKind kind = 0; kind < PAIR_KINDS; kind++) {
        const double cost =
            (double)walk->own[kind].values.rows.total * (1 + (kind == PAIRS_ACROSS));
        work += cost * (double)done[kind];
        all += cost * (double)panel_count(walk, kind);
    }
    return work / all;
}

static Status keep_state(Job *job, const char *name, int64_t done[PAIR_KINDS], int sum_count,
                         double *sums) {
    char key[sizeof job->checkpoint.arrays[0].name];
    snprintf(key, sizeof key, "%s/panels_done", name);
    TRY(job_keep(job, key, VALUE_INT64, PAIR_KINDS, done));
    snprintf(key, sizeof key, "%s/sums", name);
    return job_keep(job, key, VALUE_DOUBLE, PAIR_KINDS * sum_count, sums);
}

Status pairs_walk(Job *job, Stage stage, const TablePair *tables, const PairVisitor *visitor,
                  double *sums) {
    const int count = visitor->sum_count;
    SCOPED_ARENA(scratch);
    const Walk walk = walk_make(job->comm, &scratch, tables, visitor);
    double *step_sums = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    int64_t done[PAIR_KINDS] = {0};
    memset(sums, 0, sizeof *sums * PAIR_KINDS * count);
    SCOPED_STATE(state, job);
    if (stage.name)
        TRY(keep_state(job, stage.name, done, count, sums));
    for (PairKind kind = 0; kind < PAIR_KINDS; kind++) {
        TRY(job_check_state(job, "panels_done",
                            cursor_is_sound(done[kind], panel_count(&walk, kind))));
        while (done[kind] < panel_count(&walk, kind)) {
            memset(step_sums, 0, sizeof *step_sums * count);
            const int64_t end = end_of_step(&walk, kind, done[kind]);
            meet_panels(&walk, kind, done[kind], end, step_sums);
            done[kind] = end;
            comm_reduce_all(job->comm, step_sums, count, MPI_DOUBLE, MPI_SUM);
            for (int i = 0; i < count; i++)
                sums[kind * count + i] += step_sums[i];
            const double fraction = stage.from + stage.span * share_done(&walk, done);
            if (stage.name)
                TRY(job_step(job, fraction));
            else
                job_progress(job, fraction);
        }
    }
    return STATUS_OK;
}
