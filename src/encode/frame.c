#include "encode/frame.h"

#include "base/text.h"
#include "comm/matrix.h"
#include "encode/new_rows.h"
#include "encode/selection.h"
#include "job/job.h"
#include "table/cells/spelling.h"
#include "table/origins.h"
#include "text/number_text.h"
#include "text/unicode.h"

#include <math.h>

enum { REMEMBERED_SPELLINGS = 4096 };

// Numbers that are neighbours both in the chunk and in the frame.
typedef struct {
    int slot, column, length;
} CellRun;

typedef struct {
    int source;
    LevelSet levels;     // in the order of their codes
    Spellings spellings; // made at the first cell that is none of them
    LevelSet others;     // such cells, each with its code as its `value`
} TextColumn;

typedef struct {
    const Encoder *encoder;
    int number_count, text_count, run_count;
    int *number_columns, *text_columns;
    double *origins, *centres, *factors; // [number_count]
    float *lows, *highs;                 // [number_count] cells between these need no more care
    CellRun *runs;
    Cleaning *cleanings; // [number_count]
    bool has_cleaning;
    TextColumn *texts; // [text_count]
    Blanks *blanks;    // [source_count]
    Arena arena;
} Plan;

static void plan_release(Plan *plan) {
    for (int i = 0; i < plan->text_count; i++) {
        levels_release(&plan->texts[i].levels);
        spellings_release(&plan->texts[i].spellings);
        levels_release(&plan->texts[i].others);
    }
    arena_release(&plan->arena);
}

static Status plan_category(Plan *plan, int s, int column) {
    const SourceColumn *source = &plan->encoder->sources[s];
    plan->text_columns[plan->text_count] = column;
    plan->texts[plan->text_count].source = s;
    LevelSet *set = &plan->texts[plan->text_count++].levels;
    for (int code = 0; code < level_count(source); code++)
        levels_add(set, span_of(level_of_code(source, code)), 1);
    return set->is_out_of_memory ? FAIL("out of memory for the levels of column '%s'", source->name)
                                 : STATUS_OK;
}

// About a fifth of the fitted range beyond it, at its low or its high end.
static double doubt_limit(const SourceColumn *source, int end) {
    const double inward = 3.8 / 9 * (source->usual[!end] - source->usual[end]);
    return isfinite(inward) ? source->usual[end] + inward : source->usual[end];
}

static bool is_doubtful(const SourceColumn *source, const Table *table, double value) {
    return (value < doubt_limit(source, 0) || value > doubt_limit(source, 1)) &&
           may_end_in_code(value, source->type == COLUMN_TIME) && !is_real_number(table, value);
}

static void plan_number(Plan *plan, int s, int column) {
    const int slot = plan->number_count++;
    const SourceColumn *source = &plan->encoder->sources[s];
    const NumberScale *number = &source->number;
    plan->cleanings[slot] = source->cleaning;
    plan->has_cleaning |= cleans(&source->cleaning);
    plan->number_columns[slot] = column;
    plan->origins[slot] = source->origin;
    plan->centres[slot] = number->centre;
    plan->factors[slot] = 1 / number->scale;
    plan->lows[slot] = (float)fmax(fmax(number->low, -LARGEST_FEATURE),
                                   (doubt_limit(source, 0) - number->centre) / number->scale);
    plan->highs[slot] = (float)fmin(fmin(number->high, LARGEST_FEATURE),
                                    (doubt_limit(source, 1) - number->centre) / number->scale);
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
    plan->origins = ARENA_ARRAY(arena, double, count);
    plan->cleanings = ARENA_ARRAY(arena, Cleaning, count);
    plan->centres = ARENA_ARRAY(arena, double, count);
    plan->factors = ARENA_ARRAY(arena, double, count);
    plan->lows = ARENA_ARRAY(arena, float, count);
    plan->highs = ARENA_ARRAY(arena, float, count);
    plan->runs = ARENA_ARRAY(arena, CellRun, count);
    plan->texts = ARENA_ARRAY(arena, TextColumn, count);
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

static bool is_new_code(const SourceColumn *source, const Table *table, double value) {
    return (value < source->usual[0] || value > source->usual[1]) &&
           looks_like_code(value, source->type == COLUMN_TIME) && !is_real_number(table, value);
}

static Status read_numbers(const Plan *plan, const Scan *scan, int row, float *cells) {
    const double *values = scan->numbers + row * plan->number_count;
    for (const CellRun *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        if (!read_run(plan, *run, values, cells))
            continue;
        for (int slot = run->slot, s = run->column; slot < run->slot + run->length; slot++, s++) {
            const SourceColumn *source = &plan->encoder->sources[s];
            plan->blanks[s].missing += isnan(values[slot]) != 0;
            if (!(cells[s] <= plan->lows[slot] || cells[s] >= plan->highs[slot]))
                continue;
            const bool is_code = is_new_code(source, scan->table, values[slot]);
            cells[s] = is_code ? NAN : cell_of_number(&source->number, values[slot]);
            if (is_code && plan->blanks[s].unseen++ == 0)
                number_format(values[slot], plan->blanks[s].first_unseen.text);
            if (!is_code && is_doubtful(source, scan->table, values[slot]) &&
                plan->blanks[s].doubtful++ == 0)
                plan->blanks[s].first_doubtful = values[slot];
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

// The code of the level that a cell spells in another way, or -1.
static Status find_respelled(TextColumn *column, Span name, int *code) {
    LevelSet *others = &column->others;
    int position = levels_find(others, name);
    if (position >= 0) {
        *code = (int)others->levels[position].value;
        return STATUS_OK;
    }
    if (!column->spellings.is_built)
        spellings_index(&column->levels, &column->spellings);
    *code = spellings_find(&column->spellings, name);
    if (others->count < REMEMBERED_SPELLINGS && (position = levels_add(others, name, 1)) >= 0)
        others->levels[position].value = *code;
    return column->spellings.keys.is_out_of_memory ? FAIL("out of memory for a column's levels")
                                                   : STATUS_OK;
}

static Status read_texts(const Plan *plan, const Scan *scan, int row, float *cells) {
    const char *const *texts = scan->texts + row * plan->text_count;
    for (int slot = 0; slot < plan->text_count; slot++) {
        TextColumn *column = &plan->texts[slot];
        const int s = column->source;
        int code = texts[slot] ? levels_find(&column->levels, level_name(texts[slot])) : -1;
        cells[s] = code < 0 ? NAN : (float)code;
        if (code >= 0)
            continue;
        if (!texts[slot]) {
            plan->blanks[s].missing++;
        } else {
            TRY(find_respelled(column, level_name(texts[slot]), &code));
            cells[s] = code < 0 ? NAN : (float)code;
            if (code < 0 && plan->blanks[s].unseen++ == 0)
                plan->blanks[s].first_unseen = excerpt_of(span_of(texts[slot]));
        }
    }
    return STATUS_OK;
}

static Status read_chunk(const Plan *plan, const Scan *scan, RowMatrix *matrix) {
    float *cells = matrix_edit_rows(matrix, scan->first - matrix->rows.first, scan->count);
    for (int row = 0; row < scan->count; row++, cells += matrix->width) {
        TRY(read_numbers(plan, scan, row, cells));
        TRY(read_texts(plan, scan, row, cells));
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
        clean_chunk(plans[0]->has_cleaning ? plans[0]->cleanings : NULL, &scan);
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

Status frame_read_new(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                      Frame *frame) {
    SCOPED(plan_release) Plan plan = {.encoder = encoder};
    TRY(new_rows_read_flags(job, encoder, table));
    TRY(begin_frame(job, &plan, table, arena, frame));
    TRY(read_table(job, (const Plan *[]){&plan, NULL}, table, (Frame *[]){frame, NULL}));
    return new_rows_tell(job, table, plan.blanks, arena, frame);
}
