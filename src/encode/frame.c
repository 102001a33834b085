#include "encode/frame.h"

#include "base/text.h"
#include "comm/matrix.h"
#include "encode/selection.h"
#include "job/job.h"
#include "table/cells/levels.h"
#include "table/origins.h"
#include "text/unicode.h"

#include <math.h>

// Numbers that are neighbours both in the chunk and in the frame.
typedef struct {
    int slot, column, length;
} CellRun;

// A source column's cells that carry no value for the encoder.
typedef struct {
    int64_t missing, unseen;
    Excerpt first_unseen;
} Blanks;

typedef struct {
    const Encoder *encoder;
    int number_count, text_count, run_count;
    int *number_columns, *text_columns, *text_sources;
    double *origins, *centres, *factors; // [number_count]
    float *lows, *highs;                 // [number_count] cells between these need no more care
    CellRun *runs;
    LevelSet *levels; // [text_count], in the order of their codes
    Blanks *blanks;   // [source_count]
    Arena arena;
} Plan;

static void plan_release(Plan *plan) {
    for (int i = 0; i < plan->text_count; i++)
        levels_release(&plan->levels[i]);
    arena_release(&plan->arena);
}

static Status plan_category(Plan *plan, int s, int column) {
    const SourceColumn *source = &plan->encoder->sources[s];
    plan->text_columns[plan->text_count] = column;
    plan->text_sources[plan->text_count] = s;
    LevelSet *set = &plan->levels[plan->text_count++];
    for (int code = 0; code < level_count(source); code++)
        levels_add(set, span_of(level_of_code(source, code)), 1);
    return set->is_out_of_memory ? FAIL("out of memory for the levels of column '%s'", source->name)
                                 : STATUS_OK;
}

static void plan_number(Plan *plan, int s, int column) {
    const int slot = plan->number_count++;
    const NumberScale *number = &plan->encoder->sources[s].number;
    plan->number_columns[slot] = column;
    plan->origins[slot] = plan->encoder->sources[s].origin;
    plan->centres[slot] = number->centre;
    plan->factors[slot] = 1 / number->scale;
    plan->lows[slot] = (float)fmax(number->low, -LARGEST_FEATURE);
    plan->highs[slot] = (float)fmin(number->high, LARGEST_FEATURE);
    const int last = plan->run_count - 1;
    if (last >= 0 && plan->runs[last].column + plan->runs[last].length == s)
        plan->runs[last].length++;
    else
        plan->runs[plan->run_count++] = (CellRun){slot, s, 1};
}

static Status plan_make(const Table *table, Plan *plan) {
    const int count = plan->encoder->source_count;
    Arena *arena = &plan->arena;
    plan->number_columns = ARENA_ARRAY(arena, int, count);
    plan->text_columns = ARENA_ARRAY(arena, int, count);
    plan->text_sources = ARENA_ARRAY(arena, int, count);
    plan->origins = ARENA_ARRAY(arena, double, count);
    plan->centres = ARENA_ARRAY(arena, double, count);
    plan->factors = ARENA_ARRAY(arena, double, count);
    plan->lows = ARENA_ARRAY(arena, float, count);
    plan->highs = ARENA_ARRAY(arena, float, count);
    plan->runs = ARENA_ARRAY(arena, CellRun, count);
    plan->levels = ARENA_ARRAY(arena, LevelSet, count);
    plan->blanks = ARENA_ARRAY(arena, Blanks, count);
    bool *is_used = ARENA_ARRAY(arena, bool, table->column_count);
    TRY(arena_status(arena));
    for (int s = 0; s < count; s++) {
        const SourceColumn *source = &plan->encoder->sources[s];
        int column;
        TRY(table_require(table, source->name, "the model needs a column that is absent", &column));
        if (is_used[column])
            return REFUSE("the model needs a column that is absent: %s has only one like '%s'",
                          table->path, source->name);
        is_used[column] = true;
        if (source->type == COLUMN_TEXT) {
            TRY(plan_category(plan, s, column));
            continue;
        }
        TRY(check_same_unit(table, &table->columns[column], source->type, "the training table"));
        plan_number(plan, s, column);
    }
    return STATUS_OK;
}

static Status refuse_large(const Plan *plan, const Scan *scan, int row, int slot) {
    return REFUSE("%s, column '%s': row %s holds %g, which is too large to compute with%s; correct "
                  "it, or list it in --na if it means missing",
                  scan->table->path, scan->table->columns[plan->number_columns[slot]].name,
                  table_name_row(scan->table, scan->first + row).text,
                  scan->numbers[row * plan->number_count + slot],
                  plan->encoder->scaling == SCALE_NONE ? " under --scale none" : "");
}

// Returns whether any cell is missing or far out, and so needs more care.
static bool read_run(const Plan *plan, CellRun run, const double *row, float *cells) {
    const double *values = row + run.slot, *centres = plan->centres + run.slot;
    const double *factors = plan->factors + run.slot;
    const float *lows = plan->lows + run.slot, *highs = plan->highs + run.slot;
    float *out = cells + run.column;
    int unusual = 0;
#pragma omp simd reduction(| : unusual)
    for (int k = 0; k < run.length; k++) {
        out[k] = (float)((values[k] - centres[k]) * factors[k]);
        unusual |= !((out[k] > lows[k]) & (out[k] < highs[k]));
    }
    return unusual;
}

static Status read_numbers(const Plan *plan, const Scan *scan, int row, float *cells) {
    const double *values = scan->numbers + row * plan->number_count;
    for (const CellRun *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        if (!read_run(plan, *run, values, cells))
            continue;
        for (int slot = run->slot, s = run->column; slot < run->slot + run->length; slot++, s++) {
            plan->blanks[s].missing += isnan(values[slot]) != 0;
            if (cells[s] <= plan->lows[slot] || cells[s] >= plan->highs[slot])
                cells[s] = cell_of_number(&plan->encoder->sources[s].number, values[slot]);
            if (!(fabsf(cells[s]) > LARGEST_FEATURE))
                continue;
            if (plan->encoder->purpose != ENCODE_FOR_MODEL || plan->encoder->scaling == SCALE_NONE)
                return refuse_large(plan, scan, row, slot);
            // A network's inputs are clipped to far narrower bounds in any case.
            cells[s] = (float)copysign(LARGEST_FEATURE, cells[s]);
        }
    }
    return STATUS_OK;
}

static void read_categories(const Plan *plan, const char *const *texts, float *cells) {
    for (int slot = 0; slot < plan->text_count; slot++) {
        const int s = plan->text_sources[slot];
        const int code =
            texts[slot] ? levels_find(&plan->levels[slot], level_name(texts[slot])) : -1;
        cells[s] = code < 0 ? NAN : (float)code;
        if (!texts[slot])
            plan->blanks[s].missing++;
        else if (code < 0 && plan->blanks[s].unseen++ == 0)
            plan->blanks[s].first_unseen = excerpt_of(span_of(texts[slot]));
    }
}

static Status read_chunk(const Plan *plan, const Scan *scan, RowMatrix *matrix) {
    float *cells = matrix_edit_rows(matrix, scan->first - matrix->rows.first, scan->count);
    for (int row = 0; row < scan->count; row++, cells += matrix->width) {
        TRY(read_numbers(plan, scan, row, cells));
        read_categories(plan, scan->texts + row * plan->text_count, cells);
    }
    return STATUS_OK;
}

RowMatrix frame_shape(const Encoder *encoder, const Table *table) {
    return (RowMatrix){.rows = table->rows, .width = encoder->source_count};
}

static Status begin_frame(const Job *job, Plan *plan, const Table *table, Arena *arena,
                          Frame *frame) {
    TRY(comm_agree(job->comm, plan_make(table, plan)));
    *frame = (Frame){.encoder = plan->encoder, .cells = frame_shape(plan->encoder, table)};
    matrix_allocate(job->spool_file, arena, &frame->cells);
    TRY(comm_agree(job->comm, arena_status(arena)));
    return job_spool_status(job);
}

// Fills one frame, or two of the same columns.
static Status read_table(const Job *job, const Plan *const plans[2], const Table *table,
                         Frame *const frames[2]) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){plans[0]->number_count, plans[0]->number_columns},
                   (ColumnList){plans[0]->text_count, plans[0]->text_columns}, &scan));
    TRY(scan_count_from(&scan, plans[0]->origins));
    while (scan_next(&scan)) {
        for (int f = 0; f < 2 && frames[f] && scan.status == STATUS_OK; f++)
            scan.status = read_chunk(plans[f], &scan, &frames[f]->cells);
        if (scan.status == STATUS_OK)
            scan.status =
                job_poll(job, (double)(scan.first - table->rows.first) / (double)table->rows.count);
    }
    TRY(scan_status(&scan));
    for (int f = 0; f < 2 && frames[f]; f++) {
        int64_t blanks = 0;
        for (int s = 0; s < plans[f]->encoder->source_count; s++)
            blanks += plans[f]->blanks[s].missing + plans[f]->blanks[s].unseen;
        frames[f]->has_missing = comm_any(job->comm, blanks > 0);
    }
    return job_spool_status(job);
}

Status frame_read(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                  Frame *frame) {
    return frame_read_both(job, encoder, table, arena, frame, (SecondFrame){0});
}

Status frame_read_both(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                       Frame *frame, SecondFrame second) {
    SCOPED(plan_release) Plan plan = {.encoder = encoder};
    SCOPED(plan_release) Plan other = {.encoder = second.encoder};
    TRY(begin_frame(job, &plan, table, arena, frame));
    if (second.frame)
        TRY(begin_frame(job, &other, table, second.arena, second.frame));
    return read_table(job, (const Plan *[]){&plan, &other}, table,
                      (Frame *[]){frame, second.frame});
}

static void warn_about_unseen_levels(const Job *job, const Plan *plan, const Table *table,
                                     const int64_t *unseen) {
    const Comm comm = job->comm;
    const double notable_share = 0.01, rows = (double)table->rows.total;
    int worst = 0, notable = 0;
    for (int s = 0; s < plan->encoder->source_count; s++) {
        notable += (double)unseen[s] > notable_share * rows;
        worst = unseen[s] > unseen[worst] ? s : worst;
    }
    if (notable == 0)
        return;
    Blanks own = plan->blanks[worst];
    comm_broadcast(comm, &own, sizeof own,
                   (int)comm_min(comm, own.unseen > 0 ? comm.rank : comm.size));
    job_warn(
        job,
        "%s: column '%s'%s has levels that the model never saw, such as '%s', in %.0f%% of the "
        "rows, and it takes those cells as missing; check that they are written as in training",
        table->path, plan->encoder->sources[worst].name, notable > 1 ? ", among others," : "",
        own.first_unseen.text, 100 * (double)unseen[worst] / rows);
}

static void warn_about_empty_columns(const Job *job, const Encoder *encoder, const Table *table,
                                     const int64_t *missing) {
    // In a handful of rows, a column may well be empty by chance.
    enum { FEWEST_ROWS = 20 };
    int first = 0, empty = 0;
    for (int s = 0; s < encoder->source_count; s++)
        if (missing[s] == table->rows.total && empty++ == 0)
            first = s;
    if (empty > 0 && table->rows.total >= FEWEST_ROWS && encoder->purpose != ENCODE_PIXELS)
        job_warn(job,
                 "%s: column '%s'%s is missing in every row; unless the model was made for "
                 "such rows, check the step that wrote it",
                 table->path, encoder->sources[first].name, empty > 1 ? ", among others," : "");
}

Status frame_read_new(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                      Frame *frame) {
    SCOPED(plan_release) Plan plan = {.encoder = encoder};
    const int64_t count = encoder->source_count;
    int64_t *missing = ARENA_ARRAY(&plan.arena, int64_t, 2 * count);
    TRY(begin_frame(job, &plan, table, arena, frame));
    TRY(read_table(job, (const Plan *[]){&plan, NULL}, table, (Frame *[]){frame, NULL}));
    int64_t *unseen = missing + count;
    for (int s = 0; s < count; s++)
        missing[s] = plan.blanks[s].missing, unseen[s] = plan.blanks[s].unseen;
    comm_reduce_all(job->comm, missing, 2 * count, MPI_INT64_T, MPI_SUM);
    warn_about_unseen_levels(job, &plan, table, unseen);
    warn_about_empty_columns(job, encoder, table, missing);
    return STATUS_OK;
}
