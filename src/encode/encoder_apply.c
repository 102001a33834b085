#include "base/text.h"
#include "comm/matrix.h"
#include "encode/selection.h"
#include "job/poll.h"
#include "table/cells/levels.h"
#include "table/scan.h"
#include "text/unicode.h"

#include <math.h>

// Squared distances must still fit in a float32.
#define LARGEST_FEATURE 1e16

// Numbers that are neighbours both in the chunk and in the matrix.
typedef struct {
    int slot, feature, length;
} Run;

// A source column's cells that carry no value for the encoder.
typedef struct {
    int64_t missing, unseen;
    Excerpt first_unseen;
} Blanks;

typedef struct {
    const Encoder *encoder;
    int number_count, text_count, run_count;
    int *number_columns, *text_columns, *number_sources, *text_sources;
    double *offsets, *factors, *fills; // [number_count]
    Run *runs;
    LevelSet *levels; // [text_count]; a level's count is its feature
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
    for (int i = 0; i < source->levels.count; i++)
        levels_add(set, span_of(source->levels.names[i]), source->first_feature + i);
    for (int i = 0; i < source->rare.count; i++)
        levels_add(set, span_of(source->rare.names[i]),
                   source->first_feature + source->levels.count);
    return set->is_out_of_memory ? FAIL("out of memory for the levels of column '%s'", source->name)
                                 : STATUS_OK;
}

static void plan_number(Plan *plan, int s, int column) {
    const int slot = plan->number_count++, place = plan->encoder->sources[s].first_feature;
    const Feature *feature = &plan->encoder->features[place];
    plan->number_columns[slot] = column;
    plan->number_sources[slot] = s;
    plan->offsets[slot] = feature->offset;
    plan->factors[slot] = 1 / feature->scale;
    plan->fills[slot] = feature->fill;
    const int last = plan->run_count - 1;
    if (last >= 0 && plan->runs[last].feature + plan->runs[last].length == place)
        plan->runs[last].length++;
    else
        plan->runs[plan->run_count++] = (Run){slot, place, 1};
}

static Status plan_make(const Table *table, Plan *plan) {
    const int count = plan->encoder->source_count;
    Arena *arena = &plan->arena;
    plan->number_columns = ARENA_ARRAY(arena, int, count);
    plan->text_columns = ARENA_ARRAY(arena, int, count);
    plan->number_sources = ARENA_ARRAY(arena, int, count);
    plan->text_sources = ARENA_ARRAY(arena, int, count);
    plan->offsets = ARENA_ARRAY(arena, double, count);
    plan->factors = ARENA_ARRAY(arena, double, count);
    plan->fills = ARENA_ARRAY(arena, double, count);
    plan->runs = ARENA_ARRAY(arena, Run, count);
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

static Status refuse_large(const Plan *plan, const Scan *scan, int row) {
    const double *cells = scan->numbers + row * plan->number_count;
    int slot = 0;
    while (!(fabs((cells[slot] - plan->offsets[slot]) * plan->factors[slot]) > LARGEST_FEATURE))
        slot++;
    return REFUSE("%s, column '%s': row %s holds %g, which is too large to compute with%s; correct "
                  "it, or list it in --na if it means missing",
                  scan->table->path, scan->table->columns[plan->number_columns[slot]].name,
                  table_name_row(scan->table, scan->first + row).text, cells[slot],
                  plan->encoder->scaling == SCALE_NONE ? " under --scale none" : "");
}

// Returns how many cells are missing or too large, which are the ones that need more care.
static double encode_run(const Plan *plan, Run run, const double *row, float *features) {
    const double *cells = row + run.slot, *offsets = plan->offsets + run.slot;
    const double *factors = plan->factors + run.slot;
    float *out = features + run.feature, unusual = 0;
#pragma omp simd reduction(+ : unusual)
    for (int k = 0; k < run.length; k++) {
        out[k] = (float)((cells[k] - offsets[k]) * factors[k]);
        unusual += fabsf(out[k]) < (float)(LARGEST_FEATURE / 2) ? 0.0F : 1.0F;
    }
    return unusual;
}

static Status encode_numbers(const Plan *plan, const Scan *scan, int row, float *features) {
    const double *cells = scan->numbers + row * plan->number_count;
    for (const Run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        if (encode_run(plan, *run, cells, features) == 0)
            continue;
        for (int slot = run->slot; slot < run->slot + run->length; slot++) {
            if (fabs((cells[slot] - plan->offsets[slot]) * plan->factors[slot]) > LARGEST_FEATURE)
                return refuse_large(plan, scan, row);
            if (!isnan(cells[slot]))
                continue;
            const SourceColumn *source = &plan->encoder->sources[plan->number_sources[slot]];
            plan->blanks[plan->number_sources[slot]].missing++;
            features[source->first_feature] = (float)plan->fills[slot];
            if (source->indicator >= 0)
                features[source->indicator] = 1;
        }
    }
    return STATUS_OK;
}

static void encode_categories(const Plan *plan, const char *const *cells, float *features,
                              float *codes) {
    for (int slot = 0; slot < plan->text_count; slot++) {
        const LevelSet *set = &plan->levels[slot];
        const int level = cells[slot] ? levels_find(set, level_name(cells[slot])) : -1;
        const int64_t feature = level >= 0
                                    ? set->levels[level].count
                                    : plan->encoder->sources[plan->text_sources[slot]].indicator;
        if (feature >= 0)
            features[feature] = 1;
        if (codes)
            codes[slot] = (float)level;
        Blanks *blanks = &plan->blanks[plan->text_sources[slot]];
        if (!cells[slot])
            blanks->missing++;
        else if (level < 0 && blanks->unseen++ == 0)
            blanks->first_unseen = excerpt_of(span_of(cells[slot]));
    }
}

static Status encode_chunk(const Plan *plan, const Scan *scan, RowMatrix *matrix) {
    const int64_t first = scan->first - matrix->rows.first;
    float *features = matrix_edit_rows(matrix, first, scan->count);
    float *codes = matrix->code_width ? matrix_edit_codes(matrix, first, scan->count) : NULL;
    for (int row = 0; row < scan->count; row++, features += matrix->width) {
        TRY(encode_numbers(plan, scan, row, features));
        encode_categories(plan, scan->texts + row * plan->text_count, features,
                          codes ? codes + row * matrix->code_width : NULL);
    }
    return STATUS_OK;
}

RowMatrix encoder_shape(const Encoder *encoder, const Table *table) {
    RowMatrix shape = {.rows = table->rows, .width = encoder->feature_count};
    for (int s = 0; s < encoder->source_count && encoder->purpose == ENCODE_FOR_KERNEL; s++)
        shape.code_width += encoder->sources[s].type == COLUMN_TEXT;
    return shape;
}

static Status apply(const Job *job, Plan *plan, const Table *table, Arena *arena,
                    RowMatrix *matrix) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(comm_agree(job->comm, plan_make(table, plan)));
    TRY(scan_begin(table, (ColumnList){plan->number_count, plan->number_columns},
                   (ColumnList){plan->text_count, plan->text_columns}, &scan));
    *matrix = encoder_shape(plan->encoder, table);
    matrix_allocate(job->spool_file, arena, matrix);
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(job_spool_status(job));
    while (scan_next(&scan)) {
        scan.status = encode_chunk(plan, &scan, matrix);
        if (scan.status == STATUS_OK)
            scan.status =
                job_poll(job, (double)(scan.first - table->rows.first) / (double)table->rows.count);
    }
    TRY(scan_status(&scan));
    return job_spool_status(job);
}

Status encoder_apply(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                     RowMatrix *matrix) {
    SCOPED(plan_release) Plan plan = {.encoder = encoder};
    return apply(job, &plan, table, arena, matrix);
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

Status encoder_apply_to_new_rows(const Job *job, const Encoder *encoder, const Table *table,
                                 Arena *arena, RowMatrix *matrix) {
    SCOPED(plan_release) Plan plan = {.encoder = encoder};
    const int64_t count = encoder->source_count;
    int64_t *missing = ARENA_ARRAY(&plan.arena, int64_t, 2 * count);
    TRY(apply(job, &plan, table, arena, matrix));
    int64_t *unseen = missing + count;
    for (int s = 0; s < count; s++)
        missing[s] = plan.blanks[s].missing, unseen[s] = plan.blanks[s].unseen;
    comm_reduce_all(job->comm, missing, 2 * count, MPI_INT64_T, MPI_SUM);
    warn_about_unseen_levels(job, &plan, table, unseen);
    warn_about_empty_columns(job, encoder, table, missing);
    return STATUS_OK;
}
